package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/slowway"
	"github.com/muster/muster/internal/wire"
)

// linuxOnly are the native actions that take the host for Linux. Only the controller's own helper runs anywhere else.
var linuxOnly = []string{
	"acl", "gather_facts", "getent", "group", "hostname", "mount", "package", "package_facts", "service", "service_facts", "setup", "sysctl",
	"timezone", "user",
}

// runEitherWay runs the request's action through the helper where that can serve, and else has Ansible's own do the task.
func (a *attempt) runEitherWay(ctx context.Context, req *request, t *action.Task) (*wire.Result, error) {
	act, hosts := req.action, a.runner.Slow
	if a.job.guess != nil && !act.Local && a.runner.seen.sendsSlowly(req.remote) {
		return nil, a.job.guess.giveUp()
	}
	if hosts == nil || act.Local {
		return a.runGuided(ctx, act, t)
	}
	to, err := req.remote.resolve()
	if err != nil {
		return a.runGuided(ctx, act, t) // it fails once it needs the host
	}
	slow, given := hosts.Route(to), *t
	if slow == nil && req.remote.async > 0 && !act.Async { // the plugin itself decides which of its calls is the job
		own := *to
		own.Settings = to.Settings.Slowly("async with the action plugin " + act.Name)
		slow = hosts.Route(&own)
	}
	if slow != nil && (slow.Settings.Slow.ByPlugin || !act.NeedsNoHelper) {
		return a.runSlowly(ctx, req, t, slow)
	}
	if runtime.GOOS != "linux" && to.Settings.Connection == connection.Local && act.Native && slices.Contains(linuxOnly, act.Name) {
		if original, err := hosts.Ansible.Original(a.task, req.name); err == nil && !to.Settings.NeverSlow {
			return a.runGuided(ctx, original, t)
		}
	}
	t.Args = t.Args.Clone()                     // the action may change them
	actedBefore := req.remote.acted.Swap(false) // in an earlier try
	result, err := a.runGuided(ctx, act, t)
	if err == nil && act.Native && result.Values.Has(wire.NotNativeKey) && result.Values.Has(module.TryUnproved) && !req.remote.acted.Load() &&
		(to.Settings.NeverSlow || hosts.Ansible.Ready() != nil) {
		*t = given
		t.Args, req.remote.env = t.Args.Clone(), append(slices.Clip(req.remote.env), module.TryUnproved+"=1")
		result, err = a.runGuided(ctx, act, t)
	}
	acted := req.remote.acted.Load()
	if req.remote.acted.Store(acted || actedBefore); acted || to.Settings.NeverSlow {
		return result, err
	}
	if connection.NoHelper(err) {
		if missing := hosts.Ansible.Ready(); missing != nil {
			return nil, diag.Locate(fmt.Errorf("%w. The slow way is closed too: %w", err, missing), diag.Payload, a.task.Pos)
		}
		hosts.Learn(to, err)
		*t = given
		return a.runSlowly(ctx, req, t, hosts.Route(to))
	}
	why := notNative(result, err)
	if why == "" {
		return result, err
	}
	*t, why = given, "for "+act.Name+": "+slowway.Reason(why)
	if (!act.Native || act.NeedsNoHelper) && hosts.Ansible.Ready() == nil { // no module under the helper would do
		slow := *to
		slow.Settings = to.Settings.Slowly(why)
		return a.runSlowly(ctx, req, t, hosts.Route(&slow))
	}
	original, missing := hosts.Ansible.Original(a.task, req.name)
	if missing != nil {
		a.warnings.warn(diag.Warning{Msg: "Ansible's own " + act.Name + " cannot stand in: " + missing.Error(), Pos: a.task.Pos})
		return result, err
	}
	hosts.Note(to.Machine, why)
	return a.runGuided(ctx, original, t)
}

// runGuided runs an action under the eye of the plan that is being made or applied, if there is one.
func (a *attempt) runGuided(ctx context.Context, act *action.Action, t *action.Task) (*wire.Result, error) {
	if a.job.step != nil {
		return a.job.step.Wrap(act, t)(ctx, t)
	}
	return act.Run(ctx, t)
}

// notNative returns the message of a native action that has left its task to Ansible's own, or "".
func notNative(result *wire.Result, err error) string {
	if failure, ok := errors.AsType[*fail.Error](err); ok && failure.Values.Has(wire.NotNativeKey) {
		return failure.Error()
	} else if err == nil && result.Values.Has(wire.NotNativeKey) {
		return value.Str(result.Values.At("msg"))
	}
	return ""
}

// runSlowly has Ansible's own action plugin and module do a task, with no helper.
func (a *attempt) runSlowly(ctx context.Context, req *request, t *action.Task, to *fleet.Target) (*wire.Result, error) {
	a.progress.pipeline.settle()
	native := req.action
	to.Settings.Slow.ByPlugin = to.Settings.Slow.ByPlugin || native.NeedsNoHelper // Ansible's own reach into the connection plugin
	act := &action.Action{
		Name: native.Name, Waits: native.Waits, WritesHere: native.WritesHere, GathersFacts: native.GathersFacts,
		OnlyReads: native.OnlyReads && !native.WritesHere || native.GathersFacts, Unforeseen: "the host goes the slow way",
	}
	act.Run = func(ctx context.Context, t *action.Task) (*wire.Result, error) {
		mayAct := !t.Check && !act.OnlyReads
		if err := a.runner.Slow.Admit(to, mayAct); err != nil {
			return nil, err
		}
		defer a.runner.Ahead.Discard()
		result, err := a.visit(ctx, req, t, to)
		if connection.NeedsTerminal(err) && !to.Settings.Slow.ByPlugin { // no command has got past sudo
			a.runner.Slow.Learn(req.remote.target, err)
			to.Settings.Slow.ByPlugin = true
			result, err = a.visit(ctx, req, t, to)
		}
		failed := err != nil || value.Truth(result.Values.At("failed"))
		if mayAct && !connection.NeverReached(err) && (failed || native.RunsCommand || value.Truth(result.Values.At("changed"))) {
			req.remote.acted.Store(true)
		}
		t.Effects.Gathered = native.Name == "gather_facts" && !failed
		return result, err
	}
	return a.runGuided(ctx, act, t)
}

// visit runs the action plugin and, for a task that it leaves in the background, waits as poll says.
func (a *attempt) visit(ctx context.Context, req *request, t *action.Task, to *fleet.Target) (*wire.Result, error) {
	how := a.slow(req.name)
	how.Async, how.ReadsVariables = req.remote.async, req.action.Name == "template" || !req.action.Native && !req.action.OneCall
	t.Remote = &slowRemote{remote: req.remote, to: to}
	result, err := a.job.slowVisit().Run(ctx, t, how)
	if err != nil || how.Async == 0 || req.remote.poll <= 0 || value.Truth(result.Values.At("failed")) || value.Truth(result.Values.At("skipped")) {
		return result, err
	} else if !result.Values.Has("ansible_job_id") {
		return &wire.Result{Values: value.DictOf("failed", true, "msg", "No job id was returned by the async task"), Stage: diag.Execution}, nil
	}
	return req.remote.await(ctx, result, func(args *value.Dict) (*wire.Result, error) {
		status := *t
		status.Args = args
		return a.job.slowVisit().Run(ctx, &status, a.slow("ansible.legacy.async_status"))
	})
}

func (a *attempt) slow(name string) action.Slow {
	how := action.Slow{Name: name, Collections: a.task.Collections(), Machine: a.machine.name, Delegated: a.onMachine != a.templar}
	if role := a.task.Role; role != nil && role.Collection != "" {
		how.Collections = append([]string{role.Collection}, how.Collections...)
	}
	if len(how.Collections) > 0 {
		how.Collections = append(slices.Clip(how.Collections), collection.Legacy)
	}
	for _, variable := range connectionVarNames {
		if _, declared, _ := a.declared(variable); !declared { // one that is broken has failed the settings
			how.Implied = append(how.Implied, variable)
		}
	}
	return how
}

func (j *Job) slowVisit() action.Visit {
	if j.visit == nil {
		j.visit = j.runner.Slow.Ansible.NewVisit()
	}
	return j.visit
}

func (j *Job) endVisit() {
	if j.visit != nil {
		j.visit.Close()
		j.visit = nil
	}
}

// resetSlowly is the slow way's part in meta: reset_connection.
func (a *attempt) resetSlowly(ctx context.Context, remote *remote) error {
	to, err := remote.resolve()
	if err != nil || a.runner.Slow == nil {
		return nil // a host whose settings are wrong has no connection
	}
	slow := a.runner.Slow.Route(to)
	if a.runner.Slow.Forget(to); slow == nil || !slow.Settings.Slow.ByPlugin {
		return nil
	}
	defer a.job.endVisit()
	t := a.newTask(a.keywords(), Policy{})
	t.Remote, t.Args = &slowRemote{remote: remote, to: slow}, &value.Dict{}
	return a.job.slowVisit().Reset(ctx, t, a.slow("meta"))
}

// sendsSlowly reports whether a machine is known to have no helper.
func (r *Runner) sendsSlowly(to *remote) bool {
	target, err := to.resolve()
	return err == nil && r.Slow != nil && r.Slow.Route(target) != nil
}

// slowRemote is a machine without a helper.
type slowRemote struct {
	*remote
	to *fleet.Target
	// begun says that one of the task's commands has run.
	begun bool
}

func (r *slowRemote) Settings() (connection.Settings, error) { return r.to.Settings, nil }

func (r *slowRemote) Raw(ctx context.Context, line string, stdin io.Reader) (connection.Output, error) {
	input, err := io.ReadAll(stdin)
	if err != nil {
		return connection.Output{}, err
	}
	out, err := r.attempt.runner.Fleet.Raw(ctx, r.to, line, input, nil)
	if r.begun && connection.NeedsTerminal(err) { // the task itself may have turned requiretty on, and must not start again
		return connection.Output{Code: 1, Stderr: err.Error()}, nil
	}
	r.begun = r.begun || err == nil
	return out, err
}
