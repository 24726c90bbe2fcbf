package engine

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/wire"
)

// remote is the machine that an attempt runs on. It implements [action.Remote].
type remote struct {
	*attempt
	// act is what the attempt runs, even where the task names it by a template.
	act *action.Action
	// conn works out the connection's settings when they are first needed, so that a task which stays on the controller
	// does not depend on them.
	conn               func() (*connection.Conn, error)
	check, diff, noLog bool
	env                []string
	// async and poll are in seconds.
	async, poll int
}

func (a *attempt) newRemote(h *handling) *remote {
	to := &remote{attempt: a}
	to.conn = sync.OnceValues(func() (*connection.Conn, error) { return to.connect(h) })
	return to
}

// destination evaluates the keywords that say how a task runs on its machine.
func (a *attempt) destination(k *keywords, h *handling, act *action.Action, task *action.Task) (*remote, error) {
	to := a.newRemote(h)
	to.act, to.check, to.diff, to.noLog = act, task.Check, task.Diff, task.NoLog
	if act.Local {
		return to, k.err
	}
	to.env = k.environment(act.Name == "gather_facts" || act.Name == "setup", a.warn)
	to.async, to.poll = k.integer(playbook.Async, 0), k.integer(playbook.Poll, config.PollInterval.In(a.Config))
	if to.async > 0 && !act.Async {
		return nil, diag.Errorf(diag.Payload, task.Pos, "This action (%s) does not support async.", act.Name)
	}
	return to, k.err
}

func (to *remote) connect(h *handling) (*connection.Conn, error) {
	k := to.keywords()
	given := connection.Keywords{
		Connection: k.text(playbook.Connection, ""), RemoteUser: k.text(playbook.RemoteUser, ""), Port: k.integer(playbook.Port, 0),
		Become: k.optionalFlag(playbook.Become), BecomeUser: k.text(playbook.BecomeUser, ""), BecomeMethod: k.text(playbook.BecomeMethod, ""),
		BecomeFlags: k.text(playbook.BecomeFlags, ""), BecomeExe: k.text(playbook.BecomeExe, ""),
	}
	if k.err != nil {
		return nil, k.err
	}
	settings, err := to.resolver.Resolve(to.where.name, to.declared, given)
	if err != nil {
		return nil, diag.Locate(err, diag.Variables, to.task.Pos)
	}
	to.Files.Secrets.Add(settings.Password)
	to.Files.Secrets.Add(settings.Become.Password)
	h.connection = settings.Connection
	return to.pool.Conn(settings), nil
}

// declared reads a variable of the machine, unless it only mirrors a keyword or a flag.
func (to *remote) declared(name string) (any, bool, error) {
	if _, ok := to.there.Vars().Get(name); !ok {
		return nil, false, nil
	}
	if _, ok := to.own.Get(name); !ok && to.there == to.templar && slices.Contains(mirroredNames, name) {
		return nil, false, nil
	}
	v, found, err := to.there.Apart().Var(name) // a password that only opens the connection is in no result
	return v, found && v != value.Omit, err
}

func (to *remote) Settings() (connection.Settings, error) {
	conn, err := to.conn()
	if err != nil {
		return connection.Settings{}, err
	}
	return conn.Settings(), nil
}

func (to *remote) Environment() []string { return to.env }

func (to *remote) Vars() *template.Templar { return to.there }

func (to *remote) Call(ctx context.Context, call *wire.Call) (*wire.Result, error) {
	conn, err := to.conn()
	if err != nil {
		return nil, err
	}
	call.Check, call.Diff, call.Verbosity = call.Check || to.check, to.diff, to.Verbosity
	call.Env = slices.Concat(to.env, call.Env)
	local := conn.Settings().Connection == connection.Local
	if local {
		call.Dir, call.Env = cmp.Or(call.Dir, to.dir), append(plugin.Pairs(&to.exports), call.Env...)
	}
	live, done := to.liveOutput()
	defer done()
	call.Live = live
	to.trace(to.host, diag.Payload, "sending a call to %s with %d payloads", call.Module, len(call.Payloads))
	var result *wire.Result
	switch {
	case to.async > 0:
		result, err = to.inBackground(ctx, conn, call)
	case to.flight != nil && to.flight.call == nil && !local:
		result, err = to.progress.pipeline.send(to.flight, conn, call)
	default:
		// A local item could change a file that the next one reads here, and has no round trip to save.
		to.progress.pipeline.settle()
		result, err = conn.Call(ctx, call)
	}
	if inject, _ := config.InjectInvocation.For(to.Config, to.there.Var); inject && err == nil {
		to.addInvocation(result.Values, call)
	}
	if err == nil && to.tracing {
		stage := diag.Execution
		if call.Module == "setup" {
			stage = diag.Facts
		}
		to.trace(to.host, stage, "EXEC %s on %s", call.Module, to.where.name)
		to.trace(to.host, diag.Result, "received %d values", result.Values.Len())
	}
	return result, err
}

// addInvocation adds to a native module's values the arguments that it ran with, defaults too, and secrets masked.
func (to *remote) addInvocation(values *value.Dict, call *wire.Call) {
	if act := to.Actions.Find(call.Module); act != nil && act.Schema != nil {
		args, _ := act.Schema().Validate(call.Args, param.Context{})
		values.Set("invocation", value.DictOf("module_args", param.Mask(args.Clone(), act.Schema().Secrets(call.Args))))
	}
}

func (to *remote) Raw(ctx context.Context, command string, stdin io.Reader) (connection.Output, error) {
	conn, err := to.conn()
	var input []byte
	if err == nil && stdin != nil {
		input, err = io.ReadAll(stdin)
	}
	if err != nil {
		return connection.Output{}, err
	}
	live, done := to.liveOutput()
	defer done()
	return conn.Raw(ctx, command, input, live)
}

func (to *remote) Reset() {
	if conn, err := to.conn(); err == nil {
		conn.Reset(to.ctx)
	}
}
