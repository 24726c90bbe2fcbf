package job

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/wire"
)

// remote is the machine that an attempt runs on. It implements [action.Remote].
type remote struct {
	attempt *attempt
	// action is what the attempt runs, even where the task names it by a template.
	action             *action.Action
	check, diff, noLog bool
	env                []string
	// async and poll are in seconds.
	async, poll int

	// acted is true once any call has.
	acted atomic.Bool
	// target is worked out when it is first needed, so that a task which stays on the controller does not depend on it.
	once   sync.Once
	target *fleet.Target
	err    error
}

// newRemote evaluates the keywords that say how a task runs on its machine.
func (a *attempt) newRemote(k *keyword.Reader, act *action.Action, task *action.Task) (*remote, error) {
	to := &remote{attempt: a, action: act, check: task.Check, diff: task.Diff, noLog: task.NoLog}
	if act.Local {
		return to, k.Err
	}
	to.env = k.Environment(act.GathersFacts, a.warnings.warn)
	to.async, to.poll = k.Integer(playbook.Async, 0), k.Integer(playbook.Poll, config.PollInterval.In(a.runner.Config))
	if to.async > 0 && !act.Async && act.Native && !a.runner.sendsSlowly(to) {
		return nil, diag.Errorf(diag.Payload, task.Pos, "This action (%s) does not support async.", act.Name)
	}
	return to, k.Err
}

func (to *remote) resolve() (*fleet.Target, error) {
	to.once.Do(func() {
		if to.target, to.err = to.attempt.target(); to.err == nil {
			to.target.NoLog = to.noLog
		}
	})
	return to.target, to.err
}

// target evaluates how the attempt's machine is reached.
func (a *attempt) target() (*fleet.Target, error) {
	k := a.keywords()
	given := connection.Keywords{
		Connection: k.Text(playbook.Connection, ""), RemoteUser: k.Text(playbook.RemoteUser, ""), Port: k.Integer(playbook.Port, 0),
		Become: k.OptionalFlag(playbook.Become), BecomeUser: k.Text(playbook.BecomeUser, ""), BecomeMethod: k.Text(playbook.BecomeMethod, ""),
		BecomeFlags: k.Text(playbook.BecomeFlags, ""), BecomeExe: k.Text(playbook.BecomeExe, ""),
	}
	if k.Err != nil {
		return nil, k.Err
	}
	settings, err := a.runner.Resolver.Resolve(a.machine.name, a.declared, given)
	if err != nil {
		return nil, diag.Locate(err, diag.Variables, a.task.Pos)
	}
	if settings.KeyInAgent {
		for _, setting := range []config.Key[string]{config.SSHPrivateKey, config.SSHPrivateKeyPassphrase} {
			secret, _ := setting.For(a.runner.Config, a.declared) // resolving has read it
			a.runner.Files.Secrets.Add(secret)
		}
	}
	a.runner.Files.Secrets.Add(settings.Password)
	a.runner.Files.Secrets.Add(settings.Become.Password)
	to := &fleet.Target{Task: a.task, Host: a.job.Host, Machine: a.machine.name, Settings: settings}
	if a.runner.Zone != nil && settings.Connection != connection.Local {
		to.Settings.Zone, _ = a.runner.Zone(to) // its first call says what is wrong
	}
	return to, nil
}

// declared reads a variable of the machine, unless it only repeats a keyword or a flag.
func (a *attempt) declared(name string) (any, bool, error) {
	in := a.onMachine.Vars()
	if a.onMachine == a.templar && slices.Contains(connectionVarNames, name) {
		in = a.job.taskVars
	}
	if _, ok := in.Get(name); !ok {
		return nil, false, nil
	}
	v, found, err := a.onMachine.Apart().Var(name) // a password that only opens the connection is in no result
	return v, found && v != value.Omit, err
}

func (to *remote) Settings() (connection.Settings, error) {
	target, err := to.resolve()
	if err != nil {
		return connection.Settings{}, err
	}
	return target.Settings, nil
}

func (to *remote) Environment() []string { return to.env }

func (to *remote) Vars() *template.Templar { return to.attempt.onMachine }

func (to *remote) Call(ctx context.Context, call *wire.Call) (*wire.Result, error) {
	target, err := to.resolve()
	if err != nil {
		return nil, err
	}
	a, run := to.attempt, to.attempt.runner
	call.Check, call.Diff, call.Verbosity = call.Check || to.check, to.diff, run.Verbosity
	call.Env, call.DiffLimit = slices.Concat(to.env, call.Env), int64(config.MaxFileSizeForDiff.In(run.Config))
	if call.OpenFiles, err = config.PythonModuleRlimitNofile.For(run.Config, a.onMachine.Var); err != nil {
		return nil, err
	}
	call.TempDir = target.Settings.TempDir
	if err := to.addLog(call); err != nil {
		return nil, err
	}
	if target.Settings.Connection == connection.Local {
		call.Dir, call.Env = cmp.Or(call.Dir, a.job.assigned.Dir), append(plugin.Pairs(&a.job.exports), call.Env...)
	}
	live, done := to.liveOutput()
	defer done()
	if call.Live = live; run.Tracing {
		run.trace(a.job.Host, diag.Payload, "sending a call to %s with %d payloads", call.Module, len(call.Payloads))
	}
	result, err := to.send(ctx, target, call)
	if err != nil {
		return result, err
	}
	if result.Acted {
		to.acted.Store(true)
	}
	a.noteDiscovered(result.Values)
	if inject, _ := config.InjectInvocation.For(run.Config, a.onMachine.Var); inject {
		addInvocation(result.Values, run.Router.Native.Find(call.Module), call)
	}
	if run.Tracing {
		stage := diag.Execution
		if act := run.Router.Native.Find(call.Module); act != nil && act.GathersFacts {
			stage = diag.Facts
		}
		run.trace(a.job.Host, stage, "EXEC %s on %s", call.Module, target.Machine)
		run.trace(a.job.Host, diag.Result, "received %d values", result.Values.Len())
	}
	return result, nil
}

// send makes a call in the background, together with those of the loop's other items, or on its own.
func (to *remote) send(ctx context.Context, target *fleet.Target, call *wire.Call) (*wire.Result, error) {
	a := to.attempt
	if a.job.guess != nil {
		return to.ask(target, call)
	}
	if to.async > 0 {
		return to.inBackground(ctx, target, call)
	}
	// A local item could change a file that the next one reads here, and has no round trip to save.
	if a.queued != nil && a.queued.call == nil && target.Settings.Connection != connection.Local {
		return a.progress.pipeline.send(a.queued, target, call)
	}
	a.progress.pipeline.settle()
	return a.call(ctx, target, call)
}

// noteDiscovered makes a fact of the Python that was found on the host that gets the task's facts. The fact is for playbooks to read. It
// never chooses an interpreter, since a host could have set it.
func (a *attempt) noteDiscovered(values *value.Dict) {
	const fact = "discovered_interpreter_python"
	path, discovered := values.Delete(wire.DiscoveredKey)
	if !discovered || a.onMachine != a.templar && !a.keywords().Flag(playbook.DelegateFacts, false) {
		return
	}
	if _, known := a.machine.vars.Get(fact); !known {
		facts := values.Dict("ansible_facts").Clone()
		facts.Set(fact, path)
		values.Set("ansible_facts", facts)
	}
}

// addInvocation adds to a native module's values the arguments that it ran with, defaults too, and secrets masked.
func addInvocation(values *value.Dict, act *action.Action, call *wire.Call) {
	if act != nil && act.Schema != nil {
		args, _ := act.Schema().Validate(call.Args, param.Context{})
		args = args.Clone()
		for _, name := range args.Names() {
			if strings.HasPrefix(name, "_") && name != "_raw_params" { // the controller's own
				args.Delete(name)
			}
		}
		values.Set("invocation", value.DictOf("module_args", param.Mask(args, act.Schema().Secrets(call.Args))))
	}
}

func (to *remote) Raw(ctx context.Context, command string, stdin io.Reader) (connection.Output, error) {
	target, err := to.resolve()
	var input []byte
	if err == nil && stdin != nil {
		input, err = io.ReadAll(stdin)
	}
	if err != nil {
		return connection.Output{}, err
	}
	live, done := to.liveOutput()
	defer done()
	out, err := to.attempt.runner.Fleet.Raw(ctx, target, command, input, live)
	if !connection.NoHelper(err) {
		to.acted.Store(true)
	}
	return out, err
}

func (to *remote) Reset(ctx context.Context) {
	if target, err := to.resolve(); err == nil {
		to.attempt.runner.Fleet.Reset(ctx, target)
	}
}
