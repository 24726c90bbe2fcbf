package cli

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
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/secret/mask"
)

// recordPatience is how long a plain run waits for a store that another process has locked.
const recordPatience = 2 * time.Second

// account follows a plain run, for the record and for --result. A store that fails costs the run one warning.
type account struct {
	a          *app
	start      record.Start
	resultPath string
	secrets    *mask.Secrets

	// store is nil where the record is off.
	store    func() (*record.Store, error)
	run      *record.Run
	recorder *record.Recorder
	trouble  error

	// standing holds the inventory's hosts before any play added to them, each with whether it is a target.
	standing map[string]bool
	playID   int
	stats    *event.Stats
}

// accounted calls run, which shows the account its engine through [account.watch], and writes down how it ended.
// A command that only lists is no run.
func (a *app) accounted(ctx context.Context, request record.Request, listing bool, resultPath string, run func(*account) error) error {
	c := &account{a: a, start: record.Start{Request: request}, resultPath: resultPath, secrets: &mask.Secrets{}}
	if listing {
		if resultPath != "" {
			return optionsErrorf("--result needs a run, and this command only lists or checks.")
		}
		return run(c)
	}
	if err := clearResult(resultPath, slices.Concat(request.Playbooks, request.Inventories)); err != nil {
		return err
	}
	if config.Record.In(a.cfg) {
		options := record.OptionsFrom(a.cfg)
		options.Patience = recordPatience
		c.store = sync.OnceValues(func() (*record.Store, error) { return record.Open(options) })
		go func() { _, _ = c.store() }() // while the project loads
	}
	return c.finish(ctx, run(c))
}

// request describes the run that the flags ask for.
func (f *runFlags) request(command string, cfg *config.Config) record.Request {
	r := record.Request{Command: command, Inventories: f.inventories, Limit: f.limit, Check: f.check}
	if len(r.Inventories) == 0 {
		r.Inventories = config.Inventory.In(cfg)
	}
	r.Dir, _ = os.Getwd() // the settings could not have been read without it
	return r
}

// watch adds the account to the sinks of a run. It goes first, so that the launch is on the disk before anything is shown.
func (c *account) watch(options *engine.Options) {
	if c.store == nil && c.resultPath == "" {
		return
	}
	options.Sink, c.secrets = event.Sinks{c, options.Sink}, &options.Files.Secrets
	c.start.Request.Tags, c.start.Request.SkipTags = options.Tags, options.SkipTags
	c.standing = map[string]bool{}
	for _, host := range options.Vars.Inventory.Hosts() {
		c.standing[host.Name] = false
	}
}

// foresee makes targets of the hosts that the plays name, so that those of a play which is never reached are accounted
// for too. A pattern with a template has to wait for its play, since evaluating it early could have effects.
func (c *account) foresee(inv *inventory.Inventory, playbooks ...*playbook.Playbook) {
	if c.standing == nil {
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
func (c *account) addTargets(hosts []string) bool {
	before := len(c.start.Targets)
	for _, host := range hosts {
		if isTarget, stood := c.standing[host]; !isTarget && (stood || inventory.IsLocalName(host)) {
			c.standing[host], c.start.Targets = true, append(c.start.Targets, host)
		}
	}
	return len(c.start.Targets) > before
}

// Emit implements [event.Sink].
func (c *account) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.PlaybookStart:
		c.stats = nil
	case *event.Stats:
		c.stats = e
	case *event.PlayStart:
		if e.ID == c.playID {
			break
		}
		c.playID = e.ID
		// The engine waits here, so no host is contacted before the record says that it may have been.
		if more := c.addTargets(e.Selected); !c.start.Launch {
			c.start.Launch = true
			c.begin()
		} else if more && c.run != nil && c.trouble == nil {
			c.trouble = c.run.Retarget(c.start.Targets)
		}
	}
	if c.recorder != nil {
		c.recorder.Emit(e)
	}
}

// ReadsValues implements [event.ValueReader].
func (c *account) ReadsValues() bool { return c.recorder != nil && c.recorder.ReadsValues() }

func (c *account) begin() {
	if c.store == nil {
		return
	}
	store, err := c.store()
	if err == nil {
		c.run, err = store.Begin(c.start)
	}
	if c.trouble = err; err == nil {
		c.recorder = c.run.Record(c.secrets)
	}
}

// finish records the end of a run that returned err, and returns the error with which the command ends.
func (c *account) finish(ctx context.Context, err error) error {
	code, reported := errors.AsType[exitCode](err)
	came := (reported || err == nil) && c.stats != nil
	status, notes := runresult.StatusFailed, record.Notes{}
	switch {
	case came:
	case ctx.Err() != nil || errors.Is(err, context.Canceled):
		status, code = runresult.StatusCancelled, exitInterrupted
	case err != nil && !reported:
		notes.Error = c.secrets.Masker(true).Text(err.Error())
		code = c.a.conclude(err)
		err = code
	}
	var res runresult.RunResult
	switch targets := slices.Clip(c.start.Targets); {
	case came:
		res = runresult.Finished(targets, runresult.StatsOf(c.stats.Hosts), int(code))
	case c.start.Launch:
		res = runresult.Interrupted(targets, status, new(int(code)))
	default:
		res = runresult.NotLaunched(targets, status)
		c.begin()
	}
	c.close(res, notes)
	if failure := writeResult(c.resultPath, res); failure != nil {
		c.a.display.Error(failure)
		return cmp.Or(err, error(exitError))
	}
	return err
}

func (c *account) close(res runresult.RunResult, notes record.Notes) {
	if c.store == nil {
		return
	}
	if c.run != nil {
		err := c.recorder.Close()
		notes.Partial = err != nil
		c.trouble = cmp.Or(c.trouble, err, c.run.Finish(res, notes))
		c.run.Close()
	}
	if store, err := c.store(); err == nil {
		store.Close()
	}
	if c.trouble != nil {
		c.a.warn(diag.Warning{
			Msg:  "This run was not recorded in full: " + c.trouble.Error() + ".",
			Hint: "MUSTER_RECORD_PATH names another file, and MUSTER_RECORD=0 turns the record off.",
		})
	}
}
