// Package job runs one task on one host. For each item of its loop it makes an attempt, in four steps:
//
//   - evaluate: where the task runs, whether it does, and the keywords that say what becomes of its result
//   - request: the action, with its arguments and the way to its machine
//   - execute: run the action, and take in its answer as untrusted data
//   - judge: changed_when, failed_when and until, which may go back to execute
//
// A job may run on any goroutine. It reads snapshots and changes nothing of the run: what it wants changed is in its [Result].
package job

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/ahead"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/slowway"
	"github.com/muster/muster/internal/run/vars"
)

// Runner is what all jobs of a run have in common. Set its fields before the first job.
type Runner struct {
	Config    *config.Config
	Files     *userfile.Loader
	Templates *template.Engine
	Vars      *vars.Manager
	Router    action.Router
	Resolver  *connection.Resolver
	Fleet     fleet.Fleet
	Console   action.Console
	// Zone is nil but on a cluster.
	Zone func(*fleet.Target) (string, error)
	// Slow is nil where no host may go the slow way.
	Slow *slowway.Hosts
	// Emit may be called from any goroutine.
	Emit func(event.Event)
	// ValuesAreRead reports whether anything that gets the events looks at the values of each result.
	ValuesAreRead func() bool
	// Ahead, Guide and Interceptor may be nil.
	Ahead       *ahead.Reads
	Guide       Guide
	Interceptor Interceptor
	// Exported, if set, counts the changes that plugins have made to the controller's environment.
	Exported func() int64

	Connection         connection.Flags
	Check, Diff, NoLog bool
	// Live asks for the output of commands as they print it, and Tracing for [event.Trace].
	Live, Tracing bool
	InjectFacts   bool
	Verbosity     int
	// Timeout is in seconds; zero for none.
	Timeout int

	// renewedAt is what Exported was when the controller's helper last started afresh.
	renewedAt atomic.Int64
	// seen is the runner of which this one is the [Runner.Unseen] copy, if it is one.
	seen *Runner
}

func (r *Runner) trace(host string, stage diag.Stage, format string, args ...any) {
	r.Emit(&event.Trace{Host: host, Stage: stage, Msg: fmt.Sprintf(format, args...)})
}

// followExports has local tasks see what plugins have done to the environment.
func (r *Runner) followExports() {
	if r.Exported == nil {
		return
	}
	if now := r.Exported(); now != r.renewedAt.Load() {
		r.Fleet.RenewLocal()
		r.renewedAt.Store(now)
	}
}

// Assignment is a task as it stands for all the hosts that have reached it.
type Assignment struct {
	Task  *playbook.Task
	Frame *vars.Frame
	Start *event.TaskStart
	// Action is nil where the task's name routes to none, or is a template.
	Action *action.Action
	// Dir is the playbook's folder, and Search lists those in which relative files are looked for.
	Dir    string
	Search []string
	// Draft holds what the task has asked of the inventory for the hosts before.
	Draft inventory.Draft
	// Rescuable is true if a rescue section would see the result of a failure.
	Rescuable bool
	// Hold has a job keep its events until [Job.Flush].
	Hold bool
}

// Job is one task on one host.
type Job struct {
	Host string
	// Result and Took are set by [Job.Run].
	Result *Result
	Took   time.Duration
	// Draft is what add_host and group_by have asked for.
	Draft inventory.Draft

	runner   *Runner
	assigned *Assignment
	// step is nil unless the run has a guide.
	step Step
	// guess is nil at the job's real turn.
	guess *guess
	// hostVars is what the run has learnt about the host, and taskVars all its variables for this task.
	hostVars *vars.Host
	taskVars *vars.Stack
	// machine is where the current item runs: the host, or its delegate. It is nil until there is an item.
	machine *machine
	held    []event.Event
	// visit is nil until an item goes the slow way.
	visit action.Visit
	// exports are what plugins have done to the environment during the task.
	exports value.Dict
	// amendedArgs and amendedVars are nil unless the debugger has changed some.
	amendedArgs, amendedVars *value.Dict
}

// New returns a job that has not run.
func (r *Runner) New(assigned *Assignment, host string) *Job {
	return &Job{Host: host, runner: r, assigned: assigned, hostVars: r.Vars.Host(host)}
}

// Run does the job, or does it again. Whatever goes wrong, a panic too, is a failed result.
func (j *Job) Run(ctx context.Context) {
	began, pos := time.Now(), j.assigned.Task.Pos
	defer func() {
		if p := recover(); p != nil {
			j.Result = failedWith(InternalError(p), diag.Evaluation, pos)
			j.Result.Policy.NoLog = j.assigned.Start.NoLog
		}
		j.endVisit()
		if j.machine != nil {
			j.machine = new(*j.machine) // or it would keep its attempt, with two copies of any facts, until the round ends
		}
		j.Took = time.Since(began)
	}()
	if err := ctx.Err(); err != nil {
		j.Result = failedWith(err, diag.Evaluation, pos)
		return
	}
	j.report(&event.HostStart{Task: j.assigned.Start, Host: j.Host})
	if j.runner.Guide != nil {
		j.step = j.runner.Guide.Begin(j.assigned.Start, j.assigned.Task, j.Host)
	}
	if j.Result = j.run(ctx); j.step != nil && ctx.Err() == nil {
		j.step.End(j)
	}
}

func (j *Job) run(ctx context.Context) *Result {
	t := j.assigned.Task
	j.Draft = j.assigned.Draft.Next()
	stack, err := j.assigned.Frame.For(j.hostVars)
	if err != nil {
		return failedWith(err, diag.Variables, t.Pos)
	}
	j.runner.followExports()
	if j.amendedVars.Len() > 0 {
		stack = stack.With(j.amendedVars)
	}
	j.taskVars = stack
	p := &progress{projections: t.Register, looped: t.Keywords[playbook.Loop] != nil, secrets: &j.runner.Files.Secrets}
	a := j.newAttempt(stack.Over(connectionVars{j}), p)
	var r *Result
	if p.looped {
		r, a = a.loop(ctx)
	} else {
		r = a.run(ctx)
	}
	p.finished = r
	if r.Registered, err = p.evaluate(a.templar); err != nil {
		r.fail(err, diag.Evaluation, t.Pos)
	}
	r.Secret = r.Secret || a.templar.HasReadSecret()
	return r
}

// ResetConnection ends the logins to the machine that the task would run on.
func (j *Job) ResetConnection(ctx context.Context) (err error) {
	if j.taskVars, err = j.assigned.Frame.For(j.hostVars); err != nil {
		return err
	}
	a := j.newAttempt(j.taskVars, &progress{})
	if err := a.chooseMachine(); err != nil {
		return err
	}
	to := &remote{attempt: a}
	to.Reset(ctx)
	return a.resetSlowly(ctx, to)
}

func (j *Job) report(e event.Event) {
	if j.assigned.Hold {
		j.held = append(j.held, e)
	} else {
		j.runner.Emit(e)
	}
}

// Flush emits the events that the job has kept.
func (j *Job) Flush() {
	for _, e := range j.held {
		j.runner.Emit(e)
	}
	j.held = nil
}

func (j *Job) eventOf(r *Result) *event.Result { return r.Event(j.assigned.Start, j.Host) }

// InternalError describes a panic, which is always muster's own fault.
func InternalError(p any) error {
	return (&diag.Error{Err: fmt.Errorf("internal error: %v", p)}).
		WithHint("This is a fault in muster. Please report it with this trace:\n" + string(debug.Stack()))
}
