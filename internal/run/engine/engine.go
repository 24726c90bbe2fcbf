// Package engine runs playbooks: it takes hosts through plays, blocks, includes and handlers, gives each task on each host
// to package job, and applies the result. It prints nothing. All that it has to say goes to an [event.Sink].
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/ahead"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/run/slowway"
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
	// Slow, if set, lets hosts go without a helper.
	Slow *slowway.Hosts
	// Sink may also be a [job.Interceptor].
	Sink event.Sink
	// Guide is set for a run that makes a plan, or applies one.
	Guide job.Guide
	// Lane, if set, gives equal values for the hosts that share a limit of Forks. Otherwise all do.
	Lane func(host string) any
	// Zone, if set, names the network in which a target's address is meant.
	Zone func(*fleet.Target) (string, error)
	// Custody is set for a run that may outlive its engine.
	Custody Custody
	// OpenFleet gives the hosts, once the run starts. The default is [fleet.Open].
	OpenFleet func(connection.Options) fleet.Fleet

	// Ahead, if set, is under whatever OpenFleet returns. Wide lets it prepare the hosts that are waiting for a fork.
	Ahead *ahead.Reads
	Wide  bool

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

	// Owed holds, by host, the handlers that an earlier run left to this one.
	Owed map[string][]runresult.Owed
	// StopWanted, if set, is asked between batches whether the run is to end there.
	StopWanted func() bool
	// Epilogue, if set, is called once the plays have ended, however that was, and before the last recap. It may call
	// [Engine.OwnTask].
	Epilogue func(ctx context.Context, soFar Summary, err error)

	// Ask reads a line of input, and is nil where a program runs muster. Interactive is whether an operator is there.
	Ask         func(ctx context.Context, prompt string, echo bool) (string, error)
	Interactive bool
	// Keyboard, unless it is nil, lets the operator interrupt a pause.
	Keyboard Keyboard
}

// Foreign supplies what comes from collections, roles and plugin folders.
type Foreign interface {
	action.Foreign
	connection.Plugins
	// AddDir adds the plugins in the folder of a playbook or a role.
	AddDir(dir string)
	// PeekDir adds those that a task can name, for the review of a role that has not been included yet.
	PeekDir(dir string)
	// NextTask says that a task is about to ask for its variables.
	NextTask()
	// Exported counts the changes that plugins have made to the environment.
	Exported() int64
	// Err returns why a plugin has stopped the run, or nil. Guard returns a context that ends when one does.
	Err() error
	Guard(context.Context) (context.Context, context.CancelFunc)
}

// settings are those that the engine reads often.
type settings struct {
	strategy                                     string
	gathering                                    gathering
	anyErrorsFatal, noLog, needHandlers, tracing bool
}

// Engine is one run, of one playbook or several.
type Engine struct {
	Options
	settings  settings
	templates *template.Engine
	router    action.Router
	loader    *playbook.Loader
	// jobs and unseenJobs are nil until the run starts.
	jobs, unseenJobs *job.Runner
	warn             diag.Warner
	emitting         sync.Mutex
	// resolver is made when it is first asked for.
	resolver     *connection.Resolver
	resolverMade sync.Once

	// The rest belongs to the interpreter whose turn it is.

	// ids numbers plays and tasks.
	ids        map[any]int
	factsTasks map[*playbook.Play]*playbook.Task
	playKeys   map[*playbook.Play]string
	// encrypted remembers which files are vaults.
	encrypted map[string]bool
	// stopped is true once the run has ended between two batches, as it was told to.
	stopped bool
	// staticScopes holds the variables of the plays that are being read.
	staticScopes map[*playbook.Play]*staticScope
	// metTags are those of the tasks that have been reviewed or reached.
	metTags map[string]bool
	// seeking is true until the task that --start-at-task names has been reached.
	seeking bool
	// stepping is true while --step is still to ask.
	stepping bool
	counts   map[string]taskresult.Counts
	custom   customStats
	// failed and unreachable are the hosts that are out of the run.
	failed, unreachable map[string]bool
}

// New prepares a run. It reads no playbook and contacts no host.
func New(options Options) *Engine {
	cfg := options.Config
	e := &Engine{
		Options: options, templates: options.Vars.Templates, router: action.Router{Native: options.Actions, Foreign: options.Foreign},
		settings: settings{
			strategy: config.Strategy.In(cfg), gathering: gathering(config.Gathering.In(cfg)),
			anyErrorsFatal: config.AnyErrorsFatal.In(cfg), noLog: config.NoLog.In(cfg), needHandlers: config.ErrorOnMissingHandler.In(cfg),
			tracing: max(options.Verbosity, config.LogVerbosity.In(cfg)) >= 3 || config.Debug.In(cfg),
		},
		seeking: options.StartAt != "", stepping: options.Step, metTags: map[string]bool{},
		ids: map[any]int{}, factsTasks: map[*playbook.Play]*playbook.Task{}, staticScopes: map[*playbook.Play]*staticScope{},
		encrypted: map[string]bool{}, counts: map[string]taskresult.Counts{}, failed: map[string]bool{}, unreachable: map[string]bool{},
	}
	if e.OpenFleet == nil {
		e.OpenFleet = fleet.Open
	}
	if ask := e.Ask; ask != nil {
		e.Ask = func(ctx context.Context, prompt string, echo bool) (string, error) {
			defer e.Ahead.Discard() // the operator may be asked in order to change something
			return ask(ctx, prompt, echo)
		}
	}
	e.Forks = min(e.Forks, launch.Affordable()) // each may run a command here, as a lookup does
	if len(e.Tags) == 0 {
		e.Tags = []string{"all"}
	}
	e.Vars.Run.Update(value.DictOf("ansible_run_tags", e.Tags, "ansible_skip_tags", e.SkipTags))
	e.warn = func(w diag.Warning) { e.emit(&event.Warning{Warning: w}) }
	e.loader = &playbook.Loader{
		Files: e.Files, RolesPath: config.RolesPath.In(cfg), Collections: e.Collections,
		Evaluate: e.evaluateStatic, Lenient: !config.InvalidTaskAttributeFailed.In(cfg), Warn: e.warn,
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

// Resolver returns what works out how the run's hosts are reached.
func (e *Engine) Resolver() *connection.Resolver {
	e.resolverMade.Do(func() {
		e.resolver = connection.NewResolver(e.Config, e.Connection)
		e.resolver.Plugins = e.Foreign
	})
	return e.resolver
}

// Summary is how a run ended for its hosts.
type Summary struct {
	// Failed and Unreachable are the hosts that left the run and were not let back in, in alphabetical order.
	Failed, Unreachable []string
	// Stopped is true where [Options.StopWanted] ended it.
	Stopped bool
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

func (e *Engine) openFleet(dir string) fleet.Fleet {
	options := connection.Options{Dir: dir}
	if e.settings.tracing {
		options.Trace = func(host, line string) { e.trace(host, diag.Connection, "%s", line) }
	}
	return e.OpenFleet(options)
}

func (e *Engine) run(ctx context.Context, playbooks []*playbook.Playbook) (Summary, error) {
	hosts := e.openFleet(playbooks[0].Plays[0].Dir)
	defer hosts.Close()
	e.jobs, e.playKeys = e.newRunner(hosts), e.PlayKeys(playbooks)
	e.unseenJobs = e.jobs.Unseen()
	for i, pb := range playbooks {
		if i > 0 && e.stops() {
			break
		}
		if err := e.playbook(ctx, pb); err != nil {
			e.epilogue(ctx, err)
			return Summary{}, errors.Join(err, ctx.Err())
		}
		anyLost := len(e.failed)+len(e.unreachable) > 0
		if anyLost || e.stopped || i == len(playbooks)-1 {
			e.epilogue(ctx, nil)
		}
		if e.recap(); anyLost {
			break
		}
	}
	if e.epilogue(ctx, nil) { // it was stopped between two playbooks
		e.recap()
	}
	if e.seeking && !e.stopped {
		e.warn.Warnf(diag.Pos{}, "No matching task \"%s\" found. Note: --start-at-task can only follow static includes.", e.StartAt)
	}
	return e.summary(), nil
}

func (e *Engine) newRunner(hosts fleet.Fleet) *job.Runner {
	r := &job.Runner{
		Config: e.Config, Files: e.Files, Templates: e.templates, Vars: e.Vars, Router: e.router, Resolver: e.Resolver(), Fleet: hosts, Slow: e.Slow,
		Zone: e.Zone, Guide: e.Guide, Ahead: e.Ahead, Console: console{e}, Emit: e.emit, ValuesAreRead: func() bool { return event.ReadsValues(e.Sink) },
		Connection: e.Connection, Check: e.Check, Diff: e.Diff, NoLog: e.settings.noLog, Live: e.Live, Tracing: e.settings.tracing,
		InjectFacts: config.InjectFactsAsVars.In(e.Config), Verbosity: e.Verbosity, Timeout: e.TaskTimeout,
	}
	if r.Interceptor, _ = e.Sink.(job.Interceptor); e.Foreign != nil {
		r.Exported = e.Foreign.Exported
	}
	return r
}

func (e *Engine) playbook(ctx context.Context, pb *playbook.Playbook) error {
	e.trace("", diag.Config, "the settings come from %s", cmp.Or(e.Config.File, "the environment and the defaults"))
	e.trace("", diag.Inventory, "%d hosts come from %s", len(e.Vars.Inventory.Hosts()), value.Repr(value.Of(e.Vars.Inventory.Sources())))
	e.trace("", diag.Variables, "%d extra variables stand over all others", e.Vars.Extra().Len())
	e.trace("", diag.Playbook, "%s has been read, with its roles and imports", pb.Path)
	e.emit(&event.PlaybookStart{Path: pb.Path, Plays: len(pb.Plays)})
	for i, play := range pb.Plays {
		if i > 0 && e.stops() {
			break
		}
		goOn, err := e.play(ctx, play)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		if !goOn {
			break
		}
	}
	return nil
}

// stops reports whether the run is to end before its next batch.
func (e *Engine) stops() bool {
	e.stopped = e.stopped || e.StopWanted != nil && e.StopWanted()
	return e.stopped
}

func (e *Engine) emit(ev event.Event) {
	e.emitting.Lock()
	defer e.emitting.Unlock()
	e.Sink.Emit(ev)
}

func (e *Engine) trace(host string, stage diag.Stage, format string, args ...any) {
	if e.settings.tracing {
		e.emit(&event.Trace{Host: host, Stage: stage, Msg: fmt.Sprintf(format, args...)})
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
