package service

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"time"

	"github.com/muster/muster/internal/run/ipc"
)

// MaxPlanSize is the most bytes that [Plan.Report] may have.
const MaxPlanSize = 32 << 20

// Plan is what a review's run would change on its hosts. It can be saved as JSON, and applied by another process that
// shares the run records: the digests that guard the run are kept there, for 30 days.
type Plan struct {
	// ID is new for each plan, even of the same review.
	ID string `json:"id"`
	// Review is as it was given. Its JSON leaves out the secret variables: after reading a plan, put them back there.
	Review *Review `json:"review"`
	// Failed says that a task is certain to fail, or that a host could not be reached. Such a plan cannot be applied.
	Failed bool `json:"failed"`
	// Changes says that applying it will or may change something.
	Changes bool `json:"changes"`
	// Report has each change with its hosts and its diff, and with secrets masked. Its schema is plan_report.json.
	Report json.RawMessage `json:"report"`
	// Outcomes says how planning ended on each target. Unfinished are those on which it did not come to the playbook's end, so that
	// the report may lack some of their changes.
	Outcomes   []Target     `json:"outcomes"`
	Unfinished []Unfinished `json:"unfinished,omitempty"`
}

// ApplyOptions say how a plan is applied.
type ApplyOptions struct {
	// Lock is how long to wait for a host that another run is on, such as "10m", after which that host is unreachable. The
	// default is not to wait, and "off" does without the lock.
	Lock string `json:"lock,omitempty"`
	// ApprovedBy names who allowed the plan, and Schedule the schedule that made it, for the run's record. They are the
	// word of the calling program, so JSON cannot give them.
	ApprovedBy string `json:"-"`
	Schedule   string `json:"-"`
}

// UnmarshalJSON refuses unknown fields, since a client would take them to be in force.
func (o *ApplyOptions) UnmarshalJSON(data []byte) error {
	type fields ApplyOptions
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*fields)(o))
}

func (o ApplyOptions) lock() (ipc.Lock, *ServiceError) {
	if o.Lock == "" || o.Lock == "off" {
		return ipc.Lock{Off: o.Lock == "off"}, nil
	}
	wait, err := time.ParseDuration(o.Lock)
	if err != nil || wait < 0 {
		return ipc.Lock{}, refusal(InvalidRequest, "request", "The lock is a time such as 30s or 10m, or off, and not %q.", o.Lock)
	}
	return ipc.Lock{Wait: wait}, nil
}

// Plan contacts the review's targets, changes nothing on them, and says what its run would change. The end of ctx cancels
// that. It refuses what [Service.Execute] would, and a review that has had its run. It does not use the review up.
func (s *Service) Plan(ctx context.Context, review *Review) (*Plan, error) {
	if err := review.validate(); err != nil {
		return nil, err
	} else if review.Request.Check {
		return nil, refusal(InvalidRequest, "request", "A request for check mode cannot be planned. Review it without that.")
	}
	plan, err := ask[Plan](ctx, s, order{Op: ipc.Plan, Request: &review.Request, Review: review, PlanID: strings.ToLower(rand.Text())})
	if err != nil {
		return nil, err
	}
	plan.Review = review
	return plan, nil
}

// Apply is [Service.Execute], kept to a plan. A host that would get a change which is not in the plan stops before it,
// and is named in RunResult.Moved. The run holds the lock on its hosts, and "muster undo" can take it back.
//
// It is the review's one run. Once there is one, Apply gives [AlreadyApplied], and Execute joins that run. No other
// refusal uses the plan up.
func (s *Service) Apply(ctx context.Context, plan *Plan, options ApplyOptions) (*Run, error) {
	lock, err := options.lock()
	switch {
	case err != nil:
		return nil, err
	case plan == nil || plan.ID == "":
		return nil, refusal(InvalidRequest, "request", "There is no plan.")
	case plan.Failed:
		return nil, refusal(PlanFailed, "launch", "This plan fails, as its report says. Mend that, or review again without those hosts.")
	}
	o := order{Op: ipc.Apply, PlanID: plan.ID, Lock: lock, ApprovedBy: options.ApprovedBy, Schedule: options.Schedule}
	if o.Schedule != "" {
		o.Project = s.Dir
	}
	return s.launch(ctx, o, plan.Review)
}

// Discard removes what is kept for applying a plan, which would otherwise stay for 30 days. A plan that is gone is no error.
func (s *Service) Discard(ctx context.Context, plan *Plan) error {
	if plan == nil || plan.Review == nil {
		return refusal(InvalidRequest, "request", "There is no plan.")
	}
	_, err := ask[struct{}](ctx, s, order{Op: ipc.Discard, Review: &Review{ID: plan.Review.ID}, PlanID: plan.ID})
	return err
}
