package httpapi

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/service"
)

// maxOptions is the most bytes that a request to plan or to apply may carry.
const maxOptions = 4 << 10

// plan answers once the plan is made. A client that leaves cancels it.
func (a *api) plan(w http.ResponseWriter, r *http.Request) error {
	// The server notices that a client has left only after the end of its body.
	var options map[string]any
	if err := decodeOptions(r.Body, &options); err != nil {
		return err
	} else if len(options) > 0 {
		return errorf(service.InvalidRequest, "A plan takes no options: the review says what is planned.")
	}
	review := a.waiting(r.PathValue("id"))
	if review == nil {
		return a.refuseUsed(r.Context(), r.PathValue("id"), nil)
	}
	release, err := a.planning.take("plans")
	if err != nil {
		return err
	}
	defer release()
	if err := a.project.admit(&review.Request); err != nil { // a link may have moved since the review
		return err
	}
	plan, err := a.service.Plan(r.Context(), review)
	if err != nil {
		return err
	}
	a.addPlan(*plan)
	return reply(w, http.StatusCreated, plan)
}

// decodeOptions is [Decode] for a body that may be empty.
func decodeOptions(body io.Reader, into any) error {
	buffered := bufio.NewReader(body)
	if _, err := buffered.Peek(1); err == io.EOF {
		return nil
	}
	return Decode(buffered, maxOptions, into)
}

// addPlan keeps a plan without its secrets, which are forgotten with the review.
func (g *registry) addPlan(plan service.Plan) {
	plan.Review = new(*plan.Review)
	plan.Review.Request.SecretVariables = nil
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.plans) == keptPlans {
		g.plans = slices.Delete(g.plans, 0, 1)
	}
	g.plans = append(g.plans, &plan)
}

func (g *registry) findPlan(id string) (*service.Plan, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if plan := first(g.plans, func(p *service.Plan) bool { return p.ID == id }); plan != nil {
		return plan, nil
	}
	return nil, errorf(service.NotFound, "There is no plan of that id. One is forgotten after %d newer ones, or a restart.", keptPlans)
}

func (a *api) getPlan(w http.ResponseWriter, r *http.Request) error {
	plan, err := a.findPlan(r.PathValue("plan"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, plan)
}

func (a *api) getPlanPage(w http.ResponseWriter, r *http.Request) error {
	plan, err := a.findPlan(r.PathValue("plan"))
	if err != nil {
		return err
	}
	var report planreport.Report
	if err := json.Unmarshal(plan.Report, &report); err != nil {
		return err
	}
	send(w, http.StatusOK, "text/html; charset=utf-8", report.Page())
	return nil
}

func (a *api) apply(w http.ResponseWriter, r *http.Request) error {
	var options service.ApplyOptions
	if err := decodeOptions(r.Body, &options); err != nil {
		return err
	}
	state, err := a.applyKept(r.Context(), r.PathValue("plan"), options)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, state)
}

func (g *registry) applyKept(ctx context.Context, planID string, options service.ApplyOptions) (*runState, error) {
	kept, err := g.findPlan(planID)
	if err != nil {
		return nil, err
	}
	id := kept.Review.ID
	x, launched, err := g.start(id, func(ctx context.Context, review *service.Review) (*service.Run, error) {
		plan := *kept
		plan.Review = review
		return g.service.Apply(ctx, &plan, options)
	})
	if err != nil {
		return nil, err
	} else if !launched {
		return nil, g.refuseUsed(ctx, id, x)
	}
	return g.state(ctx, id, x)
}

// refuseUsed says why a review that is not waiting cannot be planned or applied.
func (g *registry) refuseUsed(ctx context.Context, id string, x *execution) error {
	state, err := g.state(ctx, id, x)
	if err != nil {
		return err
	}
	return errorf(service.AlreadyApplied, "This review has had its one run, %s, which is at /v1/reviews/%s/run.", state.RunID, id)
}
