// Package action is the controller's half of a task. Most modules need none: their arguments go straight to the host.
// An action reads files or variables first, calls modules itself, or never leaves the controller.
package action

import (
	"context"
	"io"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/wire"
)

// Action is what a task's module name stands for.
type Action struct {
	// Name is the short name of something native, and the qualified name of anything else.
	Name string
	// DefaultsOf, if set, is the action plugin that a collection redirects the name to, and whose module_defaults it shares.
	DefaultsOf string
	// Run does the work. An error becomes a failed result, or an unreachable one if it came from the connection; a
	// [diag.Error] gives its stage and place.
	Run Func
	// Schema returns the parameters, so that a wrong name is found before the run. It is nil where any name will do, or
	// where they are not known. Left nil in the table, it and the two fields below come from the module of this name.
	Schema  func() *param.Schema
	Summary string
	// FreeForm is true of an action that takes text which is not key=value.
	FreeForm bool
	// Unevaluated names the arguments that Run gets as they were written.
	Unevaluated []string
	// Local is true of an action that never contacts the host.
	Local bool
	// Once is true of an action that runs only for the first of the hosts.
	Once bool
	// OneCall is true where Run calls at most one module and changes nothing on the controller, so that the calls of a
	// loop's items can travel together.
	OneCall bool
	// Harmless is true where Run has no effect but its calls and its [Effects], so that it may be tried before its turn.
	// Guards is true of one that is there to keep a host from the tasks after it.
	Harmless, Guards bool
	// Async is true where the keyword async may be used.
	Async bool
	// Native is true of an action that muster itself has.
	Native bool
	// OnlyReads, SetsFacts and RunsCommand are as in a module's Spec, from which they come if there is one.
	OnlyReads, SetsFacts, RunsCommand bool
	// GathersFacts is true of an action that finds the facts which the keyword environment may be waiting for.
	GathersFacts bool
	// ChangesInventory is true of an action whose result depends on what it did for the hosts before.
	ChangesInventory bool
	// SkipsUnjudged is true where check mode skips the task before until and failed_when can have a say.
	SkipsUnjudged bool
	// Unforeseen says why a plan cannot follow the action, if it cannot. Waits is true of one that only waits or checks,
	// and so leaves the later steps as certain as they were.
	Unforeseen string
	Waits      bool
	// MayOnlyRead is true of an action of which, as of a command, only its author knows whether it changes anything.
	MayOnlyRead bool
	// NeedsNoHelper is true of an action that may do its work on a host without one.
	NeedsNoHelper bool
	// SetsVars is true of an action whose arguments are variables to set.
	SetsVars bool
	// WritesHere is true of an action that may write the controller's files.
	WritesHere bool
	// Asserts names the argument that holds conditions for Run to check, if there is one.
	Asserts string
}

// Func carries a task out.
type Func func(context.Context, *Task) (*wire.Result, error)

// Task is one run of an action: for one host, and one item of its loop.
type Task struct {
	// Args are evaluated, with module_defaults filled in. Run may change this dict, but nothing inside it.
	Args *value.Dict
	Pos  diag.Pos
	// Title is the task's name on the console, and Host its inventory_hostname.
	Title, Host string
	Check, Diff bool
	NoLog       bool
	Verbosity   int
	// Search lists the folders in which relative files are looked for.
	Search []string
	// Vars are the task's variables, unevaluated. Templar evaluates against them.
	Vars      value.View
	Templar   *template.Templar
	Files     *userfile.Loader
	Config    *config.Config
	Inventory *inventory.Draft
	Warn      diag.Warner
	Remote    Remote
	Console   Console
	Engine    Engine
	// Effects is where Run leaves what it wants done to the state of the run. No result from a host can set it.
	Effects Effects
}

// Engine is what an action can ask of the engine that runs it.
type Engine interface {
	// Keywords returns the task's keywords by name, for a plugin: evaluated, but for the conditions and the loop.
	Keywords() *value.Dict
	// Defaults evaluates the module_defaults of another action.
	Defaults(name string) (*value.Dict, error)
	// RunOther runs another action in the place of the task's own, with its own module_defaults under args.
	RunOther(ctx context.Context, t Task, name string, args *value.Dict) (*wire.Result, error)
	// Together calls do for each number below n, and waits for all. The calls take turns, except while one waits for its
	// module, so they need no locks of their own.
	Together(n int, do func(i int))
}

// Other is [Engine.RunOther] for this task.
func (t *Task) Other(ctx context.Context, name string, args *value.Dict) (*wire.Result, error) {
	return t.Engine.RunOther(ctx, *t, name, args)
}

// Remote is the machine that the task runs on, reached as the task's keywords and variables say. It connects when it
// is first used.
type Remote interface {
	// Call runs a module. It fills in the call's Check, Diff, Verbosity, Env and Dir from the task.
	Call(context.Context, *wire.Call) (*wire.Result, error)
	// Raw runs a command line in the host's shell, under become, without the helper. Stdin may be nil.
	Raw(ctx context.Context, command string, stdin io.Reader) (connection.Output, error)
	// Environment returns the task's environment as NAME=value pairs.
	Environment() []string
	// Vars evaluates against that machine's variables, which under delegate_to are not the task's.
	Vars() *template.Templar
	// Settings says how the machine is reached. It holds passwords.
	Settings() (connection.Settings, error)
	// Reset closes the connection, so that the next use logs in again.
	Reset(context.Context)
}

// Console is the operator, if there is one.
type Console interface {
	// Say shows a line.
	Say(text string)
	// Ask shows a prompt and reads a line. It returns [ErrNoTerminal] where nobody could answer.
	Ask(ctx context.Context, prompt string, echo bool) (string, error)
	// Wait lets some time pass, unless the operator cuts it short. Begun is told whether they can.
	Wait(ctx context.Context, d time.Duration, begun func(interruptible bool)) error
}

// Effects are changes to the state of the run, which the engine applies when the task succeeds.
type Effects struct {
	// SetVars are variables from set_fact, and IncludeVars those from include_vars, which stay unevaluated.
	SetVars, IncludeVars *value.Dict
	// OwnVars are like SetVars, but stay with the task's host under delegate_facts.
	OwnVars *value.Dict
	// Facts, if set, are stored in place of the result's ansible_facts.
	Facts *value.Dict
	// CacheVars also stores SetVars as facts.
	CacheVars bool
	// Gathered says that the host's facts are complete.
	Gathered bool
	Stats    *Stats
	// Expand shows the result at any verbosity, and Hide treats it as under no_log.
	Expand, Hide bool
}

// Stats are figures for the end of the run.
type Stats struct {
	Data               *value.Dict
	PerHost, Aggregate bool
}

// ErrNoTerminal says that there is nobody to ask.
var ErrNoTerminal = diag.Errorf(diag.Config, diag.Pos{}, "standard input is not a terminal")
