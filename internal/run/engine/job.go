package engine

import (
	"context"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/vars"
)

// assignment is all that the jobs of a round can reach. It has no way back to the round, the batch or the engine, whose
// state only the interpreter may touch.
type assignment struct {
	*common
	ctx   context.Context
	task  *playbook.Task
	frame *vars.Frame
	start *event.TaskStart
	// action is nil where the task's name routes to none, or is a template.
	action *action.Action
	// dir is the playbook's folder.
	dir string
	// rescuable is true if a rescue section would see the result of a failure.
	rescuable bool
	// A job takes a place in each of the limits that is not nil: the task's throttle, and the run's forks.
	limits [2]chan struct{}
}

func (r *round) assignment() *assignment {
	return &assignment{
		common: r.common, ctx: r.ctx, task: r.task, frame: r.frame, start: r.start, action: r.action, dir: r.play.Dir,
		rescuable: r.at.rescuable, limits: [...]chan struct{}{r.throttle, r.slots},
	}
}

// job is one task on one host. It runs on a goroutine of its own, reads snapshots and changes nothing of the run: what
// it wants changed is in its result.
type job struct {
	*assignment
	host  string
	state *vars.Host
	// own holds the host's variables for this task.
	own *vars.Stack
	// machine is where the current item runs: the host, or its delegate. It is nil until there is an item.
	machine *machine
	// held is true if the job's events wait in pending until its result is applied.
	held    bool
	pending []event.Event
	result  *result
	took    time.Duration
	// draft is what add_host and group_by have asked for.
	draft inventory.Draft
	// exports are what plugins have done to the environment during the task.
	exports value.Dict
	// The debugger has shown the result already, or changed these for a redo.
	shown                    bool
	amendedArgs, amendedVars value.Dict
}

func (j *job) report(e event.Event) {
	if j.held {
		j.pending = append(j.pending, e)
	} else {
		j.emit(e)
	}
}

func (j *job) work() {
	for _, limit := range j.limits {
		if limit != nil {
			limit <- struct{}{}
			defer func() { <-limit }()
		}
	}
	began := time.Now()
	defer func() {
		if p := recover(); p != nil {
			j.result = failedWith(internalError(p), diag.Evaluation, j.task.Pos)
			j.result.noLog = j.start.NoLog
		}
		j.took = time.Since(began)
	}()
	if err := j.ctx.Err(); err != nil {
		j.result = failedWith(err, diag.Evaluation, j.task.Pos)
		return
	}
	j.report(&event.HostStart{Task: j.start, Host: j.host})
	j.result = j.execute()
}

func (j *job) execute() *result {
	j.draft = j.vars.Inventory.Draft()
	stack, err := j.frame.For(j.state)
	if err != nil {
		return failedWith(err, diag.Variables, j.task.Pos)
	}
	if j.Foreign != nil && j.exported.Load() != j.Foreign.Exported() {
		now := j.Foreign.Exported()
		j.pool.RenewLocal()
		j.exported.Store(now)
	}
	if j.amendedVars.Len() > 0 {
		stack = stack.With(&j.amendedVars)
	}
	p := &progress{projections: j.task.Register, looped: j.task.Keywords[playbook.Loop] != nil, secrets: &j.Files.Secrets}
	a := j.newAttempt(j.withConnectionVars(stack), p)
	var r *result
	if p.looped {
		r, a = a.loop()
	} else {
		r = a.run()
	}
	p.finished = r
	if r.registered, err = p.evaluate(a.templar); err != nil {
		r.fail(err, diag.Evaluation, j.task.Pos)
	}
	r.secret = r.secret || a.templar.HasReadSecret()
	return r
}
