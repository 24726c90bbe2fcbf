package engine

import (
	"cmp"
	"errors"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/wire/taskresult"
)

// policy is the keywords that say what becomes of a result. They are evaluated once, before the task acts, so that its
// own result cannot reveal or excuse it.
type policy struct {
	known                                  bool
	noLog, ignoreErrors, ignoreUnreachable bool
	// err is that of the first keyword that is wrong. Such a one errs towards failing and hiding.
	err error
}

func (a *attempt) readPolicy() *policy {
	p := &a.policy
	if p.known {
		return p
	}
	flag := func(keyword playbook.Keyword, fallback, ifWrong bool) bool {
		k := a.keywords()
		truth := k.flag(keyword, fallback)
		if p.err = cmp.Or(p.err, k.err); k.err != nil {
			return ifWrong
		}
		return truth
	}
	p.known, p.noLog = true, flag(playbook.NoLog, a.settings.noLog, true)
	p.ignoreErrors, p.ignoreUnreachable = flag(playbook.IgnoreErrors, false, false), flag(playbook.IgnoreUnreachable, false, false)
	return p
}

// applyPolicy marks a result as hidden or ignored. No keyword excuses a task that muster cannot run.
func (a *attempt) applyPolicy(r *result) {
	p := a.readPolicy()
	if state := r.state(); p.err != nil && (state == taskresult.OK || state == taskresult.Changed) {
		r.fail(p.err, diag.Template, a.task.Pos)
	}
	if !a.draft.Empty() && r.failed() {
		r.Values.Set("changed", false) // the inventory stays as it is
	}
	r.noLog, r.ignoreUnreachable = p.noLog || r.effects.Hide, p.ignoreUnreachable
	r.ignoreErrors = p.ignoreErrors && (r.failure == nil || !errors.Is(r.failure, errUnsupported))
}
