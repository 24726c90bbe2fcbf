package engine

import (
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/wire/taskresult"
)

// metaAction is something that meta can do.
type metaAction struct {
	name string
	// perHost is true where each host decides and acts for itself. Otherwise the first does so for all.
	perHost bool
	// unconditional is true where when does not count.
	unconditional bool
	do            func(*round, *host) (msg string, err error)
}

func metaActions() []metaAction {
	return []metaAction{
		{"noop", true, true, func(*round, *host) (string, error) { return "noop", nil }},
		{"flush_handlers", true, false, func(r *round, h *host) (string, error) {
			r.makeDue(h)
			return "triggered running handlers for " + h.name, nil
		}},
		{"reset_connection", true, true, (*round).resetConnection},
		{"end_host", true, false, func(r *round, h *host) (string, error) {
			r.endFor([]*host{h})
			return "ending play for " + h.name, nil
		}},
		{"end_role", true, false, func(r *round, h *host) (string, error) {
			h.leaving = r.task.Role
			return "ending role " + r.task.Role.FullName() + " for " + h.name, nil
		}},
		{"end_batch", false, false, func(r *round, _ *host) (string, error) {
			r.endFor(r.hosts)
			r.end = endBatch
			return "ending batch", nil
		}},
		{"end_play", false, false, func(r *round, _ *host) (string, error) {
			r.endFor(r.hosts)
			r.end = endPlay
			return "ending play", nil
		}},
		{"clear_facts", false, false, (*round).clearFacts},
		{"clear_host_errors", false, false, (*round).clearHostErrors},
		{"refresh_inventory", false, true, (*round).refreshInventory},
	}
}

func metaActionNamed(name string, pos diag.Pos) (metaAction, error) {
	var known []string
	for _, m := range metaActions() {
		if m.name == name {
			return m, nil
		}
		known = append(known, m.name)
	}
	return metaAction{}, diag.Errorf(diag.Playbook, pos, "invalid meta action requested: %s", name).WithHint(diag.DidYouMean(name, known))
}

// meta carries out a meta task. It counts for nothing in the recap.
func (r *round) meta(hosts []*host) {
	m, err := metaActionNamed(value.Str(r.task.Args.At(playbook.FreeForm)), r.task.Pos)
	if err != nil {
		r.abort(err)
		return
	}
	if !m.perHost {
		hosts = hosts[:1]
	}
	when := r.task.Keywords[playbook.When]
	if m.unconditional && when != nil {
		r.warn.Warnf(when.Pos, "%s task does not support when conditional", m.name)
		when = nil
	}
	var acted []*host
	for _, h := range hosts {
		start := *r.start
		start.Hosts = []string{h.name}
		r.emit(&start)
		ok, err := r.metaOn(h, m, when, &start)
		if err != nil {
			r.abort(err)
			return
		}
		if ok {
			acted = append(acted, h)
		}
	}
	if m.name == "flush_handlers" {
		r.flush(acted, r.at, false)
	}
}

func (r *round) metaOn(h *host, m metaAction, when *playbook.Setting, start *event.TaskStart) (bool, error) {
	stack, err := r.frame.For(r.vars.Host(h.name))
	if err != nil {
		return false, err
	}
	ok, condition, err := holds(r.templates.With(stack), "when", when)
	if err != nil {
		return false, err
	}
	if !ok {
		reason := m.name + " conditional evaluated to False, continuing execution for " + h.name
		r.emit(&event.Meta{Task: start, Msg: reason})
		res := newResult("msg", reason, "skipped", true, "skip_reason", reason)
		res.Skip, res.condition = taskresult.ByCondition, value.Str(condition)
		r.emit(res.event(start, h.name))
		return false, nil
	}
	msg, err := m.do(r, h)
	r.emit(&event.Meta{Task: start, Msg: msg})
	return true, err
}

// endFor ends the play for hosts. One that is waiting for a rescue has not failed.
func (r *round) endFor(hosts []*host) {
	for _, h := range hosts {
		h.failing = h.lost()
		r.drop(h)
	}
}

// clearFacts forgets the facts of the whole batch. Under the free strategy each host does that, so all but the first
// look only at what has come since.
func (r *round) clearFacts(*host) (string, error) {
	informed := r.vars.TakeInformed()
	if r.factless == nil {
		informed, r.factless = names(r.hosts), make(map[string]bool, len(r.hosts))
		for _, name := range informed {
			r.factless[name] = true
		}
	}
	for _, name := range informed {
		if r.factless[name] {
			r.vars.ClearFacts(r.vars.Host(name))
		}
	}
	return "facts cleared", nil
}

// clearHostErrors lets the hosts that have failed take part in later plays. They do not rejoin this one.
func (r *round) clearHostErrors(*host) (string, error) {
	for _, h := range r.troubled {
		delete(r.failed, h.name)
		delete(r.unreachable, h.name)
		if h.failing && !h.rescuable {
			r.drop(h)
			h.failing = false
		}
		h.doomed, h.forgiven, r.moved = false, h.forgiven || h.doomed, append(r.moved, h)
	}
	r.troubled, r.cleared = slices.DeleteFunc(r.troubled, func(h *host) bool { return !h.failing }), true
	return "cleared host errors", nil
}

func (r *round) resetConnection(h *host) (string, error) {
	state := r.vars.Host(h.name)
	stack, err := r.frame.For(state)
	if err != nil {
		return "", err
	}
	a := (&job{assignment: r.assignment(), host: h.name, state: state, own: stack}).newAttempt(stack, &progress{})
	if err := a.locate(); err != nil {
		return "", err
	}
	a.newRemote(&handling{}).Reset()
	return "reset connection", nil
}
