package job

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// execute runs the action once. It reports whether there is a result to judge: failed_when and until have no say over a
// task that could not be carried out, or whose result did not arrive whole.
func (a *attempt) execute(ctx context.Context, req *request) (r *Result, whole bool) {
	limited := ctx
	if req.timeout > 0 {
		a.runner.Ahead.Land(ctx, a.machine.name) // or waiting for a wrong guess would take the task's time
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, time.Duration(req.timeout)*time.Second)
		defer cancel()
	}
	act, task := req.action, req.task
	if req.retries > 0 || req.call != 0 { // the action may change its task, which is wanted again
		task = new(*task)
		task.Args = task.Args.Clone()
	}
	answer, err := req.run(limited, task)
	a.discardAfter(act)
	switch {
	case limited.Err() != nil && ctx.Err() == nil:
		r := failedWith(fmt.Errorf("Timed out after %d second(s).", req.timeout), diag.Execution, task.Pos)
		r.Values.Set("timedout", value.DictOf("frame", noTraceback, "period", req.timeout))
		return r, false
	case err != nil:
		r := failedWith(err, diag.Payload, task.Pos)
		if stage := r.failure.Stage; stage != diag.Template && stage != diag.Connection && stage != diag.Become && act.Native {
			r.Values.Set("msg", err.Error()) // an action's own refusal stands as it was worded
		}
		return r, false
	}
	if r = a.adopt(act, answer, task); r.is("failed") {
		who, stage := "Module", diag.Execution
		if act.Local {
			who, stage = "Action", diag.Evaluation
		}
		r.failAsReported(who, cmp.Or(r.Stage, stage), task.Pos)
	}
	return r, r.Stage != diag.Result && (r.Skip != taskresult.ByCheckMode || !act.SkipsUnjudged)
}

// adopt makes an action's answer a result, with the keys that every result has.
func (a *attempt) adopt(act *action.Action, answer *wire.Result, task *action.Task) *Result {
	effects := task.Effects
	r := &Result{Result: *answer, Effects: effects, written: value.Derived(effects.SetVars.Whole(), effects.IncludeVars.Whole())}
	a.warnings.take(r.Values)
	if act.Local {
		r.written = value.Derived(r.written, task.Args.Whole())
	} else {
		r.Values = fromHost(r.Values, a.warnings.warn)
		a.runner.Vars.Pool.Compact(r.Values.Dict("ansible_facts"))
		if content, ok := r.Values.At("content").(string); ok && r.Values.At("encoding") == "base64" {
			a.runner.Files.Secrets.AddEncoded(content)
		}
		if r.Facts = cmp.Or(effects.Facts, r.Values.Dict("ansible_facts")); r.Facts != nil && a.templar.HasReadSecret() {
			r.Facts = r.Facts.From(value.SecretOrigin)
		}
	}
	if !r.Values.Has("failed") {
		code := r.Values.At("rc")
		r.Values.Set("failed", code != nil && value.Str(code) != "0")
	}
	if !r.Values.Has("changed") {
		r.Values.Set("changed", false)
	}
	return r
}
