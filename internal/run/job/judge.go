package job

import (
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/wire/taskresult"
)

// judge gives a result the verdict of the task's own conditions, and reports whether it is the last.
func (a *attempt) judge(r *Result, req *request, tries int) (final bool) {
	if req.retries > 0 {
		r.Values.Set("attempts", tries)
	}
	if a.applyConditions(r, req.action); req.retries == 0 || a.satisfied(r) {
		return true
	}
	if tries > req.retries {
		a.giveUp(r, req.retries)
	}
	return tries > req.retries
}

// applyConditions applies changed_when and failed_when.
func (a *attempt) applyConditions(r *Result, act *action.Action) {
	a.progress.pipeline.settle()
	a.warnings.listIn(r)
	a.progress.current, r.Secret = r, a.templar.HasReadSecret()
	a.learn(&a.learnt, r)
	if r.is("skipped") {
		return
	}
	if act.Asserts != "" && a.looksAtHost(a.task.Args.At(act.Asserts)) {
		r.Evidence = taskresult.Judged
	}
	if changed, given, ok := a.verdict(r, playbook.ChangedWhen); !ok {
		return
	} else if given {
		r.Values.Set("changed", changed)
		if !changed {
			r.Changes = nil
		} else if taskresult.OnlyRan(r.Changes) {
			r.Changes = []taskresult.Change{{What: "changed_when was true"}}
		}
	}
	failed, given, _ := a.verdict(r, playbook.FailedWhen)
	if !given {
		return
	}
	r.suppress("failed_when")
	if r.Values.Set("failed", failed); failed && r.failure == nil {
		const reason = "A 'failed_when' expression evaluated to 'True'."
		r.failure = diag.Errorf(diag.Evaluation, a.task.Pos, "Task failed: Action failed: "+reason)
		if !r.Values.Has("msg") {
			r.Values.Set("msg", r.failure.Error())
		}
	}
	if failed {
		r.Values.Set("exception", noTraceback)
	}
}

// verdict evaluates one of the author's conditions on a result. If that fails, so does the task.
func (a *attempt) verdict(r *Result, name playbook.Keyword) (truth, given, ok bool) {
	setting := a.task.Keywords[name]
	if len(setting.Items()) == 0 {
		return false, false, true
	}
	truth, _, err := keyword.Holds(a.templar, name.String(), setting)
	if err != nil {
		r.conditionFailed(name.String(), err, setting.Pos)
		return false, false, false
	}
	if name != playbook.Until {
		r.Values.Set(name.String()+"_result", truth)
	}
	if r.Evidence == taskresult.Claimed && a.looksAtResult(setting.Value) {
		r.Evidence = taskresult.Judged
	}
	return truth, true, true
}

// conditionFailed fails a task whose own condition is wrong, and keeps its result.
func (r *Result) conditionFailed(name string, err error, pos diag.Pos) {
	if name == playbook.Until.String() {
		r.fail(err, diag.Evaluation, pos)
		return
	}
	if wrong, ok := errors.AsType[*keyword.ConditionError](err); ok {
		r.Values.Set(name+"_result", wrong.Cause.Error())
	}
	who, msg := "Action", r.Values.At("msg")
	if r.suppress(name) {
		who = "Module"
	}
	// A message that only repeats an earlier error gives way, unless the item was over by then.
	own := name == "break_when" || r.failure == nil || value.Str(msg) != r.failure.Error()
	if r.fail(fmt.Errorf("%s failed: %w", who, err), diag.Evaluation, pos); own && value.Truth(msg) {
		r.Values.Set("msg", msg)
	}
}

// suppress moves an earlier failure's mark aside, and reports whether there was one.
func (r *Result) suppress(name string) bool {
	exception, had := r.Values.Delete("exception")
	if had {
		r.Values.Set(name+"_suppressed_exception", exception)
	}
	return had
}

// satisfied reports whether the retries are over. Without until, they are over at the first success.
func (a *attempt) satisfied(r *Result) bool {
	truth, given, ok := a.verdict(r, playbook.Until)
	return !ok || truth || !given && !r.is("failed")
}

func (a *attempt) giveUp(r *Result, retries int) {
	r.Values.Set("attempts", retries)
	if !r.is("failed") {
		r.Values.Set("failed", true)
		if r.excused = a.task.Keywords[playbook.FailedWhen] != nil; r.excused {
			return
		}
		r.failAsReported("Action", diag.Evaluation, a.task.Pos)
		r.failure.Err = fmt.Errorf("Task failed: The 'until' condition was still false after %d retries.", retries)
	}
}

// looksAtResult reports whether conditions read the task's own result.
func (a *attempt) looksAtResult(conditions any) bool {
	read, _ := template.Reads(conditions, true)
	return slices.Contains(read, "_task") ||
		slices.ContainsFunc(a.task.Register, func(p playbook.Projection) bool { return slices.Contains(read, p.Name) })
}

// looksAtHost reports whether conditions read something that the host returned: a fact, or a registered result.
func (a *attempt) looksAtHost(conditions any) bool {
	read, _ := template.Reads(conditions, true)
	return slices.ContainsFunc(read, a.job.hostVars.Observed)
}
