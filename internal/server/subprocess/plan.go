package subprocess

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/service"
)

// plan finds out what the review's run would change, and keeps what applying that needs.
func (c *child) plan(ctx context.Context) (*service.Plan, error) {
	if err := c.checkUnused(); err != nil {
		return nil, err
	}
	p, err := c.newRun()
	if err != nil {
		return nil, err
	}
	made, err := run.PlanReviewed(ctx, p.run, func(ctx context.Context) error { return c.verify(ctx, p) })
	if err != nil {
		return nil, err
	}
	plan := &service.Plan{ID: c.order.PlanID, Failed: made.Failed != 0, Changes: !made.Report.Empty(), Report: c.encodeReport(made.Report)}
	plan.Outcomes, plan.Unfinished = made.Targets, made.Unfinished
	if len(plan.Report) > service.MaxPlanSize {
		return nil, refusal(service.RequestTooLarge, stageRequest, "The plan's report has %d bytes, and may have %d. Review fewer targets or tags at a time.", len(plan.Report), service.MaxPlanSize)
	}
	if !plan.Failed {
		if err := made.Keep(c.planName()); err != nil {
			return nil, storeRefusal(err)
		}
	}
	return plan, nil
}

// checkUnused refuses a review of which no plan could be applied.
func (c *child) checkUnused() error {
	store, err := record.Open(record.OptionsFrom(c.Config))
	if err != nil {
		return storeRefusal(err)
	}
	defer store.Close()
	switch info, err := store.ByReview(c.order.Review.ID); {
	case err == nil:
		return alreadyApplied(info)
	case !errors.Is(err, record.ErrNotFound):
		return storeRefusal(err)
	}
	return nil
}

func alreadyApplied(info *record.Info) error {
	return refusal(service.AlreadyApplied, stageLaunch, "This review has had its one run, %s. To plan and apply again, review again.", info.ID)
}

// encodeReport names files from the project's folder, as the request does.
func (c *child) encodeReport(report *planreport.Report) json.RawMessage {
	project, _ := os.Getwd() // the settings could not have been read without it
	for _, task := range report.Tasks {
		task.File = c.Asked(strings.TrimPrefix(task.File, project+"/"))
	}
	text, _ := json.Marshal(report) // it holds only text and numbers
	return text
}

// planName comes from the review too, so that a plan cannot be applied with another.
func (c *child) planName() string {
	return ipc.Fingerprint([]string{c.order.Review.ID, c.order.PlanID})
}

// verifyPlan is [child.verify] for a run under the guard of a plan, which pins more than a review does.
func (c *child) verifyPlan(ctx context.Context, p *prepared) (err error) {
	if p.plan, err = run.KeptPlan(c.Operator, c.planName()); err != nil {
		return asStale(err)
	}
	p.plan.Guard(p.run)
	if err := c.verify(ctx, p); err != nil {
		return err
	}
	return asStale(p.plan.CheckBasis(ctx, p.run))
}

func asStale(err error) error {
	if exit.Report(err, func(error) {}) == exit.Stale {
		return refusal(service.PlanStale, stageLaunch, "%s", diag.Describe(err))
	}
	return err
}
