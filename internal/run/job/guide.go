package job

import (
	"errors"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
)

// Guide follows every job of a run that makes a plan, or applies one. Its methods are called from any goroutine.
type Guide interface {
	// Begin is called before a task is evaluated for a host.
	Begin(start *event.TaskStart, task *playbook.Task, host string) Step
	// Meta is given what the condition of a meta task came to, and returns what is to count.
	Meta(start *event.TaskStart, host string, holds bool, err error) (bool, error)
	// Rescuable is called as a host enters a block with a rescue section. What it returns is given that section's tasks
	// if the host has not needed them.
	Rescuable(host string) func(rescue []*event.TaskStart)
	// Planning reports whether nothing really happens, so that there is nothing to wait for.
	Planning() bool
}

// Step is a [Guide]'s part in one job.
type Step interface {
	// Wrap returns what runs in the place of the action, for one item.
	Wrap(*action.Action, *action.Task) action.Func
	// End may amend the job's result before the engine has it.
	End(*Job)
}

// ErrOffPlan is in the failure of a task that would do what its plan does not have. No keyword excuses that.
var ErrOffPlan = errors.New("not in the plan")

// Failure returns why a result is failed or unreachable, or nil.
func (r *Result) Failure() error {
	if r.failure == nil || !r.Failed() && !r.unreachable {
		return nil
	}
	return r.failure
}

// Leave replaces the job's result by one that is not known, and whose register therefore is not. It counts as a change,
// so that its handlers are notified, unless it is an include.
func (j *Job) Leave(why value.Unknown) {
	r := newResult("changed", !j.assigned.Task.Includes(), "skipped", j.assigned.Task.Includes())
	r.Policy.NoLog, r.Secret, j.Result = j.assigned.Start.NoLog, j.Result.Secret, r
	if j.taskVars != nil {
		r.Notify = j.newAttempt(j.taskVars, &progress{}).keywords().List(playbook.Notify)
	}
	j.Unregister(why)
}

// Unregister makes the variables of the job's register unknown.
func (j *Job) Unregister(why value.Unknown) {
	for _, projection := range j.assigned.Task.Register {
		j.Result.Registered = j.Result.Registered.Clone()
		j.Result.Registered.Set(projection.Name, &value.Failure{Err: why})
	}
}
