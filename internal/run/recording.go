package run

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/secret/mask"
)

// storeTimeout is how long a plain run waits for a store that another process has locked.
const storeTimeout = 2 * time.Second

// recording follows a run for its record and its result. A store that fails costs a plain run one warning.
type recording struct {
	start   record.Start
	secrets *mask.Secrets
	cluster Cluster

	// files are nil until the project is open.
	files     *userfile.Stamps
	tracker   unfinished.Tracker
	variables givenVariables
	// arguments are an ad-hoc command's, and options the flags, both before they are masked.
	arguments string
	options   keptOptions
	// commit has one value, once git has answered.
	commit <-chan commit
	// concealed is how much was known to be secret when the request was last written.
	concealed int

	// passwords are the store's own, which a task could find in the environment.
	passwords []string
	// store is nil where the record is off.
	store    func() (*record.Store, error)
	run      *record.Run
	recorder *record.Recorder
	// err is the first failure of the store.
	err error

	// inInventory has the inventory's hosts before any play added to them, and isTarget those that a play has selected.
	inInventory, isTarget map[string]bool
	// unreached has the patterns of the plays that have not started, by their keys.
	unreached map[string][]string
	playID    int
	// launched is true from the first task. The events before it wait in early.
	launched bool
	early    []event.Event
	final    *event.Stats
}

func newRecording(o *Operator, request *Request) *recording {
	c := &recording{start: record.Start{ID: record.NewID()}, secrets: &mask.Secrets{}, unreached: map[string][]string{}}
	if c.describe(o, request); o.Cluster != nil {
		c.cluster = o.Cluster
		c.cluster.Describe(&c.start)
		c.cluster.Follow(&c.tracker)
	}
	if request.Resumes != nil {
		c.inherit(request.Resumes.Result.Unfinished)
	}
	options := record.OptionsFrom(o.Config)
	c.passwords, options.Root = options.Passwords(), strings.TrimSuffix(c.here("/"), "/")
	switch reviewed := request.Reviewed; {
	case request.Purpose == ToPlan: // it is followed only for what its request may keep
		return c
	case reviewed != nil:
		c.start.Review, c.start.Targets = reviewed.ID, reviewed.Targets
	case config.Record.In(o.Config):
		options.Timeout = storeTimeout
	default:
		return c
	}
	c.store = sync.OnceValues(func() (*record.Store, error) { return record.Open(options) })
	go func() { _, _ = c.store() }() // while the project loads
	if len(request.Playbooks) > 0 && o.Cluster == nil {
		c.commit = askGit(filepath.Dir(request.Playbooks[0]))
	}
	return c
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
	c.files, c.secrets = &project.Vars.Files.Used, &project.Vars.Files.Secrets
	c.inInventory, c.isTarget = map[string]bool{}, map[string]bool{}
	for _, host := range project.Vars.Inventory.Hosts() {
		c.inInventory[host.Name] = true
	}
	c.variables.addCredentials(c.secrets)
	addAssigned(c.arguments, c.secrets)
	for _, password := range c.passwords {
		c.secrets.AddDerived(password)
	}
	return c
}

// Emit implements [event.Sink]. The engine waits for it, so no host is contacted before the record says that it may have been.
func (c *recording) Emit(e event.Event) {
	c.tracker.Emit(e)
	c.variables.Emit(e)
	switch e := e.(type) {
	case *event.Stats:
		c.final = e
	case *event.PlayStart:
		if e.ID != c.playID && c.addTargets(e.Selected) {
			if c.tellCluster(); c.run != nil && c.err == nil {
				c.err = c.run.Retarget(c.start.Targets)
			}
		}
		c.playID = e.ID
		delete(c.unreached, e.Key)
	case *event.TaskStart:
		if c.launched = true; !c.start.Launch {
			c.start.Launch = true
			c.begin()
		}
		c.amend(0)
	}
	if c.recorder != nil {
		c.recorder.Emit(e)
	} else if c.store != nil && !c.launched {
		c.early = append(c.early, e)
	}
}

// ReadsValues implements [event.ValueReader].
func (c *recording) ReadsValues() bool { return c.recorder != nil && c.recorder.ReadsValues() }

func (c *recording) stopWanted() bool { return c.run != nil && c.err == nil && c.run.StopWanted() }

func (c *recording) begin() {
	if c.store == nil {
		return
	}
	store, err := c.store()
	if err == nil {
		c.noteCommit(0)
		c.conceal()
		c.start.Files, c.start.Ledger = c.asAsked(c.stamps()), c.tracker.Take()
		c.run, err = store.Begin(c.start)
	}
	if c.err = err; err != nil {
		return
	}
	c.recorder = c.run.Record(c.secrets)
	c.recorder.Keep(&c.tracker)
	for _, e := range c.early {
		c.recorder.Emit(e)
	}
	c.early = nil
}

func (c *recording) stamps() map[string]string {
	if c.files == nil {
		return nil
	}
	stamps := c.files.All()
	for _, path := range append(slices.Clip(c.start.Request.Inventories), c.start.Request.Config) {
		if here := c.here(path); filestamp.Text(here) != "" {
			stamps[here] = cmp.Or(c.start.Files[path], stamps[here], filestamp.Text(here))
		}
	}
	return stamps
}

// amend writes the request again, if its commit or one of its secrets has become known. It waits so long for git.
func (c *recording) amend(wait time.Duration) {
	if c.run == nil || c.err != nil {
		return
	}
	if learnt, hid := c.noteCommit(wait), c.conceal(); learnt || hid {
		c.err = c.run.Amend(c.start.Request, hid)
	}
}

func (c *recording) finish(result runresult.RunResult, notes record.Notes) {
	if c.run == nil && c.err == nil {
		c.begin()
	}
	if c.run == nil {
		return
	}
	if c.amend(gitTimeout); len(result.Unfinished) > 0 {
		c.run.Files = c.asAsked(c.stamps())
	}
	c.conceal() // which amend does not do once the store has failed
	c.run.Request = &c.start.Request
	err := c.recorder.Close()
	notes.Partial = notes.Partial || err != nil
	c.err = cmp.Or(c.err, err, c.run.Finish(result, notes))
	c.run.Close()
}

func (c *recording) closeStore() {
	if c.store == nil {
		return
	}
	if store, err := c.store(); err == nil {
		store.Close()
	}
}
