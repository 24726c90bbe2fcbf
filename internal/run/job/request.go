package job

import (
	"cmp"
	"context"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/wire"
)

// request is a task made ready to execute, as often as it takes.
type request struct {
	// name is what the task calls its action.
	name   string
	action *action.Action
	task   *action.Task
	remote *remote
	// run is the action's own, or what an [Interceptor] has put in its place, under the number call.
	run  action.Func
	call int
	// timeout is in seconds.
	retries, timeout int
	delay            time.Duration

	notify        []string
	delegate      Delegate
	delegateFacts bool
}

// maxTimeout is the longest time, in seconds, that a task can be given.
const maxTimeout = 100_000_000

// request evaluates all that the action needs. With an error, it returns the request as far as it got.
func (a *attempt) request() (*request, error) {
	k := a.keywords()
	req := &request{delegate: a.delegate, notify: k.List(playbook.Notify), delegateFacts: k.Flag(playbook.DelegateFacts, false)}
	req.delay = time.Duration(max(0, k.Number(playbook.Delay, 5)) * float64(time.Second))
	if a.task.Keywords[playbook.Until] != nil {
		req.retries = 3
	}
	req.retries = max(0, k.Integer(playbook.Retries, req.retries))
	if req.timeout = k.Integer(playbook.Timeout, a.runner.Timeout); (req.timeout < 0 || req.timeout > maxTimeout) && k.Err == nil {
		k.Err = diag.Errorf(diag.Template, k.Pos(playbook.Timeout), "Timeout %d is invalid, it must be between 0 and %d.", req.timeout, maxTimeout)
	}
	policy, err := a.readPolicy()
	k.Err = cmp.Or(k.Err, err)
	if req.name, req.action, err = a.chooseAction(); err != nil {
		return req, err
	}
	if a.job.guess != nil && !req.action.Harmless {
		return req, a.job.guess.giveUp()
	}
	req.task = a.newTask(k, policy)
	if req.remote, err = a.newRemote(k, req.action, req.task); err != nil {
		return req, err
	}
	req.task.Remote = req.remote
	if req.task.Args, err = a.arguments(req.action); err != nil {
		return req, err
	}
	if a.runner.Tracing {
		a.runner.trace(a.job.Host, diag.Template, "evaluated the arguments of %s", req.action.Name)
	}
	req.run = func(ctx context.Context, t *action.Task) (*wire.Result, error) { return a.runEitherWay(ctx, req, t) }
	if a.runner.Interceptor != nil {
		eitherWay := *req.action
		eitherWay.Run = req.run
		req.run, req.call = a.runner.Interceptor.Intercept(&eitherWay, req.task)
	}
	return req, nil
}

// describe gives a result what the request knows of it.
func (req *request) describe(r *Result) {
	r.Notify, r.Delegate, r.DelegateFacts, r.call = req.notify, req.delegate, req.delegateFacts, req.call
	r.Acted = r.Acted || req.remote != nil && req.remote.acted.Load()
	r.showDiff = req.task != nil && req.task.Diff
	if req.remote != nil && req.remote.target != nil {
		r.connection = req.remote.target.Settings.Connection
	}
}

// failed returns the result of a request that could not be completed.
func (req *request) failed(err error, pos diag.Pos) *Result {
	r := failedWith(err, diag.Template, pos)
	if req.describe(r); r.failure.Stage == diag.Payload {
		r.Values.Set("msg", err.Error())
	}
	return r
}

func (a *attempt) chooseAction() (string, *action.Action, error) {
	if a.job.assigned.Action != nil {
		return a.task.Action, a.job.assigned.Action, nil
	}
	var name any = a.task.Action
	if a.task.ActionTemplate != nil {
		var err error
		if name, err = a.templar.Value(a.task.ActionTemplate); err != nil {
			return "", nil, err
		}
	}
	act, err := a.runner.Router.Resolve(a.task, value.Str(name))
	return value.Str(name), act, err
}

// newTask returns what an action is given, but for its arguments and its machine.
func (a *attempt) newTask(k *keyword.Reader, policy Policy) *action.Task {
	run := a.runner
	return &action.Task{
		Pos: a.task.Pos, Title: a.job.assigned.Start.Title, Host: a.job.Host, Verbosity: run.Verbosity, Search: a.job.assigned.Search,
		Check: k.Flag(playbook.CheckMode, run.Check), Diff: k.Flag(playbook.Diff, run.Diff), NoLog: policy.NoLog,
		Vars: a.stack, Templar: a.templar, Files: run.Files, Config: run.Config, Inventory: &a.job.Draft,
		Warn: a.warnings.warn, Console: run.Console, Engine: a,
	}
}

// Defaults is part of [action.Engine].
func (a *attempt) Defaults(name string) (*value.Dict, error) {
	if a.task.Keywords[playbook.ModuleDefaults] == nil {
		return &value.Dict{}, nil
	}
	act, err := a.runner.Router.Resolve(a.task, name)
	if err != nil {
		return nil, err
	}
	layers, err := a.defaults(act)
	if err != nil {
		return nil, err
	}
	return a.evaluateArgs(layers, nil)
}

// Keywords is part of [action.Engine].
func (a *attempt) Keywords() *value.Dict {
	described := a.task.Written()
	for _, name := range []playbook.Keyword{
		playbook.AnyErrorsFatal, playbook.Become, playbook.BecomeExe, playbook.BecomeFlags, playbook.BecomeMethod, playbook.BecomeUser,
		playbook.Delay, playbook.DelegateFacts, playbook.DelegateTo, playbook.IgnoreErrors, playbook.IgnoreUnreachable, playbook.Notify,
		playbook.Poll, playbook.Port, playbook.RemoteUser, playbook.Retries, playbook.RunOnce, playbook.Throttle, playbook.Timeout,
	} {
		if v := a.keywords().Value(name); v != nil {
			described.Set(name.String(), v)
		} else {
			described.Delete(name.String())
		}
	}
	return described
}

// RunOther is part of [action.Engine].
func (a *attempt) RunOther(ctx context.Context, task action.Task, name string, args *value.Dict) (*wire.Result, error) {
	act, err := a.runner.Router.Resolve(a.task, name)
	if err != nil {
		return nil, err
	}
	if a.job.guess != nil && !act.Harmless {
		return nil, a.job.guess.giveUp()
	}
	defer a.discardAfter(act)
	layers, err := a.defaults(act)
	if err == nil {
		task.Args, err = a.evaluateArgs(append(layers, args), act.Unevaluated)
	}
	if err != nil {
		return nil, err
	}
	a.noteSecrets(act, task.Args)
	return act.Run(ctx, &task)
}
