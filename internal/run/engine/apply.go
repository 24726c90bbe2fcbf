package engine

import (
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire/taskresult"
)

// apply makes a result part of the run: its counts, its variables and its notifications. It returns the event that says so.
func (r *round) apply(h *host, res *job.Result) *event.Result {
	e := res.Event(r.start, h.name)
	sharers := []*host{h}
	if r.shared {
		sharers = filter(r.batch.hosts, func(h *host) bool { return !r.engine.unreachable[h.name] })
	}
	r.count(h, res, e)
	if e.State == taskresult.OK || e.State == taskresult.Changed {
		for _, part := range res.Parts() {
			r.takeEffect(sharers, part)
		}
		r.notifyFrom(h, res)
	}
	r.noteDebts(h, res, e)
	if t := r.task; t.Role != nil && e.State != taskresult.Skipped && e.State != taskresult.Unreachable && h.roles[t.Role.Identity] == 0 {
		if h.roles == nil {
			h.roles = map[string]roleProgress{}
		}
		h.roles[t.Role.Identity] = roleActed
	}
	for _, sharer := range sharers {
		if res.Registered != nil {
			r.engine.Vars.Host(sharer.name).Register(res.Registered, vars.Registration{Task: r.task.Pos, Observed: res.Evidence != taskresult.None, Skipped: e.State == taskresult.Skipped})
		}
		if e.Rescued {
			r.engine.Vars.Host(sharer.name).Set(value.DictOf("ansible_failed_task", r.describe(), "ansible_failed_result", res.Values).From(res.Origin(&r.engine.Files.Secrets)))
		}
	}
	return e
}

// count adds a result to its host's line in the recap, and takes the host out of the play if need be.
func (r *round) count(h *host, res *job.Result, e *event.Result) {
	n := r.engine.counts[h.name]
	e.Ignored = e.State == taskresult.Failed && res.Policy.IgnoreErrors || e.State == taskresult.Unreachable && res.Policy.IgnoreUnreachable
	switch {
	case e.State == taskresult.Skipped:
		n.Skipped++
	case e.State == taskresult.Unreachable && !e.Ignored:
		n.Unreachable++
		r.engine.unreachable[h.name], r.batch.withErrors = true, append(r.batch.withErrors, h)
		r.batch.setState(h, left)
	case e.State == taskresult.Failed && !e.Ignored:
		if e.Rescued = r.at.rescuable; e.Rescued {
			n.Rescued++
		} else {
			n.Failures++
		}
		r.batch.fail(h, r.at.rescuable)
	case r.task.Includes() && !e.Ignored:
		// Each inclusion counts when it has been read.
	default:
		n.OK++
		if e.Ignored {
			n.Ignored++
		}
		if res.Changed() {
			n.Changed++
		}
	}
	r.engine.counts[h.name] = n
}

// takeEffect stores what one result has set or found out. Sharers are the hosts that the task ran for.
func (r *round) takeEffect(sharers []*host, res *job.Result) {
	effects, targets := res.Effects, sharers
	if res.Delegate.Name != "" && res.DelegateFacts {
		targets = []*host{{name: res.Delegate.Name}}
	}
	facts := res.Facts
	if effects.CacheVars {
		facts = effects.SetVars
	} else if effects.Gathered {
		facts = facts.Clone()
		facts.Set(action.FactsGathered, true)
	}
	if facts.Len() == 0 && effects.SetVars == nil && effects.IncludeVars == nil {
		targets = nil
	}
	for _, h := range targets {
		target := r.engine.Vars.Host(h.name)
		if facts.Len() > 0 {
			r.engine.Vars.AddFacts(target, facts)
		}
		if effects.SetVars != nil {
			target.Set(effects.SetVars)
		}
		if effects.IncludeVars != nil {
			target.Include(effects.IncludeVars)
		}
	}
	if effects.OwnVars != nil {
		for _, h := range sharers {
			r.engine.Vars.Host(h.name).Set(effects.OwnVars)
		}
	}
	if stats := effects.Stats; stats != nil && stats.Data.Len() > 0 {
		owners := []string{event.WholeRun}
		if stats.PerHost {
			owners = names(sharers)
		}
		r.engine.custom.secret = r.engine.custom.secret || res.Secret
		for _, owner := range owners {
			r.engine.custom.add(owner, stats)
		}
	}
}

// describe returns the variable ansible_failed_task: the task as it was written, as plain text.
func (r *round) describe() *value.Dict {
	t := r.task
	d := value.DictOf("action", t.Action, "args", playbook.Unevaluated(r.start.Args.Clone()), "register", nil)
	for key := range playbook.FactPath {
		if setting := t.Keywords[key]; key == playbook.When || key == playbook.Tags {
			var all []any
			for _, item := range setting.All() {
				all = append(all, playbook.Unevaluated(item.Value))
			}
			d.Set(key.String(), all)
		} else if d.Set(key.String(), nil); setting != nil {
			d.Set(key.String(), playbook.Unevaluated(setting.Value))
		}
	}
	d.Set("name", r.start.Name)
	if len(t.Register) == 1 {
		d.Set("register", t.Register[0].Name)
	}
	return d
}
