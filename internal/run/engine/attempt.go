package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// attempt is a task on one host for one item, from its condition to its verdict.
type attempt struct {
	*job
	// base holds the variables, and stack adds progress and learnt to them.
	base, stack *vars.Stack
	progress    *progress
	learnt      value.Dict
	loopVars    *value.Dict
	flight      *flight // nil unless the item is in a pipeline
	templar     *template.Templar
	// where is the machine that it runs on, and there evaluates against that one's variables.
	where machine
	there *template.Templar
	delegation
	policy policy
	// warnings are those raised so far, on either side, of which the first told have been reported.
	warnings []warning
	told     int
	noted    map[diag.Warning]bool
}

func (j *job) newAttempt(base *vars.Stack, p *progress) *attempt {
	a := &attempt{job: j, base: base, progress: p}
	a.stack = base.With(&a.learnt, p)
	a.templar = j.templates.With(a.stack).ForAction(j.task.Builtin()).WarnTo(a.warn).BeforeLookup(p.pipeline.settle)
	return a
}

func (a *attempt) keywords() *keywords {
	return &keywords{Keywords: &a.task.Keywords, templar: a.templar}
}

func skipped(condition any) *result {
	r := newResult("changed", false, "skipped", true, "skip_reason", "Conditional result was False", "false_condition", condition)
	r.Skip, r.condition = taskresult.ByCondition, value.Str(condition)
	return r
}

func (a *attempt) run() *result {
	r := a.obstacle()
	switch {
	case r != nil:
	case a.task.Includes():
		r = a.requestInclude()
	default:
		r = a.perform()
	}
	r.secret = a.templar.HasReadSecret()
	a.explainUndefined(r)
	a.applyPolicy(r)
	a.passOnWarnings(r)
	return r
}

// obstacle returns the result of a task that its delegate or its condition keeps from running, or nil.
func (a *attempt) obstacle() *result {
	err := a.locate()
	if err == nil {
		var ok bool
		var condition any
		if ok, condition, err = holds(a.templar, "when", a.task.Keywords[playbook.When]); ok {
			return nil
		} else if err == nil {
			return skipped(condition)
		}
	}
	r := failedWith(err, diag.Template, a.task.Pos)
	r.delegation = a.delegation
	return r
}

// maxTimeout is the longest time, in seconds, that a task can be given.
const maxTimeout = 100_000_000

// perform evaluates the task and carries it out, again and again under until.
func (a *attempt) perform() *result {
	k := a.keywords()
	h := handling{delegation: a.delegation, notify: k.list(playbook.Notify), delegateFacts: k.flag(playbook.DelegateFacts, false)}
	retries, delay := 0, time.Duration(max(0, k.number(playbook.Delay, 5))*float64(time.Second))
	if a.task.Keywords[playbook.Until] != nil {
		retries = 3
	}
	retries = max(0, k.integer(playbook.Retries, retries))
	timeout := k.integer(playbook.Timeout, a.TaskTimeout)
	if (timeout < 0 || timeout > maxTimeout) && k.err == nil {
		k.err = diag.Errorf(diag.Template, k.pos(playbook.Timeout), "Timeout %d is invalid, it must be between 0 and %d.", timeout, maxTimeout)
	}
	k.err = cmp.Or(k.err, a.readPolicy().err)
	act, task, err := a.prepare(k, &h)
	if err != nil {
		r := failedWith(err, diag.Template, a.task.Pos)
		if r.handling = h; r.failure.Stage == diag.Payload {
			r.Values.Set("msg", err.Error())
		}
		return r
	}
	var run Performer
	run, h.call = a.intercept(act, task)
	for tries := 1; ; tries++ {
		r, ran := a.try(act, run, *task, timeout)
		if r.handling = h; !ran {
			return r
		}
		if retries > 0 {
			r.Values.Set("attempts", tries)
		}
		if a.judge(r); retries == 0 || a.satisfied(r) {
			return r
		}
		if tries > retries {
			a.giveUp(r, retries)
			return r
		}
		r.Values.Set("retries", retries+1)
		a.applyPolicy(r)
		a.report(&event.Retry{Result: r.event(a.start, a.host), Left: retries + 1 - tries})
		if err := module.Sleep(a.ctx, delay); err != nil {
			return failedWith(err, diag.Evaluation, a.task.Pos)
		}
	}
}

// try runs the action once. It reports whether there is a result to judge: failed_when and until have no say over a
// task that could not be carried out, or whose result did not arrive whole.
func (a *attempt) try(act *action.Action, run Performer, task action.Task, timeout int) (*result, bool) {
	ctx := a.ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(timeout)*time.Second)
		defer cancel()
	}
	task.Args = task.Args.Clone()
	answer, err := run(ctx, &task)
	switch {
	case ctx.Err() != nil && a.ctx.Err() == nil:
		r := failedWith(fmt.Errorf("Timed out after %d second(s).", timeout), diag.Execution, task.Pos)
		r.Values.Set("timedout", value.DictOf("frame", noTraceback, "period", timeout))
		return r, false
	case err != nil:
		r := failedWith(err, diag.Payload, task.Pos)
		if stage := r.failure.Stage; stage != diag.Template && stage != diag.Connection && stage != diag.Become && a.Actions.Has(act) {
			r.Values.Set("msg", err.Error()) // an action's own refusal stands as it was worded
		}
		return r, false
	}
	r := a.adopt(act, answer, &task)
	if r.is("failed") {
		who, stage := "Module", diag.Execution
		if act.Local {
			who, stage = "Action", diag.Evaluation
		}
		r.failOnItsWord(who, cmp.Or(r.Stage, stage), task.Pos)
	}
	return r, r.Stage != diag.Result && (r.Skip != taskresult.ByCheckMode || !slices.Contains(skippedUnjudged, act.Name))
}

// skippedUnjudged are the actions that check mode skips before until and failed_when can have a say.
var skippedUnjudged = []string{"uri", "script", "fetch"}

// adopt makes an action's answer a result, with the keys that every result has.
func (a *attempt) adopt(act *action.Action, answer *wire.Result, task *action.Task) *result {
	effects := task.Effects
	r := &result{Result: *answer, effects: effects, written: value.Derived(effects.SetVars.Whole(), effects.IncludeVars.Whole())}
	a.takeWarnings(r.Values)
	if act.Local {
		r.written = value.Derived(r.written, task.Args.Whole())
	} else {
		r.Values = fromHost(r.Values, a.warn)
		if content, ok := r.Values.At("content").(string); ok && r.Values.At("encoding") == "base64" {
			a.Files.Secrets.AddEncoded(content)
		}
		if r.facts = cmp.Or(effects.Facts, r.Values.Dict("ansible_facts")); r.facts != nil && a.templar.HasReadSecret() {
			r.facts = r.facts.From(value.SecretOrigin)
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
