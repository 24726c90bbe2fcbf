package subprocess

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/service"
)

// pollInterval is how often the record of another process's run is looked at.
const pollInterval = 50 * time.Millisecond

var errLost = errors.New("The process that was to launch the run was lost.")

// execute gives the result of the review's one run, which it makes if nobody has.
func (c *child) execute(ctx context.Context) (*ipc.Reports, error) {
	store, err := record.Open(record.OptionsFrom(c.cfg))
	if err != nil {
		return nil, storeRefusal(err)
	}
	defer store.Close()
	// The record comes before the files, which the first run may itself have changed.
	executed := func() bool { _, err := store.ByReview(c.order.Review.ID); return !errors.Is(err, record.ErrNotFound) }
	if executed() {
		return c.join(ctx, store)
	}
	p, obstacle := c.verify(ctx)
	if _, refused := errors.AsType[*service.ServiceError](obstacle); refused && ctx.Err() == nil {
		if executed() {
			return c.join(ctx, store)
		}
		return nil, obstacle
	}
	launch := obstacle == nil && ctx.Err() == nil
	run, err := store.Begin(record.Start{Review: c.order.Review.ID, Request: c.recordedRequest(), Targets: c.order.Review.Targets, Launch: launch})
	if errors.Is(err, record.ErrExecuted) {
		return c.join(ctx, store)
	} else if err != nil {
		return nil, storeRefusal(err)
	}
	defer run.Close()
	c.send(ipc.Frame{Kind: ipc.Started, Name: run.ID})
	var res runresult.RunResult
	var notes record.Notes
	switch {
	case launch:
		res, notes = c.run(ctx, p, run)
	case ctx.Err() != nil:
		res = runresult.NotLaunched(c.order.Review.Targets, runresult.StatusCancelled)
	default:
		res, notes.Error = runresult.NotLaunched(c.order.Review.Targets, runresult.StatusFailed), describe(obstacle)
	}
	notes.Error = c.masker().Text(notes.Error)
	// The record goes first, so that whatever the parent is told can be told again. A store that fails now leaves the
	// record indeterminate, which is no reason to withhold what is known.
	_ = run.Finish(res, notes)
	return c.tell(&res), nil
}

func storeRefusal(err error) error {
	if errors.Is(err, record.ErrExpired) {
		return refusal(service.RunExpired, stageLaunch, "This review has been executed, and the record of that run is no longer kept.")
	}
	return refusal(service.StoreUnavailable, stageLaunch, "The service does nothing without its run records: %s", describe(err))
}

// verify prepares the run, and refuses one that is not as it was reviewed. Any other error is a failure to launch.
func (c *child) verify(ctx context.Context) (*prepared, error) {
	if c.order.Op == ipc.Settle {
		return nil, errLost
	}
	// The files go first, so that no inventory script runs which was not reviewed.
	reviewed := c.order.Review
	d, err := newDigest(ctx, *c.order.Request, reviewed.Sources, written(c.cfg))
	if err != nil {
		return nil, err
	}
	if d.String() != reviewed.Digest {
		return nil, refusal(service.FilesChanged, stageLaunch, "Files have been changed, added or removed since the review. The newest is %s. Review again.", d.newest)
	}
	p, err := c.prepare(ctx, true)
	refused, _ := errors.AsType[*service.ServiceError](err)
	sameTargets := func(a, b service.ReviewedPlay) bool { return slices.Equal(a.Targets, b.Targets) }
	switch {
	case err != nil && (refused == nil || refused.Stage != string(diag.Selection)):
		return nil, err
	case err != nil || !slices.Equal(p.Targets, reviewed.Targets) || !slices.EqualFunc(p.Plays, reviewed.Plays, sameTargets):
		return nil, refusal(service.SelectionChanged, diag.Selection, "The plays no longer select the hosts that were reviewed. Review again.")
	case !slices.Equal(p.Sources, reviewed.Sources) || ipc.Fingerprint(p.Plays) != ipc.Fingerprint(reviewed.Plays):
		return nil, refusal(service.FilesChanged, stageLaunch, "The playbook now leads to other files or tasks than were reviewed. Review again.")
	}
	return p, nil
}

func (c *child) recordedRequest() record.Request {
	r := c.order.Request
	dir, _ := os.Getwd()
	return record.Request{
		Command: "service", Playbooks: []string{r.Playbook}, Dir: dir, Inventories: r.Inventory,
		Limit: r.Limit, Tags: r.Tags, SkipTags: r.SkipTags, Check: r.Check,
	}
}

func (c *child) run(ctx context.Context, p *prepared, run *record.Run) (runresult.RunResult, record.Notes) {
	recorder, told := run.Record(&c.files.Secrets), &progress{send: c.send, targets: indexes(p.Targets), plays: map[int]int{}}
	p.engine.Sink = event.Sinks{recorder, told, p.callbacks}
	summary, err := p.engine.Run(ctx, p.playbook)
	notes := record.Notes{Partial: recorder.Close() != nil}
	switch {
	case err != nil && ctx.Err() != nil:
		return runresult.Interrupted(p.Targets, runresult.StatusCancelled, nil), notes
	case err != nil:
		notes.Error = describe(err)
		return runresult.Interrupted(p.Targets, runresult.StatusFailed, new(c.ExitCode(summary, err))), notes
	}
	reports, err := collectReports(p.Request.Reports, told.final.Custom, p.Targets, c.files.Secrets.Masker(told.final.Secret))
	if err != nil {
		notes.Error = describe(err)
	}
	finished := runresult.Finished(p.Targets, runresult.StatsOf(told.final.Hosts), c.ExitCode(summary, nil))
	return finished.WithReports(reports.Valid, reports.Problems), notes
}

// join waits for the run that the review already has.
func (c *child) join(ctx context.Context, store *record.Store) (*ipc.Reports, error) {
	for first := true; ; first = false {
		info, err := store.ByReview(c.order.Review.ID)
		if err != nil {
			return nil, storeRefusal(err)
		}
		if first {
			c.send(ipc.Frame{Kind: ipc.Joined, Name: info.ID})
		}
		if info.Result != nil {
			return c.tell(info.Result), nil
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, refusal(service.Interrupted, diag.Execution, "Run %s belongs to an earlier call, and goes on.", info.ID)
		}
	}
}

// tell sends a result as indexes and counts, from which the parent derives the outcomes for itself.
func (c *child) tell(res *runresult.RunResult) *ipc.Reports {
	c.ending = &ipc.Ending{
		Cancelled: res.Status == runresult.StatusCancelled, Launched: res.RemoteWorkMayHaveStarted,
		Final: res.RemoteWorkMayHaveStarted && res.TargetSummary.Complete, ExitCode: res.ExitCode,
	}
	for i, target := range res.Targets {
		if c.ending.Final && target.Outcome != runresult.NotStarted {
			c.send(ipc.Frame{Kind: ipc.Stats, Index: i, Counts: target.Counts})
		}
	}
	return &ipc.Reports{Valid: res.Reports, Problems: res.ReportProblems}
}

// send ignores a parent that has gone, since the end of its other pipe cancels the run.
func (c *child) send(f ipc.Frame) { _ = c.frames.Write(f) }
