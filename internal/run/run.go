// Package run owns a run, from opening the project to closing the record. The command line and the service both fill in
// a [Request], and take it through the same four steps:
//
//	r := run.New(operator, request)
//	err := r.Open(ctx)     // passwords, variables, the inventory
//	err = r.Review()       // the playbooks, and what in them cannot run
//	err = r.Execute(ctx)   // the hosts
//	err = r.Close(ctx, err) // the result and the record, however far it came
//
// [Run.Do] takes all four.
package run

import (
	"context"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/review"
)

// Run is one request, on its way. Each exported field is nil until the step that fills it in.
type Run struct {
	// BeforeEngine, if set, is called as [Run.Open] is about to make the engine, and may change what that is given.
	BeforeEngine func(*engine.Options) error
	// Stdout, if set, makes the sink that takes the place of the callback which has standard output.
	Stdout func(console.Options) event.Sink
	// BeforeRecord, if set, may amend the result of a run that came to its end. Its error goes into the record.
	BeforeRecord func(result *runresult.RunResult, final *event.Stats) error

	// Open fills these in.
	Project *Project
	Engine  *engine.Engine
	Tally   *console.Tally
	// Review fills this in. An ad-hoc command has one, of one play.
	Playbooks []*playbook.Playbook
	// Close fills this in, for a run that was to be executed.
	Result *runresult.RunResult

	operator *Operator
	request  Request
	// recording is nil but for a run that is to be executed.
	recording *recording
	progress  *console.Progress
	// soFar is nil unless the console has muster's own lines.
	soFar       *console.SoFar
	gates       gates
	failedGates []string
	// firstPass is set in the second pass of --fail-on not-idempotent.
	firstPass *console.Tally
	// summary is nil until the engine has come to its end.
	summary *engine.Summary
	// onlyConflicts is true of an undo whose hosts failed in nothing else.
	onlyConflicts bool
	// closeAgent is nil unless the run has an ssh agent.
	closeAgent func()
}

// New returns a run that has done nothing yet. It must be closed.
func New(operator *Operator, request Request) *Run {
	cfg := operator.Config
	if len(request.Playbooks) > 0 {
		request.Tags = CommaSeparated(slices.Concat(config.TagsRun.In(cfg), request.Tags))
		request.SkipTags = CommaSeparated(slices.Concat(config.TagsSkip.In(cfg), request.SkipTags))
	}
	request.Diff = request.Diff || config.DiffAlways.In(cfg)
	request.ForceHandlers = request.ForceHandlers || config.ForceHandlers.In(cfg)
	r := &Run{operator: operator, request: request}
	if request.Adhoc != nil {
		r.request.settleAdhoc(cfg)
	}
	if request.Reviewed != nil {
		r.recording = newRecording(operator, &r.request) // even a run that cannot be opened is its review's one run
	}
	return r
}

// Do takes a run through all its steps, and then a second one if a gate needs that.
func (r *Run) Do(ctx context.Context) error {
	err := r.Open(ctx)
	if err == nil {
		err = r.Review()
	}
	if err == nil && r.request.List.Wanted() {
		err = r.list()
	} else if err == nil {
		err = r.Execute(ctx)
	}
	if err = r.Close(ctx, err); err != nil || r.summary == nil || !r.awaitsSecondPass() {
		return err
	}
	r.operator.Display.Banner("SECOND PASS")
	second := &Run{BeforeEngine: r.BeforeEngine, BeforeRecord: r.BeforeRecord, operator: r.operator, request: r.request, firstPass: r.Tally}
	second.request.FlushCache = false // it keeps the facts of the first
	return second.Do(ctx)
}

func (r *Run) awaitsSecondPass() bool { return r.gates.has(gateNotIdempotent) && r.firstPass == nil }

// Open fetches the passwords, reads the variables and the inventory, and makes the engine.
func (r *Run) Open(ctx context.Context) (err error) {
	request := &r.request
	if r.gates, err = newGates(request.FailOn, request.Check); err != nil {
		return err
	}
	if err := request.ClearResult(r.operator.Config); err != nil {
		return err
	}
	if r.recording == nil && (request.Purpose == ToExecute || request.Purpose == ToPlan) && request.contactsHosts() {
		r.recording = newRecording(r.operator, request)
	}
	options, err := r.engineOptions(ctx)
	if err != nil {
		return err
	}
	if options.Sink, err = r.callbacks(options); err != nil {
		return err
	}
	if request.Resumes != nil {
		if err := r.confineToUnfinished(options); err != nil {
			return err
		}
	}
	if request.undoable() {
		if err := r.keepForUndo(options); err != nil {
			return err
		}
	}
	if r.BeforeEngine != nil {
		if err := r.BeforeEngine(options); err != nil {
			return err
		}
	}
	if r.recording != nil {
		// It goes first, so that the launch is on the disk before anything is shown.
		options.Sink = event.Sinks{r.recording.follow(r.Project), options.Sink}
	}
	r.Engine = engine.New(*options)
	return nil
}

// Load reads the playbooks, and passes no judgement on them.
func (r *Run) Load() (err error) {
	r.Playbooks = make([]*playbook.Playbook, len(r.request.Playbooks))
	for i, path := range r.request.Playbooks {
		if r.Playbooks[i], err = r.Engine.Loader().Load(path); err != nil {
			return diag.Locate(err, diag.Playbook, diag.Pos{})
		}
	}
	return nil
}

// Review reads the playbooks, and refuses them if a task that is sure to run cannot. It contacts no host.
func (r *Run) Review() error {
	if err := r.review(); err != nil || r.operator.Cluster == nil || r.request.List.Wanted() {
		return err
	}
	return r.operator.Cluster.Review(r)
}

func (r *Run) review() error {
	if r.request.Adhoc != nil {
		return r.reviewAdhoc()
	}
	if r.request.Undoes != nil {
		return nil // what there is to review is on the hosts
	}
	if err := r.Load(); err != nil {
		return err
	}
	inv := r.Project.Vars.Inventory
	if r.inventoryOptional() && len(inv.Hosts()) == 0 && slices.ContainsFunc(r.Playbooks, needsInventory) &&
		config.LocalhostWarning.In(r.operator.Config) {
		r.operator.Warn(diag.Warning{Msg: "No inventory was given, so only localhost is available, which does not match 'all'.", Hint: "Name one with -i."})
	}
	if r.request.Resumes != nil {
		if err := r.reviewResumed(); err != nil {
			return err
		}
	}
	r.foresee()
	if r.request.undoable() && r.request.ConfirmWithin > 0 {
		if err := r.refuseReboots(); err != nil {
			return err
		}
	}
	if r.request.List.Wanted() {
		return review.Names(r.Engine, r.Playbooks)
	}
	return review.Preflight(r.Engine, r.Playbooks)
}

// inventoryOptional is true where nobody named an inventory, and only the playbooks can tell whether that matters.
func (r *Run) inventoryOptional() bool {
	return (r.request.Purpose == ToExecute || r.request.Purpose == ToPlan) && r.request.Adhoc == nil && r.request.Reviewed == nil &&
		!r.operator.exactOutput() && len(r.request.Inventories) == 0 && !config.Inventory.IsSet(r.operator.Config)
}

// needsInventory reports whether a playbook has a play for other hosts than the controller.
func needsInventory(pb *playbook.Playbook) bool {
	return slices.ContainsFunc(pb.Plays, func(play *playbook.Play) bool {
		return slices.ContainsFunc(play.Keywords[playbook.Hosts].Items(), func(hosts playbook.Setting) bool { return !inventory.IsLocalName(hosts.Text()) })
	})
}

// Execute runs the playbooks. Where hosts failed, the error is only an [exit.Code].
func (r *Run) Execute(ctx context.Context) error {
	if r.recording != nil {
		r.recording.tellCluster()
	}
	if r.request.Undoes != nil {
		return r.executeUndo(ctx)
	}
	summary, err := r.Engine.Run(ctx, r.Playbooks...)
	if err != nil {
		return err
	}
	if r.summary = &summary; r.request.Purpose == ToExecute && r.request.Adhoc == nil && r.request.Reviewed == nil {
		r.saveRetryFile()
	}
	switch code := r.hostsCode(); {
	case code != 0:
		return code
	case r.awaitsSecondPass():
	case r.firstPass != nil:
		r.failedGates, err = r.gates.judge(r.firstPass, r.Tally, r.Engine)
	default:
		r.failedGates, err = r.gates.judge(r.Tally, nil, r.Engine)
	}
	return err
}

// hostsCode returns the exit code of a run that came to its end.
func (r *Run) hostsCode() exit.Code {
	switch summary := r.summary; {
	case len(summary.Unreachable) > 0 || len(r.operator.lostHosts()) > 0:
		return exit.Unreachable
	case len(summary.Failed) > 0 && r.onlyConflicts:
		return exit.Conflict
	case len(summary.Failed) > 0:
		return exit.HostFailed
	case summary.Stopped:
		return exit.Stopped
	}
	return 0
}

// Close ends a run whose last step returned err. It writes down the result, stops what the run has started, and returns
// the error with which the command ends.
func (r *Run) Close(ctx context.Context, err error) error {
	if r.progress != nil {
		r.progress.Close()
	}
	if r.recording != nil {
		err = r.conclude(ctx, err)
	}
	if r.Project != nil {
		r.Project.Close()
	}
	if r.closeAgent != nil {
		r.closeAgent()
	}
	return err
}
