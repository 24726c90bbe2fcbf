package job

import (
	"cmp"
	"errors"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Policy is the keywords that say what becomes of a result. They are evaluated once, before the task acts, so that its
// own result cannot reveal or excuse it.
type Policy struct{ NoLog, IgnoreErrors, IgnoreUnreachable bool }

type policyOnce struct {
	known bool
	value Policy
	// err is that of the first keyword that is wrong. Such a one errs towards failing and hiding.
	err error
}

func (a *attempt) readPolicy() (Policy, error) {
	p := &a.policy
	if p.known {
		return p.value, p.err
	}
	flag := func(name playbook.Keyword, fallback, ifWrong bool) bool {
		k := a.keywords()
		truth := k.Flag(name, fallback)
		if p.err = cmp.Or(p.err, k.Err); k.Err != nil {
			return ifWrong
		}
		return truth
	}
	p.known, p.value = true, Policy{
		NoLog:             flag(playbook.NoLog, a.runner.NoLog, true),
		IgnoreErrors:      flag(playbook.IgnoreErrors, false, false),
		IgnoreUnreachable: flag(playbook.IgnoreUnreachable, false, false),
	}
	return p.value, p.err
}

// applyPolicy marks a result as hidden or ignored. No keyword excuses a task that muster cannot run.
func (a *attempt) applyPolicy(r *Result) {
	p, err := a.readPolicy()
	if state := r.State(); err != nil && (state == taskresult.OK || state == taskresult.Changed) {
		r.fail(err, diag.Template, a.task.Pos)
	}
	if !a.job.Draft.Empty() && r.Failed() {
		r.Values.Set("changed", false) // the inventory stays as it is
	}
	p.NoLog = p.NoLog || r.Effects.Hide
	p.IgnoreErrors = p.IgnoreErrors && (r.failure == nil || !errors.Is(r.failure, action.ErrUnsupported) && !errors.Is(r.failure, ErrOffPlan))
	r.Policy = p
}
