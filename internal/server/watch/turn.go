package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/service"
)

// planTime bounds a turn's planning, since one that hung would silently be the schedule's last. A run has no bound.
const planTime = time.Hour

// findings are what a turn's planning has come to.
type findings struct {
	sighting *standing.Sighting
	summary  string
	// plan is nil where there is nothing that can be applied. It lacks the hosts that are leftOut.
	plan    *service.Plan
	leftOut []string
}

// takeTurn plans, and applies or leaves waiting. Where it returns without having concluded, the turn is still due.
func (k *keeper) takeTurn(ctx context.Context) error {
	planning, stop := context.WithCancel(ctx)
	defer stop()
	k.locked(func() {
		if k.stopPlanning = stop; k.approving {
			stop()
		}
	})
	select {
	case k.watcher.turns <- struct{}{}:
		defer func() { <-k.watcher.turns }()
	case <-planning.Done():
		return nil
	}
	begun := time.Now()
	if k.tooLate(begun) { // it has waited for its place
		return nil
	}
	k.note.Value.Begun = begun
	if err := k.save(); err != nil {
		return err
	}
	k.locked(func() { k.busy = begun })
	found, err := k.plan(planning)
	if planning.Err() != nil {
		k.discard(found.plan)
		return nil
	} else if err != nil {
		k.dropWaiting()
		return k.conclude(standing.Turn{Error: err.Error()}, true)
	}
	if err := k.watcher.Store.Sight(found.sighting); err != nil {
		k.discard(found.plan)
		return err
	}
	if k.Mode == Plan || found.plan == nil {
		turn := standing.Turn{Summary: found.summary}
		if err := k.leaveWaiting(found); err != nil {
			turn.Error = "The plan could not be kept: " + err.Error()
		}
		return k.conclude(turn, true)
	}
	run, err := k.start(ctx, found.plan, "")
	if err == nil {
		return k.finish(ctx, run, leftOutText(found.leftOut))
	}
	k.discard(found.plan)
	if _, refused := errors.AsType[*service.ServiceError](err); !refused || ctx.Err() != nil {
		return err
	}
	return k.conclude(standing.Turn{Error: err.Error()}, true)
}

// plan plans the request. A plan in which some host fails cannot be applied, so it plans again for the hosts that came to the
// playbook's end: those that the playbook's own limits on failure let go on.
func (k *keeper) plan(ctx context.Context) (found findings, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, planTime, fmt.Errorf("planning took more than %v", planTime))
	defer cancel()
	plan, err := k.watcher.Runner.Plan(ctx, k.Request)
	if err != nil {
		return found, err
	}
	var report planreport.Report
	if err := json.Unmarshal(plan.Report, &report); err != nil {
		return found, err
	}
	occasion := standing.Occasion{Kind: standing.Plan, At: time.Now().UTC(), Source: k.source(), What: k.Request.Playbook}
	found.sighting, found.summary = standing.NewSighting(occasion, plan.Outcomes, plan.Unfinished), report.Summary()
	found.sighting.AddReport(&report)
	if plan.Failed {
		rest := k.Request
		rest.Limit, rest.Targets = "", nil
		for _, host := range plan.Review.Targets {
			if seen := found.sighting.Hosts[host]; seen != nil && seen.Finished {
				rest.Targets = append(rest.Targets, host)
			} else {
				found.leftOut = append(found.leftOut, host)
			}
		}
		if !touches(&report, rest.Targets) {
			return found, nil
		}
		// A run would do that work before the host fails, and the others may count on it, as on a database's migration.
		if k.Mode == Apply && touches(&report, found.leftOut) {
			found.summary += " A host that fails has work to do before that, so nothing is applied without it."
			return found, nil
		}
		if plan, err = k.watcher.Runner.Plan(ctx, rest); err != nil {
			return found, err
		} else if plan.Failed {
			found.summary += " Without the hosts that failed, the plan fails too, so nothing can be applied."
			return found, nil
		}
	}
	if !plan.Changes {
		k.discard(plan)
		return found, nil
	}
	for _, host := range plan.Review.Targets {
		if seen := found.sighting.Hosts[host]; seen != nil {
			seen.Pending = k.Mode == Apply
		}
	}
	found.plan = plan
	return found, nil
}

// touches reports whether a plan has anything but a failure for one of some hosts.
func touches(report *planreport.Report, hosts []string) bool {
	among := map[string]bool{}
	for _, host := range hosts {
		among[host] = true
	}
	return slices.ContainsFunc(report.Tasks, func(task *planreport.Task) bool {
		return slices.ContainsFunc(task.Groups, func(g *planreport.Group) bool {
			return g.Kind != planreport.Fails && slices.ContainsFunc(g.Hosts, func(host string) bool { return among[host] })
		})
	})
}

// discard works while the server stops, too.
func (k *keeper) discard(plan *service.Plan) {
	if plan == nil {
		return
	}
	if err := k.watcher.Runner.Discard(context.Background(), plan); err != nil {
		k.logf("a plan could not be removed: %v", err)
	}
}

// start applies a plan, once the note says that it may have. An error that is no refusal is the record's.
func (k *keeper) start(ctx context.Context, plan *service.Plan, approvedBy string) (Run, error) {
	k.note.Value.Review = plan.Review.ID
	if err := k.save(); err != nil {
		return nil, err
	}
	return k.watcher.Runner.Apply(ctx, plan, service.ApplyOptions{Lock: k.Lock, Schedule: k.Name, ApprovedBy: approvedBy})
}

// finish waits for a run. If the record cannot say how it ended, or the server is stopping, [keeper.settle] does the rest.
func (k *keeper) finish(ctx context.Context, run Run, remark string) error {
	_, _ = run.Wait() // the record has the result, and the error that ended the run too
	info, err := k.watcher.Store.ByReview(k.note.Value.Review)
	if errors.Is(err, record.ErrNotFound) && ctx.Err() == nil {
		return k.conclude(standing.Turn{Error: "The run could not be started."}, true)
	} else if err != nil || info.Ending == nil || ctx.Err() != nil {
		return err
	}
	turn := turnOf(info)
	turn.Summary += remark
	return errors.Join(k.watcher.Store.CatchUp(), k.conclude(turn, true))
}

// turnOf says what a run that has ended comes to for its schedule.
func turnOf(run *record.Info) standing.Turn {
	sum := run.Ending.TargetSummary
	turn := standing.Turn{Run: run.ID, Error: run.Ending.Error}
	parts := []string{fmt.Sprintf("Applied: %d of %s successful", sum.Successful, diag.Counted(sum.Requested, "host"))}
	for i, n := range []int{sum.Failed, sum.Unreachable, sum.NotStarted, sum.Indeterminate} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"failed", "unreachable", "not started", "indeterminate"}[i]))
		}
	}
	if turn.Summary = strings.Join(parts, ", ") + "."; run.Ending.ExitCode == nil && run.Ending.Status != runresult.StatusCancelled {
		turn.Error = cmp.Or(turn.Error, "The run's process was lost.")
	}
	return turn
}

func leftOutText(hosts []string) string {
	if len(hosts) == 0 {
		return ""
	}
	return " Left out: " + diag.Counted(len(hosts), "host") + " whose plan did not come to its end."
}
