// Package engine runs playbooks: it takes hosts through plays, blocks, loops and handlers, gives each result its
// verdict and keeps the counts. It prints nothing. All that it has to say goes to an [event.Sink].
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire/launch"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Options are what a run is given.
type Options struct {
	Config *config.Config
	Files  *userfile.Loader
	// Vars has the inventory and the extra variables.
	Vars        *vars.Manager
	Actions     *action.Catalog
	Collections collection.Path
	// Foreign, if set, supplies what is not native.
	Foreign Foreign
	Sink    event.Sink

	Tags, SkipTags []string
	StartAt        string
	Step           bool
	Check, Diff    bool
	ForceHandlers  bool
	// Live asks for the output of commands as they print it.
	Live      bool
	Forks     int
	Verbosity int
	// TaskTimeout is in seconds; zero for none.
	TaskTimeout int
	Connection  connection.Flags

	// Ask reads a line of input, and is nil where a program runs muster. Interactive is whether an operator is there.
	Ask         func(ctx context.Context, prompt string, echo bool) (string, error)
	Interactive bool
}

// settings are those that the engine reads often.
type settings struct {
	strategy                                         string
	gathering                                        gathering
	anyErrorsFatal, noLog, needHandlers, injectFacts bool
}

// common is the part of a run that is fixed, or guards itself, and so may be used from any goroutine.
type common struct {
	Options
	settings  settings
	vars      *vars.Manager
	templates *template.Engine
	resolver  *connection.Resolver
	pool      *connection.Pool
	warn      diag.Warner
	tracing   bool
	emitting  sync.Mutex
	// exported is what [Foreign.Exported] was when the controller's helper last started afresh.
	exported atomic.Int64
}

// Engine is one run, of one playbook or several. What it adds to common belongs to the interpreter whose turn it is.
type Engine struct {
	*common
	loader *playbook.Loader
	// ids numbers plays and tasks.
	ids        map[any]int
	factsTasks map[*playbook.Play]*playbook.Task
	// staticScopes holds the variables of the plays that are being read.
	staticScopes map[*playbook.Play]*staticScope
	// seeking is true until the task that --start-at-task names has been reached.
	seeking bool
	// stepping is true while --step is still to ask.
	stepping            bool
	stats               map[string]taskresult.Counts
	custom              *value.Dict
	secretStats         bool
	failed, unreachable map[string]bool
}

// New prepares a run. It reads no playbook and contacts no host.
func New(options Options) *Engine {
	cfg := options.Config
	c := &common{
		Options: options, vars: options.Vars, templates: options.Vars.Templates,
		settings: settings{
			strategy: config.Strategy.In(cfg), gathering: gathering(config.Gathering.In(cfg)),
			anyErrorsFatal: config.AnyErrorsFatal.In(cfg), noLog: config.NoLog.In(cfg),
			needHandlers: config.ErrorOnMissingHandler.In(cfg), injectFacts: config.InjectFactsAsVars.In(cfg),
		},
		resolver: connection.NewResolver(cfg, options.Connection),
		tracing:  max(options.Verbosity, config.LogVerbosity.In(cfg)) >= 3,
	}
	e := &Engine{
		common: c, seeking: options.StartAt != "", stepping: options.Step,
		ids: map[any]int{}, factsTasks: map[*playbook.Play]*playbook.Task{}, staticScopes: map[*playbook.Play]*staticScope{},
		stats: map[string]taskresult.Counts{}, custom: &value.Dict{}, failed: map[string]bool{}, unreachable: map[string]bool{},
	}
	e.Forks = min(e.Forks, launch.Affordable()) // each may run a command here, as a lookup does
	if len(e.Tags) == 0 {
		e.Tags = []string{"all"}
	}
	e.vars.Run.Update(value.DictOf("ansible_run_tags", e.Tags, "ansible_skip_tags", e.SkipTags))
	e.warn = func(w diag.Warning) { e.emit(&event.Warning{Warning: w}) }
	e.loader = &playbook.Loader{
		Files: e.Files, RolesPath: config.RolesPath.In(cfg), Collections: e.Collections,
		Evaluate: e.evaluateStatic, Warn: e.warn,
	}
	if config.PrivateRoleVars.IsSet(cfg) {
		e.loader.PrivateRoleVars = new(config.PrivateRoleVars.In(cfg))
	}
	if e.Foreign != nil {
		e.loader.Entered = e.Foreign.AddDir
	}
	return e
}

// Loader returns the reader of playbooks that evaluates imports with this run's variables.
func (e *Engine) Loader() *playbook.Loader { return e.loader }

// Summary is how a run ended for its hosts.
type Summary struct {
	// Failed and Unreachable are the hosts that left the run and were not let back in, in alphabetical order.
	Failed, Unreachable []string
}

// Run runs playbooks in order, until one leaves a host failed or unreachable. An error ends the run where it stands,
// without its final stats. Cancelling the run after those changes nothing.
func (e *Engine) Run(ctx context.Context, playbooks ...*playbook.Playbook) (Summary, error) {
	if e.Foreign == nil {
		return e.run(ctx, playbooks)
	}
	ctx, cancel := e.Foreign.Guard(ctx)
	defer cancel()
	summary, err := e.run(ctx, playbooks)
	return summary, cmp.Or(e.Foreign.Err(), err)
}

func (e *Engine) run(ctx context.Context, playbooks []*playbook.Playbook) (Summary, error) {
	options := connection.Options{Dir: playbooks[0].Plays[0].Dir}
	if e.tracing {
		options.Trace = func(host, line string) { e.trace(host, diag.Connection, "%s", line) }
	}
	e.pool = connection.NewPool(options)
	defer e.pool.Close()
	for _, pb := range playbooks {
		if err := e.playbook(ctx, pb); err != nil {
			return Summary{}, errors.Join(err, ctx.Err())
		}
		if len(e.failed)+len(e.unreachable) > 0 {
			break
		}
	}
	if e.seeking {
		e.warn.Warnf(diag.Pos{}, "No matching task \"%s\" found. Note: --start-at-task can only follow static includes.", e.StartAt)
	}
	return Summary{slices.Sorted(maps.Keys(e.failed)), slices.Sorted(maps.Keys(e.unreachable))}, nil
}

func (e *Engine) playbook(ctx context.Context, pb *playbook.Playbook) error {
	e.trace("", diag.Config, "the settings come from %s", cmp.Or(e.Config.File, "the environment and the defaults"))
	e.trace("", diag.Inventory, "%d hosts come from %s", len(e.vars.Inventory.Hosts()), value.Repr(value.Of(e.vars.Inventory.Sources())))
	e.trace("", diag.Variables, "%d extra variables stand over all others", e.vars.Extra().Len())
	e.trace("", diag.Playbook, "%s has been read, with its roles and imports", pb.Path)
	e.emit(&event.PlaybookStart{Path: pb.Path, Plays: len(pb.Plays)})
	for _, play := range pb.Plays {
		goOn, err := e.play(ctx, play)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if !goOn {
			break
		}
	}
	e.emit(&event.Stats{Hosts: maps.Clone(e.stats), Custom: copied(e.custom).(*value.Dict), Secret: e.secretStats})
	return nil
}

func (c *common) emit(ev event.Event) {
	c.emitting.Lock()
	defer c.emitting.Unlock()
	c.Sink.Emit(ev)
}

func (c *common) trace(host string, stage diag.Stage, format string, args ...any) {
	if c.tracing {
		c.emit(&event.Trace{Host: host, Stage: stage, Msg: fmt.Sprintf(format, args...)})
	}
}

// id numbers a play or a task, from 1.
func (e *Engine) id(of any) int {
	if e.ids[of] == 0 {
		e.ids[of] = len(e.ids) + 1
	}
	return e.ids[of]
}

func (e *Engine) factsTask(play *playbook.Play) *playbook.Task {
	if e.factsTasks[play] == nil {
		e.factsTasks[play] = play.FactsTask()
	}
	return e.factsTasks[play]
}

// internalError describes a panic, which is always muster's own fault.
func internalError(p any) error {
	return (&diag.Error{Err: fmt.Errorf("internal error: %v", p)}).
		WithHint("This is a fault in muster. Please report it with this trace:\n" + string(debug.Stack()))
}
