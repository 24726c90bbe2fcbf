package engine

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

// result is what came of a task on one host, or of one item of its loop.
type result struct {
	wire.Result
	effects action.Effects
	// facts are those that the host reported.
	facts *value.Dict
	// failure is why it failed, and condition why it was skipped.
	failure   *diag.Error
	condition string
	advice    string
	// unreachable is true if the connection failed. A host cannot claim it.
	unreachable bool
	// excused is true where the retries ran out, which the values tell, but failed_when has the last word.
	excused bool
	// secret is true if a secret went into the task.
	secret bool
	handling
	// item is set on the result of a loop item, and items on the result that sums a loop up.
	item   *event.Item
	items  []*result
	looped bool
	// written is the origin of what the values repeat from the playbook: a loop's item, the variables that it sets,
	// and the arguments of a task that stays on the controller.
	written *value.Origin
	// include holds an include's options and loop variables.
	include *includeRequest
	// registered holds the variables that register sets.
	registered *value.Dict
}

// handling is what a task's keywords say about its result.
type handling struct {
	ignoreErrors, ignoreUnreachable bool
	noLog, showDiff                 bool
	notify                          []string
	connection                      string
	delegateFacts                   bool
	// call is the number that an [Interceptor] gave.
	call int
	delegation
}

func newResult(pairs ...any) *result {
	return &result{Result: wire.Result{Values: value.DictOf(pairs...)}}
}

func (r *result) is(key string) bool { return value.Truth(r.Values.At(key)) }

func (r *result) failed() bool { return r.is("failed") && !r.excused }

func (r *result) state() taskresult.State {
	switch {
	case r.unreachable:
		return taskresult.Unreachable
	case r.failed():
		return taskresult.Failed
	case r.is("skipped"):
		return taskresult.Skipped
	case r.is("changed"):
		return taskresult.Changed
	}
	return taskresult.OK
}

// origin returns that of a variable which holds the result. Its text may be a host's, so it trusts only what the
// task itself put there.
func (r *result) origin(secrets *mask.Secrets) *value.Origin {
	if r.secret || secrets.Echoes(r.Values) {
		return value.Derived(value.SecretOrigin, r.written)
	}
	return value.Derived(r.written)
}

// parts returns the results of the loop's items, or the result itself where there is no loop.
func (r *result) parts() []*result {
	if r.looped {
		return r.items
	}
	return []*result{r}
}

// noTraceback stands under "exception" in a failed result, where playbooks test for it.
const noTraceback = "(traceback unavailable)"

// failedWith returns the result of a task that an error kept from giving one.
func failedWith(err error, stage diag.Stage, pos diag.Pos) *result {
	r := newResult("changed", false)
	r.fail(err, stage, pos)
	if r.unreachable = connection.Unreachable(err); r.unreachable {
		r.Values.Delete("failed")
		r.Values.Set("unreachable", true)
	}
	return r
}

// fail makes r a failure with err as its message.
func (r *result) fail(err error, stage diag.Stage, pos diag.Pos) {
	r.failure, r.excused = diag.Locate(fmt.Errorf("Task failed: %w", err), stage, pos), false
	r.Values.Update(value.DictOf("failed", true, "exception", noTraceback, "msg", r.failure.Error()))
}

// failOnItsWord records the failure that a result's own values tell of.
func (r *result) failOnItsWord(who string, stage diag.Stage, pos diag.Pos) {
	msg := strings.Join(value.Strings(r.Values.At("msg")), "\n")
	if msg == "" {
		msg = "Unknown error."
	}
	if !strings.HasPrefix(msg, "Task failed: ") {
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

const censored = "the output has been hidden due to the fact that 'no_log: true' was specified for this result"

// event describes r for the sinks. This is the one place where no_log is applied.
func (r *result) event(task *event.TaskStart, host string) *event.Result {
	e := &event.Result{
		Task: task, Host: host, Connection: r.connection, Delegate: r.delegate, DelegateAddress: r.delegateAddress, State: r.state(), Values: r.Values,
		Item: r.item, Looped: r.looped && len(r.items) > 0, NoLog: r.noLog, Secret: r.secret, Expand: r.effects.Expand, ShowDiff: r.showDiff,
		Changes: r.Changes, Evidence: r.Evidence, Skip: r.Skip, Condition: r.condition, Call: r.call,
	}
	if e.State == taskresult.Failed || e.State == taskresult.Unreachable {
		e.Failure, e.Advice = r.failure, r.advice
	}
	if !r.noLog {
		return e
	}
	e.Values, e.Changes, e.Condition, e.Expand, e.ShowDiff = value.DictOf("censored", censored), nil, "", false, false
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
		e.Failure, e.Advice = &diag.Error{Stage: e.Failure.Stage, Pos: task.Pos, Err: errors.New(censored)}, ""
	}
	return e
}
