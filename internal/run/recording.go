package run

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/secret/mask"
)

// storeTimeout is how long a plain run waits for a store that another process has locked.
const storeTimeout = 2 * time.Second

// recording follows a run for its record and its result. A store that fails costs a plain run one warning.
type recording struct {
	start   record.Start
	secrets *mask.Secrets

	// store is nil where the record is off.
	store    func() (*record.Store, error)
	run      *record.Run
	recorder *record.Recorder
	// err is the first failure of the store.
	err error

	// isTarget holds the inventory's hosts before any play added to them. It is nil where a review fixed the targets.
	isTarget map[string]bool
	playID   int
	final    *event.Stats
}

func newRecording(cfg *config.Config, request *Request) *recording {
	c := &recording{start: record.Start{Request: request.recorded(cfg)}, secrets: &mask.Secrets{}}
	options := record.OptionsFrom(cfg)
	switch reviewed := request.Reviewed; {
	case reviewed != nil:
		c.start.Review, c.start.Targets = reviewed.ID, reviewed.Targets
	case config.Record.In(cfg):
		options.Timeout = storeTimeout
	default:
		return c
	}
	c.store = sync.OnceValues(func() (*record.Store, error) { return record.Open(options) })
	go func() { _, _ = c.store() }() // while the project loads
	return c
}

// recorded describes the request for the record.
func (r *Request) recorded(cfg *config.Config) record.Request {
	kept := record.Request{
		Command: "playbook", Playbooks: r.Playbooks, Inventories: r.sources(cfg), Limit: r.Limit, Tags: r.Tags, SkipTags: r.SkipTags, Check: r.Check,
	}
	if r.Adhoc != nil {
		kept.Command, kept.Module, kept.Pattern = "adhoc", r.Adhoc.Module, r.Adhoc.Pattern
	} else if r.Reviewed != nil {
		kept.Command, kept.Limit = "service", r.Reviewed.Limit
	}
	kept.Dir, _ = os.Getwd() // the settings could not have been read without it
	return kept
}

// Store returns the store of a run that executes a review.
func (r *Run) Store() (*record.Store, error) { return r.recording.store() }

// Begin records the run of a review, and returns its id. With launch, the record says that hosts may have been
// contacted. If the review has a run already, the error is [record.ErrExecuted]. After any error, nothing may be
// executed, and closing the run records nothing.
func (r *Run) Begin(launch bool) (id string, err error) {
	c := r.recording
	c.start.Launch = launch
	if c.begin(); c.err != nil {
		return "", c.err
	}
	return c.run.ID, nil
}

// follow returns the sink that a run of the project must have.
func (c *recording) follow(project *Project) event.Sink {
	if c.secrets = &project.Vars.Files.Secrets; c.start.Review == "" {
		c.isTarget = map[string]bool{}
		for _, host := range project.Vars.Inventory.Hosts() {
			c.isTarget[host.Name] = false
		}
	}
	return c
}

// foresee makes targets of the hosts that the plays name, so that those of a play which is never reached are accounted
// for too. A pattern with a template has to wait for its play, since evaluating it early could have effects.
func (c *recording) foresee(inv *inventory.Inventory, playbooks []*playbook.Playbook) {
	if c.isTarget == nil {
		return
	}
	for _, pb := range playbooks {
		for _, play := range pb.Plays {
			if hosts := play.Keywords[playbook.Hosts]; hosts != nil && !value.HasMarkup(hosts.Text()) {
				c.addTargets(inv.Foresee(value.Strings(hosts.Value)))
			}
		}
	}
}

// addTargets passes over the hosts that a play has added to the inventory, and reports whether any target is new.
func (c *recording) addTargets(hosts []string) bool {
	before := len(c.start.Targets)
	for _, host := range hosts {
		if isTarget, stood := c.isTarget[host]; !isTarget && (stood || c.isTarget != nil && inventory.IsLocalName(host)) {
			c.isTarget[host], c.start.Targets = true, append(c.start.Targets, host)
		}
	}
	return len(c.start.Targets) > before
}

// Emit implements [event.Sink].
func (c *recording) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.Stats:
		c.final = e
	case *event.PlayStart:
		if e.ID == c.playID {
			break
		}
		c.playID = e.ID
		// The engine waits here, so no host is contacted before the record says that it may have been.
		if more := c.addTargets(e.Selected); !c.start.Launch {
			c.start.Launch = true
			c.begin()
		} else if more && c.run != nil && c.err == nil {
			c.err = c.run.Retarget(c.start.Targets)
		}
	}
	if c.recorder != nil {
		c.recorder.Emit(e)
	}
}

// ReadsValues implements [event.ValueReader].
func (c *recording) ReadsValues() bool { return c.recorder != nil && c.recorder.ReadsValues() }

func (c *recording) begin() {
	if c.store == nil {
		return
	}
	store, err := c.store()
	if err == nil {
		c.run, err = store.Begin(c.start)
	}
	if c.err = err; err == nil {
		c.recorder = c.run.Record(c.secrets)
	}
}

// conclude records the end of a run whose last step returned err, and returns the error with which the command ends.
func (r *Run) conclude(ctx context.Context, err error) error {
	c := r.recording
	defer c.closeStore()
	if r.request.Reviewed != nil && c.run == nil {
		return err // the review's run is another's, or was refused
	}
	var result runresult.RunResult
	var notes record.Notes
	if r.summary != nil {
		result, notes = r.finished()
	} else {
		result, notes, err = r.cutShort(ctx, err)
	}
	r.Result, notes.Error = &result, c.secrets.Masker(true).Text(notes.Error)
	if c.finish(result, notes); c.err != nil {
		r.operator.Warn(diag.Warning{
			Msg:  "This run was not recorded in full: " + c.err.Error() + ".",
			Hint: "MUSTER_RECORD_PATH names another file, and MUSTER_RECORD=0 turns the record off.",
		})
	}
	if failure := writeResult(r.request.ResultPath, result); failure != nil {
		r.operator.Display.Error(failure)
		return cmp.Or(err, error(exit.Failure))
	}
	return err
}

// finished returns the result of a run that came to its end.
func (r *Run) finished() (result runresult.RunResult, notes record.Notes) {
	c, code := r.recording, hostsCode(*r.summary)
	if r.request.Reviewed != nil && code == 0 {
		code = r.operator.Finish(nil) // a program learns of lost output in no other way
	}
	result = runresult.Finished(slices.Clip(c.start.Targets), c.final.Hosts, int(code))
	if r.BeforeRecord != nil {
		notes.Error = diag.Describe(r.BeforeRecord(&result, c.final))
	}
	return result, notes
}

// cutShort returns the result of a run that was cancelled, or that an error ended. It shows that error.
func (r *Run) cutShort(ctx context.Context, err error) (_ runresult.RunResult, notes record.Notes, _ error) {
	c, status := r.recording, runresult.StatusCancelled
	var code *int
	if ctx.Err() == nil && !errors.Is(err, context.Canceled) {
		shown := r.operator.Report(err)
		status, code, notes.Error, err = runresult.StatusFailed, new(int(shown)), diag.Describe(err), shown
	} else if r.request.Reviewed == nil {
		code = new(int(exit.Interrupted))
	}
	if c.start.Launch {
		return runresult.Interrupted(slices.Clip(c.start.Targets), status, code), notes, err
	}
	return runresult.NotLaunched(slices.Clip(c.start.Targets), status), notes, err
}

func (c *recording) finish(result runresult.RunResult, notes record.Notes) {
	if c.run == nil && c.err == nil {
		c.begin()
	}
	if c.run != nil {
		err := c.recorder.Close()
		notes.Partial = err != nil
		c.err = cmp.Or(c.err, err, c.run.Finish(result, notes))
		c.run.Close()
	}
}

func (c *recording) closeStore() {
	if c.store == nil {
		return
	}
	if store, err := c.store(); err == nil {
		store.Close()
	}
}
