package job

import (
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Result is what came of a task on one host, or of one item of its loop: the answer, and all that the controller adds to it.
type Result struct {
	wire.Result
	Effects action.Effects
	// Facts are those that the host reported.
	Facts *value.Dict
	// Registered holds the variables that register sets.
	Registered *value.Dict
	// Include is set on the result of an include.
	Include       *Include
	Notify        []string
	Delegate      Delegate
	DelegateFacts bool
	Policy        Policy
	// Secret is true if a secret went into the task.
	Secret bool

	// unreachable is true if the connection failed. A host cannot claim it.
	unreachable bool
	// excused is true where the retries ran out, which the values tell, but failed_when has the last word.
	excused  bool
	showDiff bool
	// looped is true of the result that sums a loop up, which has items. The result of one of those has item.
	looped bool
	items  []*Result
	item   *event.Item
	// failure is why it failed, with advice on what to do, and condition why it was skipped.
	failure           *diag.Error
	advice, condition string
	connection        string
	// call is the number that an [Interceptor] gave.
	call int
	// written is the origin of what the values repeat from the playbook: a loop's item, the variables that it sets,
	// and the arguments of a task that stays on the controller.
	written *value.Origin
}

func newResult(pairs ...any) *Result {
	return &Result{Result: wire.Result{Values: value.DictOf(pairs...)}}
}

func (r *Result) is(key string) bool { return value.Truth(r.Values.At(key)) }

// Changed reports whether the values say so, whatever the state.
func (r *Result) Changed() bool { return r.is("changed") }

// Failed reports whether the task has failed, even if that is to be ignored.
func (r *Result) Failed() bool { return r.is("failed") && !r.excused }

// State says how the task ended.
func (r *Result) State() taskresult.State {
	switch {
	case r.unreachable:
		return taskresult.Unreachable
	case r.Failed():
		return taskresult.Failed
	case r.is("skipped"):
		return taskresult.Skipped
	case r.is("changed"):
		return taskresult.Changed
	}
	return taskresult.OK
}

// Origin returns that of a variable which holds the result. Its text may be a host's, so it trusts only what the
// task itself put there.
func (r *Result) Origin(secrets *mask.Secrets) *value.Origin {
	if r.Secret || secrets.Echoes(r.Values) {
		return value.Derived(value.SecretOrigin, r.written)
	}
	return value.Derived(r.written)
}

// Parts returns the results of the loop's items, or the result itself where there is no loop.
func (r *Result) Parts() []*Result {
	if r.looped {
		return r.items
	}
	return []*Result{r}
}

// noTraceback stands under "exception" in a failed result, where playbooks test for it.
const noTraceback = "(traceback unavailable)"

func skipped(condition any) *Result {
	return Skipped(condition, "changed", false, "failed", false, "skipped", true,
		"skip_reason", "Conditional result was False", "false_condition", condition)
}

// Skipped returns the result of a task whose condition is false, with alternating keys and values.
func Skipped(condition any, pairs ...any) *Result {
	r := newResult(pairs...)
	r.Skip, r.condition = taskresult.ByCondition, value.Str(condition)
	return r
}

// Refused returns the result of a task that may not run.
func Refused(err error, pos diag.Pos) *Result { return failedWith(err, diag.Execution, pos) }

// failedWith returns the result of a task that an error kept from giving one.
func failedWith(err error, stage diag.Stage, pos diag.Pos) *Result {
	r := newResult("changed", false)
	r.fail(err, stage, pos)
	if r.unreachable = connection.Unreachable(err); r.unreachable {
		r.Values.Set("failed", false)
		r.Values.Set("unreachable", true)
	}
	return r
}

// fail makes r a failure with err as its message.
func (r *Result) fail(err error, stage diag.Stage, pos diag.Pos) {
	r.failure, r.excused = diag.Locate(fmt.Errorf("Task failed: %w", err), stage, pos), false
	r.Values.Update(value.DictOf("failed", true, "exception", noTraceback, "msg", r.failure.Error()))
}

// failAsReported records the failure that a result's own values tell of.
func (r *Result) failAsReported(who string, stage diag.Stage, pos diag.Pos) {
	msg := strings.Join(value.Strings(r.Values.At("msg")), "\n")
	if msg == "" {
		msg = "Unknown error."
	}
	if !strings.HasPrefix(msg, "Task failed: ") { // a module may word its message so itself
		msg = "Task failed: " + who + " failed: " + msg
	}
	r.failure = &diag.Error{Stage: stage, Pos: pos, Err: errors.New(msg)}
	if !r.Values.Has("msg") {
		r.Values.Set("msg", r.failure.Error())
	}
	if !r.Values.Has("exception") {
		r.Values.Set("exception", noTraceback)
	}
}

// Censored stands in the place of what no_log hides.
const Censored = "the output has been hidden due to the fact that 'no_log: true' was specified for this result"

// Event describes r for the sinks. This is the one place where no_log is applied.
func (r *Result) Event(task *event.TaskStart, host string) *event.Result {
	e := &event.Result{
		Task: task, Host: host, Connection: r.connection, Delegate: r.Delegate.Name, DelegateAddress: r.Delegate.Address,
		State: r.State(), Values: r.Values,
		Item: r.item, Looped: r.looped && len(r.items) > 0, NoLog: r.Policy.NoLog, Secret: r.Secret, Expand: r.Effects.Expand, ShowDiff: r.showDiff,
		Changes: r.Changes, Evidence: r.Evidence, Acted: r.Acted, Skip: r.Skip, Condition: r.condition, Call: r.call,
	}
	if e.State == taskresult.Failed || e.State == taskresult.Unreachable {
		e.Failure, e.Advice = r.failure, r.advice
	}
	if !r.Policy.NoLog {
		return e
	}
	e.Values, e.Changes, e.Condition, e.Expand, e.ShowDiff = value.DictOf("censored", Censored), nil, "", false, false
	for _, key := range []string{"changed", "attempts", "retries"} {
		switch v := r.Values.At(key).(type) {
		case bool, int64:
			e.Values.Set(key, v)
		}
	}
	if e.Item != nil {
		e.Item = &event.Item{Label: "(censored due to no_log)"}
	}
	if e.Failure != nil {
		e.Failure, e.Advice = &diag.Error{Stage: e.Failure.Stage, Pos: task.Pos, Err: errors.New(Censored)}, ""
	}
	return e
}
