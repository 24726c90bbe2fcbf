package engine

import (
	"maps"
	"slices"

	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/run/vars"
)

// roster knows who is in a play, from one batch to the next. A host that leaves costs one step, whatever the number of
// hosts: the lists are built only for a task that reads them.
type roster struct {
	// all are the hosts that the play selected from the census of the inventory.
	all    *vars.HostList
	census inventory.Census
	// active is all without those who had failed or were unreachable when the batch began.
	active *vars.HostList
}

func (e *Engine) newRoster(selected func() []string) *roster {
	r := &roster{all: vars.ListHosts(selected), census: e.vars.Inventory.Census()}
	r.recount(e)
	return r
}

func (r *roster) recount(e *Engine) { r.active = r.all.Without(e.lostHosts()) }

func (e *Engine) lostHosts() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(e.failed)), maps.Keys(e.unreachable))
}

// after takes note of how a batch has ended. A host that only ended its play early is listed again in the next.
func (r *roster) after(b *batch) {
	switch {
	case b.vars.Inventory.Census() != r.census:
		*r = *b.newRoster(b.reselect(b.plan))
	case b.cleared:
		r.recount(b.Engine)
	default:
		lost := filter(b.hosts, func(h *host) bool { return b.failed[h.name] || b.unreachable[h.name] })
		if len(filter(lost, func(h *host) bool { return h.absent })) == len(b.absent) {
			r.active = b.lists.Active // which may have been built already
			lost = filter(lost, func(h *host) bool { return !h.absent })
		}
		r.active = r.active.Without(names(lost))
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
	lists *vars.PlayHosts
	// absent are the batch's hosts that are out of the play, and failures those that have failed.
	absent, failures []string
	// moved are the hosts that may have left or come back since the lists were made.
	moved []*host
	// listed is the census at which they were made, and cleared is true once clear_host_errors has run.
	listed  inventory.Census
	cleared bool
}

// listHosts brings the variables that list the play's hosts up to date.
func (b *batch) listHosts() {
	census, known, failedBefore := b.vars.Inventory.Census(), len(b.absent), len(b.failures)
	anew := b.lists == nil || census != b.listed
	for _, h := range b.moved {
		absent, failed := h.gone || h.lost(), h.lost() || b.failed[h.name]
		anew = anew || h.absent && !absent || h.listedFailed && !failed
		b.absent, h.absent = marked(b.absent, h.name, h.absent, absent), absent
		b.failures, h.listedFailed = marked(b.failures, h.name, h.listedFailed, failed), failed
	}
	b.moved, b.listed = nil, census
	if anew {
		b.lists, known = b.everyone(), 0
	} else if len(b.absent) == known && len(b.failures) == failedBefore {
		return
	}
	left, failures := b.absent[known:], b.failures
	b.lists = &vars.PlayHosts{
		All: b.lists.All, Active: b.lists.Active.Without(left), Batch: b.lists.Batch.Without(left),
		Failed: vars.ListHosts(func() []string { return failures }),
	}
	if b.plan.strategy == linear {
		b.scope.SetHosts(b.lists)
	} else {
		b.scope.UpdateHosts(b.lists)
	}
}

// everyone returns the lists as they are while no host of the batch is absent.
func (b *batch) everyone() *vars.PlayHosts {
	lists := &vars.PlayHosts{All: b.roster.all, Active: b.roster.active, Batch: vars.ListHosts(func() []string { return names(b.hosts) })}
	if added := b.vars.Inventory.AddedSince(b.roster.census); len(added) > 0 {
		// As in Ansible, what add_host has made is listed for the rest of the batch, whatever the play's pattern.
		more := func() []string { return inventory.Names(added) }
		lists.All, lists.Active = lists.All.With(more), lists.Active.With(more)
	}
	return lists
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
