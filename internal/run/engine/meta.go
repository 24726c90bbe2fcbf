package engine

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/run/keyword"
)

// metaAction is something that meta can do.
type metaAction struct {
	name string
	// perHost is true where each host decides and acts for itself. Otherwise the first does so for all.
	perHost bool
	// unconditional is true where when does not count.
	unconditional bool
	// ends is true of those that may keep a host from the steps after them.
	ends bool
	do   func(*round, *host) (msg string, err error)
	// then, if set, follows for all the hosts that have acted.
	then func(*round, []*host)
}

func metaActions() []metaAction {
	return []metaAction{
		{name: "noop", perHost: true, unconditional: true, do: func(*round, *host) (string, error) { return "noop", nil }},
		{name: "flush_handlers", perHost: true, do: func(r *round, h *host) (string, error) {
			r.batch.makeDue(h)
			return "triggered running handlers for " + h.name, nil
		}, then: func(r *round, hosts []*host) { r.batch.flush(hosts, r.at, false) }},
		{name: "reset_connection", perHost: true, unconditional: true, do: (*round).resetConnection},
		{name: "end_host", perHost: true, ends: true, do: func(r *round, h *host) (string, error) {
			r.batch.endFor([]*host{h})
			return "ending play for " + h.name, nil
		}},
		{name: "end_role", perHost: true, ends: true, do: func(r *round, h *host) (string, error) {
			h.leaving = r.task.Role
			return "ending role " + r.task.Role.FullName() + " for " + h.name, nil
		}},
		{name: "end_batch", ends: true, do: func(r *round, _ *host) (string, error) {
			r.batch.endFor(r.batch.hosts)
			r.batch.end = endBatch
			return "ending batch", nil
		}},
		{name: "end_play", ends: true, do: func(r *round, _ *host) (string, error) {
			r.batch.endFor(r.batch.hosts)
			r.batch.end = endPlay
			return "ending play", nil
		}},
		{name: "clear_facts", do: (*round).clearFacts},
		{name: "clear_host_errors", do: (*round).clearHostErrors},
		{name: "refresh_inventory", unconditional: true, do: (*round).refreshInventory},
	}
}

// metaActionOf returns what a meta task asks for.
func metaActionOf(t *playbook.Task) (metaAction, error) {
	name := value.Str(t.Args.At(playbook.FreeForm))
	var known []string
	for _, m := range metaActions() {
		if m.name == name {
			return m, nil
		}
		known = append(known, m.name)
	}
	return metaAction{}, diag.Errorf(diag.Playbook, t.Pos, "invalid meta action requested: %s", name).WithHint(diag.DidYouMean(name, known))
}

// meta carries out a meta task. It counts for nothing in the recap.
func (r *round) meta(hosts []*host) {
	m, err := metaActionOf(r.task)
	if err != nil {
		r.batch.abort(err)
		return
	}
	if !m.perHost {
		hosts = hosts[:1]
	}
	when := r.task.Keywords[playbook.When]
	if m.unconditional && when != nil {
		r.engine.warn.Warnf(when.Pos, "%s task does not support when conditional", m.name)
		when = nil
	}
	var acted []*host
	for _, h := range hosts {
		start := *r.start
		start.Hosts = []string{h.name}
		r.engine.emit(&start)
		ok, err := r.metaOn(h, m, when, &start)
		if err != nil {
			r.batch.abort(err)
			return
		}
		if ok {
			acted = append(acted, h)
		}
	}
	if m.then != nil {
		m.then(r, acted)
	}
}

func (r *round) metaOn(h *host, m metaAction, when *playbook.Setting, start *event.TaskStart) (bool, error) {
	stack, err := r.frame.For(r.engine.Vars.Host(h.name))
	if err != nil {
		return false, err
	}
	ok, condition, err := keyword.Holds(r.engine.templates.With(stack), "when", when)
	if guide := r.engine.Guide; guide != nil && when != nil {
		ok, err = guide.Meta(start, h.name, ok, err)
	}
	if err != nil {
		return false, err
	}
	if !ok {
		reason := m.name + " conditional evaluated to False, continuing execution for " + h.name
		r.engine.emit(&event.Meta{Task: start, Msg: reason})
		r.engine.emit(job.Skipped(condition, "msg", reason, "skipped", true, "skip_reason", reason).Event(start, h.name))
		return false, nil
	}
	msg, err := m.do(r, h)
	r.engine.emit(&event.Meta{Task: start, Msg: msg})
	return true, err
}

// clearFacts forgets the facts of the whole batch. Under the free strategy each host does that, so all but the first
// look only at what has come since.
func (r *round) clearFacts(*host) (string, error) {
	withFacts := r.engine.Vars.TakeHostsWithNewFacts()
	if r.batch.factsCleared == nil {
		withFacts, r.batch.factsCleared = names(r.batch.hosts), make(map[string]bool, len(r.batch.hosts))
		for _, name := range withFacts {
			r.batch.factsCleared[name] = true
		}
	}
	for _, name := range withFacts {
		if r.batch.factsCleared[name] {
			r.engine.Vars.ClearFacts(r.engine.Vars.Host(name))
		}
	}
	return "facts cleared", nil
}

// clearHostErrors lets the hosts that have failed take part in later plays. They do not rejoin this one.
func (r *round) clearHostErrors(*host) (string, error) {
	b := r.batch
	for _, h := range b.withErrors {
		wasOut := r.engine.failed[h.name] || r.engine.unreachable[h.name]
		delete(r.engine.failed, h.name)
		delete(r.engine.unreachable, h.name)
		if h.suspended == suspendedFailure {
			h.suspended = suspendedCleared
		}
		if h.cleared = h.cleared || wasOut || h.lost(); h.lost() {
			h.state = left
		}
		b.lists.changed = append(b.lists.changed, h)
	}
	b.withErrors, b.lists.errorsCleared = filter(b.withErrors, (*host).failing), true
	return "cleared host errors", nil
}

func (r *round) resetConnection(h *host) (string, error) {
	return "reset connection", r.engine.jobs.New(r.assignment(), h.name).ResetConnection(r.batch.ctx)
}

// refreshInventory reads the inventory again. A host that the play no longer selects leaves it.
func (r *round) refreshInventory(*host) (string, error) {
	if err := r.engine.Vars.Inventory.Reload(); err != nil {
		return "", err
	}
	selected := r.engine.reselect(r.batch.outline)()
	*r.batch.lists.play = *r.engine.newPlayLists(func() []string { return selected })
	kept := make(map[string]bool, len(selected))
	for _, name := range selected {
		kept[name] = true
	}
	r.batch.endFor(filter(r.batch.hosts, func(h *host) bool { return !kept[h.name] }))
	return "inventory successfully refreshed", nil
}
