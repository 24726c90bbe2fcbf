package engine

import (
	"maps"
	"slices"

	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/run/vars"
)

// playLists knows who is in a play, from one batch to the next. A host that leaves costs one step, whatever the number of
// hosts: the lists are built only for a task that reads them.
type playLists struct {
	// all are the hosts that the play selected from the snapshot of the inventory.
	all      *vars.HostList
	snapshot inventory.Snapshot
	version  uint64
	// active is all without those who had failed or were unreachable when the batch began.
	active *vars.HostList
}

func (e *Engine) newPlayLists(selected func() []string) *playLists {
	p := &playLists{all: vars.ListHosts(selected), snapshot: e.Vars.Inventory.Snapshot(), version: e.Vars.Inventory.Version()}
	p.recount(e)
	return p
}

func (p *playLists) recount(e *Engine) { p.active = p.all.Without(e.lostHosts()) }

func (e *Engine) lostHosts() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(e.failed)), maps.Keys(e.unreachable))
}

// after takes note of how a batch has ended. A host that only ended its play early is listed again in the next.
func (p *playLists) after(b *batch) {
	switch {
	case b.engine.Vars.Inventory.Version() != p.version:
		*p = *b.engine.newPlayLists(b.engine.reselect(b.outline))
	case b.lists.errorsCleared:
		p.recount(b.engine)
	default:
		lost := filter(b.hosts, func(h *host) bool { return b.engine.failed[h.name] || b.engine.unreachable[h.name] })
		if len(filter(lost, func(h *host) bool { return h.listed.absent })) == len(b.lists.absent) {
			p.active = b.lists.current.Active // which may have been built already
			lost = filter(lost, func(h *host) bool { return !h.listed.absent })
		}
		p.active = p.active.Without(names(lost))
	}
}

// reselect returns the hosts that a play selects when they are first asked for.
func (e *Engine) reselect(outline *Outline) func() []string {
	return func() []string {
		hosts, _ := e.Vars.Inventory.Select(outline.Patterns) // a pattern that no longer holds selects nothing
		return inventory.Names(hosts)
	}
}

// unbatched returns the lists that the keywords of a play see.
func (e *Engine) unbatched(selected func() []string) *vars.PlayHosts {
	p := e.newPlayLists(selected)
	return &vars.PlayHosts{All: p.all, Active: p.active, Batch: p.active, Failed: vars.ListHosts(func() []string { return nil })}
}

// batchLists is the counterpart of playLists within one batch.
type batchLists struct {
	play *playLists
	// current are the lists as tasks see them, made from one snapshot.
	current  *vars.PlayHosts
	snapshot inventory.Snapshot
	// absent are the batch's hosts that are out of the play, and failed those that have failed.
	absent, failed []string
	// changed are the hosts that may have left or come back since the lists were made.
	changed []*host
	// errorsCleared is true once clear_host_errors has run.
	errorsCleared bool
}

// listing is what the current lists say of a host.
type listing struct{ absent, failed bool }

// listHosts brings the variables that list the play's hosts up to date.
func (b *batch) listHosts() {
	l, snapshot := &b.lists, b.engine.Vars.Inventory.Snapshot()
	absentBefore, failedBefore := len(l.absent), len(l.failed)
	anew := l.current == nil || snapshot != l.snapshot
	for _, h := range l.changed {
		was, now := h.listed, listing{absent: h.gone() || h.lost(), failed: h.lost() || b.engine.failed[h.name]}
		anew = anew || was.absent && !now.absent || was.failed && !now.failed
		l.absent, l.failed = marked(l.absent, h.name, was.absent, now.absent), marked(l.failed, h.name, was.failed, now.failed)
		h.listed = now
	}
	l.changed, l.snapshot = nil, snapshot
	if anew {
		l.current, absentBefore = b.everyone(), 0
	} else if len(l.absent) == absentBefore && len(l.failed) == failedBefore {
		return
	}
	leavers, failures := l.absent[absentBefore:], l.failed
	l.current = &vars.PlayHosts{
		All: l.current.All, Active: l.current.Active.Without(leavers), Batch: l.current.Batch.Without(leavers),
		Failed: vars.ListHosts(func() []string { return failures }),
	}
	if b.outline.strategy == linear {
		b.scope.SetHosts(l.current)
	} else {
		b.scope.UpdateHosts(l.current)
	}
}

// everyone returns the lists as they are while no host of the batch is absent.
func (b *batch) everyone() *vars.PlayHosts {
	play := b.lists.play
	lists := &vars.PlayHosts{All: play.all, Active: play.active, Batch: vars.ListHosts(func() []string { return names(b.hosts) })}
	if added := b.engine.Vars.Inventory.AddedSince(play.snapshot); len(added) > 0 {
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
