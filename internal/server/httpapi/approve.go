package httpapi

import (
	"cmp"
	"net/http"

	"github.com/muster/muster/internal/output/page"
	"github.com/muster/muster/internal/server/watch"
	"github.com/muster/muster/service"
)

// planPages shows the plans that wait, of schedules and of the API's clients, and lets an approver apply one.
type planPages struct {
	*api
	// watcher is nil without schedules.
	watcher   *watch.Watcher
	approvers approvers
}

func (p *planPages) scheduled(id string) *watch.Waiting {
	if p.watcher == nil {
		return nil
	}
	return p.watcher.Waiting(id)
}

func (p *planPages) show(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("plan")
	view := page.Plan{ID: id, AnyApprover: len(p.approvers) > 0, Approver: p.approvers.owner(readersToken(r))}
	plan, err := p.findPlan(id)
	if waiting := p.scheduled(id); waiting != nil {
		plan, view.Schedule, view.Made, view.LeftOut = waiting.Plan, waiting.Schedule, waiting.Made, waiting.LeftOut
	} else if err == nil {
		view.Spent = p.waiting(plan.Review.ID) == nil || p.find(plan.Review.ID) != nil
	}
	if plan != nil {
		view.Report, view.Failed = plan.Report, plan.Failed
		view.Playbook, view.Flags = plan.Review.Request.Playbook, watch.Flags(plan.Review.Request)
	}
	return page.ServePlan(w, view)
}

// approve takes an approver's token from the body, or else as the page was opened with it. Only the page's own script can
// send this from a browser: a form cannot send JSON, and [sameSite] refuses the scripts of other sites.
func (p *planPages) approve(w http.ResponseWriter, r *http.Request) error {
	if r.Header.Get("Content-Type") != "application/json" {
		return errorf(service.InvalidRequest, "To apply a plan, send JSON, with 'Content-Type: application/json'.")
	}
	var body struct {
		Token string `json:"token"`
	}
	if err := decodeOptions(r.Body, &body); err != nil {
		return errorf(service.InvalidRequest, "The body must be empty, or an object with a token.") // the parser's error could quote that
	}
	id, by := r.PathValue("plan"), p.approvers.owner(cmp.Or(body.Token, readersToken(r)))
	if by == "" {
		return errorf(service.Forbidden, "This token may not apply a plan. That needs an approver's.")
	}
	var run string
	var err error
	if _, notTheAPIs := p.findPlan(id); notTheAPIs != nil && p.watcher != nil {
		run, err = p.watcher.Approve(r.Context(), id, by)
	} else if state, refusal := p.applyKept(r.Context(), id, service.ApplyOptions{ApprovedBy: by}); refusal != nil {
		err = refusal
	} else {
		run = state.RunID
	}
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]string{"run_id": run})
}
