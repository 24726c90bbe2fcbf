package engine

import (
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire/taskresult"
)

// apply makes a job's result part of the run: its counts, its variables and its notifications.
func (r *round) apply(h *host, j *job) {
	if r.ctx.Err() != nil {
		return // the job was cut short, so its result says nothing about the host
	}
	for _, e := range j.pending {
		r.emit(e)
	}
	res := j.result
	e := res.event(r.start, h.name)
	e.Duration = j.took
	sharers := []*host{h}
	if r.shared {
		sharers = filter(r.hosts, func(h *host) bool { return !r.unreachable[h.name] })
	}
	r.count(h, res, e)
	if e.State == taskresult.OK || e.State == taskresult.Changed {
		for _, part := range res.parts() {
			r.takeEffect(sharers, part)
		}
		r.notifyFrom(h, res)
	}
	if t := r.task; t.Role != nil && e.State != taskresult.Skipped && e.State != taskresult.Unreachable && h.roles[t.Role.Identity] == 0 {
		h.roles[t.Role.Identity] = roleActed
	}
	for _, sharer := range sharers {
		if res.registered != nil {
			r.vars.Host(sharer.name).Register(res.registered, vars.Registration{Task: r.task.Pos, Observed: res.Evidence != taskresult.None, Skipped: e.State == taskresult.Skipped})
		}
		if e.Rescued {
			r.vars.Host(sharer.name).Set(value.DictOf("ansible_failed_task", r.describe(), "ansible_failed_result", res.Values).From(res.origin(&r.Files.Secrets)))
		}
	}
	if !j.shown {
		r.emit(e)
	}
}

// count adds a result to its host's line in the recap, and takes the host out of the play if need be.
func (r *round) count(h *host, res *result, e *event.Result) {
	n := r.stats[h.name]
	e.Ignored = e.State == taskresult.Failed && res.ignoreErrors || e.State == taskresult.Unreachable && res.ignoreUnreachable
	switch {
	case e.State == taskresult.Skipped:
		n.Skipped++
	case e.State == taskresult.Unreachable && !e.Ignored:
		n.Unreachable++
		r.unreachable[h.name], r.troubled = true, append(r.troubled, h)
		r.drop(h)
	case e.State == taskresult.Failed && !e.Ignored:
		if e.Rescued = r.at.rescuable; e.Rescued {
			n.Rescued++
		} else {
			n.Failed++
		}
		r.fail(h, r.at)
	case r.task.Includes() && !e.Ignored:
		// Each inclusion counts when it has been read.
	default:
		n.OK++
		if e.Ignored {
			n.Ignored++
		}
		if res.is("changed") {
			n.Changed++
		}
	}
	r.stats[h.name] = n
}

// takeEffect stores what one result has set or found out. Sharers are the hosts that the task ran for.
func (r *round) takeEffect(sharers []*host, res *result) {
	effects, targets := res.effects, sharers
	if res.delegate != "" && res.delegateFacts {
		targets = []*host{{name: res.delegate}}
	}
	facts := res.facts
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
		target := r.vars.Host(h.name)
		if facts.Len() > 0 {
			r.vars.AddFacts(target, facts)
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
			r.vars.Host(h.name).Set(effects.OwnVars)
		}
	}
	if stats := effects.Stats; stats != nil && stats.Data.Len() > 0 {
		owners := []string{event.WholeRun}
		if stats.PerHost {
			owners = names(sharers)
		}
		r.secretStats = r.secretStats || res.secret
		for _, owner := range owners {
			r.addStats(owner, stats)
		}
	}
}

// describe returns the variable ansible_failed_task: the task as it was written, as plain text.
func (r *round) describe() *value.Dict {
	t := r.task
	d := value.DictOf("action", t.Action, "args", inert(r.start.Args.Clone()), "register", nil)
	for keyword := range playbook.FactPath {
		if setting := t.Keywords[keyword]; keyword == playbook.When || keyword == playbook.Tags {
			var all []any
			for _, item := range setting.All() {
				all = append(all, inert(item.Value))
			}
			d.Set(keyword.String(), all)
		} else if d.Set(keyword.String(), nil); setting != nil {
			d.Set(keyword.String(), inert(setting.Value))
		}
	}
	d.Set("name", r.start.Name)
	if len(t.Register) == 1 {
		d.Set("register", t.Register[0].Name)
	}
	return d
}

// inert returns v with the text of each template in its place, so that reading it evaluates nothing.
func inert(v any) any {
	return value.MapLeaves(v, func(leaf any) any {
		switch leaf := leaf.(type) {
		case *value.Template:
			return leaf.Text
		case *value.Vaulted:
			return leaf.Ciphertext
		}
		return leaf
	})
}
