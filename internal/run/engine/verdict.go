package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/wire/taskresult"
)

// judge applies changed_when and failed_when.
func (a *attempt) judge(r *result) {
	a.progress.pipeline.settle()
	a.listWarnings(r)
	a.progress.current, r.secret = r, a.templar.HasReadSecret()
	a.learn(&a.learnt, r)
	if r.is("skipped") {
		return
	}
	if a.task.Builtin() == "assert" && a.looksAtHost(a.task.Args.At("that")) {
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
func (a *attempt) verdict(r *result, keyword playbook.Keyword) (truth, given, ok bool) {
	setting := a.task.Keywords[keyword]
	if len(setting.Items()) == 0 {
		return false, false, true
	}
	truth, _, err := holds(a.templar, keyword.String(), setting)
	if err != nil {
		r.conditionFailed(keyword.String(), err, setting.Pos)
		return false, false, false
	}
	if keyword != playbook.Until {
		r.Values.Set(keyword.String()+"_result", truth)
	}
	if r.Evidence == taskresult.Claimed && a.looksAtResult(setting.Value) {
		r.Evidence = taskresult.Judged
	}
	return truth, true, true
}

// conditionFailed fails a task whose own condition is wrong, and keeps its result.
func (r *result) conditionFailed(keyword string, err error, pos diag.Pos) {
	if keyword == playbook.Until.String() {
		r.fail(err, diag.Evaluation, pos)
		return
	}
	r.Values.Set(keyword+"_result", strings.TrimPrefix(err.Error(), conditionPrefix(keyword)))
	who, msg := "Action", r.Values.At("msg")
	if r.suppress(keyword) {
		who = "Module"
	}
	// A message that only repeats an earlier error gives way, unless the item was over by then.
	own := keyword == "break_when" || !strings.HasPrefix(value.Str(msg), "Task failed: ")
	if r.fail(fmt.Errorf("%s failed: %w", who, err), diag.Evaluation, pos); own && value.Truth(msg) {
		r.Values.Set("msg", msg)
	}
}

// suppress moves an earlier failure's mark aside, and reports whether there was one.
func (r *result) suppress(keyword string) bool {
	exception, had := r.Values.Delete("exception")
	if had {
		r.Values.Set(keyword+"_suppressed_exception", exception)
	}
	return had
}

// satisfied reports whether the retries are over. Without until, they are over at the first success.
func (a *attempt) satisfied(r *result) bool {
	truth, given, ok := a.verdict(r, playbook.Until)
	return !ok || truth || !given && !r.is("failed")
}

func (a *attempt) giveUp(r *result, retries int) {
	r.Values.Set("attempts", retries)
	if !r.is("failed") {
		r.Values.Set("failed", true)
		if r.excused = a.task.Keywords[playbook.FailedWhen] != nil; r.excused {
			return
		}
		r.failOnItsWord("Action", diag.Evaluation, a.task.Pos)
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
	return slices.ContainsFunc(read, a.state.Observed)
}

// holds evaluates conditions in order, and returns the first that is false.
func holds(templar *template.Templar, keyword string, setting *playbook.Setting) (bool, any, error) {
	for _, condition := range setting.All() {
		ok, err := templar.Cond(condition.Value, condition.Origin, condition.Pos)
		if err != nil {
			return false, nil, diag.Locate(fmt.Errorf("%s%w", conditionPrefix(keyword), err), diag.Evaluation, condition.Pos)
		}
		if text, isText := value.Text(condition.Value); !ok && isText {
			return false, text, nil
		} else if !ok {
			return false, condition.Value, nil
		}
	}
	return true, nil, nil
}

func conditionPrefix(keyword string) string {
	if keyword == playbook.Until.String() {
		return "An 'until' expression failed: "
	}
	return "A '" + keyword + "' expression failed: "
}
