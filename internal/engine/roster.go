package engine

import (
	"slices"

	"github.com/muster/muster/internal/inventory"
	"github.com/muster/muster/internal/vars"
)

// roster knows who is in a play, from one batch to the next. A host that leaves costs one step, whatever the number of
// hosts: the lists are built only for a task that reads them.
type roster struct {
	// all are the hosts that the play selected from the census of the inventory.
	all    vars.HostList
	census inventory.Census
	// active is all without the lost, who had failed or were unreachable when the batch began.
	lost   []string
	active vars.HostList
}

func (e *Engine) newRoster(selected func() []string) *roster {
	r := &roster{all: vars.ListHosts(selected), census: e.vars.Inventory.Census()}
	r.recount(e)
	return r
}

func (r *roster) recount(e *Engine) {
	r.lost = nil
	for _, names := range []map[string]bool{e.failed, e.unreachable} {
		for name := range names {
			r.lost = append(r.lost, name)
		}
	}
	r.active = r.all.Without(r.lost)
}

// after takes note of how a batch has ended. A host that only ended its play early is listed again in the next.
func (r *roster) after(b *batch) {
	before := len(r.lost)
	for _, h := range b.hosts {
		if b.failed[h.name] || b.unreachable[h.name] {
			r.lost = append(r.lost, h.name)
		}
	}
	switch {
	case b.vars.Inventory.Census() != r.census:
		*r = *b.newRoster(b.reselect(b.plan))
	case b.cleared:
		r.recount(b.Engine)
	case len(r.lost) > before:
		r.active = r.all.Without(r.lost)
	}
}

// reselect returns the hosts that a play selects when they are first asked for.
func (e *Engine) reselect(plan *Plan) func() []string {
	return func() []string {
		hosts, _ := e.vars.Inventory.Select(plan.Patterns) // a pattern that no longer holds selects nothing
		return inventory.Names(hosts)
	}
}

// unbatched returns the lists that the keywords of a play see.
func (e *Engine) unbatched(selected func() []string) *vars.PlayHosts {
	r := e.newRoster(selected)
	return &vars.PlayHosts{All: r.all, Active: r.active, Batch: r.active, Failed: vars.ListHosts(func() []string { return nil })}
}

// attendance is the roster's counterpart within one batch.
type attendance struct {
	// everyone are the batch's hosts, absent those of them that are out of the play, and failures those that failed.
	everyone         vars.HostList
	absent, failures []string
	// moved are the hosts that may have left or come back since the lists were made.
	moved []*host
	// listed is the census at which they were made, and cleared is true once clear_host_errors has run.
	listed  inventory.Census
	cleared bool
}

// listHosts brings the variables that list the play's hosts up to date.
func (b *batch) listHosts() {
	changed := b.everyone == nil || b.listed != b.vars.Inventory.Census()
	if b.everyone == nil {
		b.everyone = vars.ListHosts(func() []string { return names(b.hosts) })
	}
	for _, h := range b.moved {
		absent, failed := h.gone || h.lost(), h.lost() || b.failed[h.name]
		changed = changed || absent != h.absent || failed != h.listedFailed
		b.absent, h.absent = marked(b.absent, h.name, h.absent, absent), absent
		b.failures, h.listedFailed = marked(b.failures, h.name, h.listedFailed, failed), failed
	}
	if b.moved = nil; !changed {
		return
	}
	b.listed = b.vars.Inventory.Census()
	all, active, failures := b.roster.all, b.roster.active, b.failures
	if added := b.vars.Inventory.AddedSince(b.roster.census); len(added) > 0 {
		// As in Ansible, what add_host has made is listed for the rest of the batch, whatever the play's pattern.
		all = all.With(func() []string { return inventory.Names(added) })
		active = all.Without(b.roster.lost)
	}
	b.scope.SetHosts(&vars.PlayHosts{
		All: all, Active: active.Without(b.absent), Batch: b.everyone.Without(b.absent),
		Failed: vars.ListHosts(func() []string { return failures }),
	})
}

// marked returns names with or without one, and leaves what earlier lists were made of as it is.
func marked(names []string, name string, was, is bool) []string {
	switch {
	case is && !was:
		return append(names, name)
	case was && !is:
		return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
	}
	return names
}

// refreshInventory reads the inventory again. A host that the play no longer selects leaves it.
func (r *round) refreshInventory(*host) (string, error) {
	if err := r.vars.Inventory.Reload(); err != nil {
		return "", err
	}
	selected := r.reselect(r.plan)()
	*r.roster = *r.newRoster(func() []string { return selected })
	kept := make(map[string]bool, len(selected))
	for _, name := range selected {
		kept[name] = true
	}
	r.endFor(filter(r.hosts, func(h *host) bool { return !kept[h.name] }))
	return "inventory successfully refreshed", nil
}
