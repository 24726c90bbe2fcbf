package subprocess

import (
	"context"
	"errors"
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
	p, err := c.newRun()
	if err != nil {
		return nil, err
	}
	p.run.BeforeRecord = func(result *runresult.RunResult, final *event.Stats) error {
		reports, err := collectReports(p.Request.Reports, final.Custom, p.Targets, c.secrets.Masker(final.Secret))
		*result = result.WithReports(reports.Valid, reports.Problems)
		return err
	}
	joined, err := c.runOnce(ctx, p)
	// The record goes first, so that whatever the parent is told can be told again.
	if err = p.run.Close(ctx, err); p.run.Result != nil {
		return c.tell(p.run.Result), nil
	} else if err != nil {
		return nil, err
	}
	return c.tell(joined), nil
}

// runOnce executes the review, or else returns the result of the run that has.
func (c *child) runOnce(ctx context.Context, p *prepared) (*runresult.RunResult, error) {
	store, err := p.run.Store()
	if err != nil {
		return nil, storeRefusal(err)
	}
	// The record comes before the files, which the first run may itself have changed.
	executed := func() bool {
		_, err := store.ByReview(c.order.Review.ID)
		return !errors.Is(err, record.ErrNotFound) && (c.Cluster == nil || !c.Cluster.TakesOver())
	}
	if executed() {
		return c.join(ctx, store)
	}
	verify := c.verify
	if c.order.Op == ipc.Apply {
		verify = c.verifyPlan
	}
	obstacle := verify(ctx, p)
	if _, refused := errors.AsType[*service.ServiceError](obstacle); refused && ctx.Err() == nil {
		if executed() {
			return c.join(ctx, store)
		}
		return nil, obstacle
	}
	launch := obstacle == nil && ctx.Err() == nil
	id, err := p.run.Begin(launch)
	if errors.Is(err, record.ErrExecuted) {
		return c.join(ctx, store)
	} else if err != nil {
		return nil, storeRefusal(err)
	}
	if p.plan != nil {
		_ = p.plan.Spend() // the record already keeps it from a second use
	}
	if c.send(ipc.Frame{Kind: ipc.Started, Name: id}); !launch {
		return nil, obstacle
	}
	return nil, p.run.Execute(ctx)
}

func storeRefusal(err error) error {
	if errors.Is(err, record.ErrExpired) {
		return refusal(service.RunExpired, stageLaunch, "This review has been executed, and the record of that run is no longer kept.")
	}
	return refusal(service.StoreUnavailable, stageLaunch, "The service does nothing without its run records: %s", diag.Describe(err))
}

// verify prepares the run, and refuses one that is not as it was reviewed. Any other error is a failure to launch.
func (c *child) verify(ctx context.Context, p *prepared) error {
	if c.order.Op == ipc.Settle {
		return errLost
	}
	// The files go first, so that no inventory script runs which was not reviewed.
	reviewed := c.order.Review
	d, err := c.digestOf(ctx, *c.order.Request, reviewed.Sources)
	if err != nil {
		return err
	}
	if d.String() != reviewed.Digest {
		return refusal(service.FilesChanged, stageLaunch, "Files have been changed, added or removed since the review. The newest is %s. Review again.", d.Newest)
	}
	err = c.prepare(ctx, p)
	refused, _ := errors.AsType[*service.ServiceError](err)
	sameTargets := func(a, b service.ReviewedPlay) bool { return slices.Equal(a.Targets, b.Targets) }
	switch {
	case err != nil && (refused == nil || refused.Stage != string(diag.Selection)):
		return err
	case err != nil || !slices.Equal(p.Targets, reviewed.Targets) || !slices.EqualFunc(p.Plays, reviewed.Plays, sameTargets):
		return refusal(service.SelectionChanged, diag.Selection, "The plays no longer select the hosts that were reviewed. Review again.")
	case !slices.Equal(p.Sources, reviewed.Sources) || ipc.Fingerprint(p.Plays) != ipc.Fingerprint(reviewed.Plays):
		return refusal(service.FilesChanged, stageLaunch, "The playbook now leads to other files or tasks than were reviewed. Review again.")
	}
	return nil
}

// join waits for the run that the review already has.
func (c *child) join(ctx context.Context, store *record.Store) (*runresult.RunResult, error) {
	for first := true; ; first = false {
		info, err := store.ByReview(c.order.Review.ID)
		if err != nil {
			return nil, storeRefusal(err)
		}
		if c.order.Op == ipc.Apply {
			return nil, alreadyApplied(info) // that run may have kept to another plan, or to none
		} else if first {
			c.send(ipc.Frame{Kind: ipc.Joined, Name: info.ID})
		}
		if info.Result != nil {
			return info.Result, nil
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
		Final: res.RemoteWorkMayHaveStarted && res.TargetSummary.Indeterminate < max(len(res.Targets), 1), ExitCode: res.ExitCode,
	}
	for i, target := range res.Targets {
		switch {
		case !c.ending.Final || target.Outcome == runresult.NotStarted:
		case target.Outcome == runresult.Indeterminate:
			c.send(ipc.Frame{Kind: ipc.Lost, Index: i})
		default:
			c.send(ipc.Frame{Kind: ipc.Stats, Index: i, Counts: target.Counts})
		}
	}
	return &ipc.Reports{Valid: res.Reports, Problems: res.ReportProblems, Unfinished: res.Unfinished, Moved: res.Moved}
}

// send ignores a parent that has gone, since the end of its other pipe cancels the run.
func (c *child) send(f ipc.Frame) { _ = c.frames.Write(f) }
