package watch

import (
	"context"

	"github.com/muster/muster/service"
)

// Runner is what starts a schedule's requests. The runs that it makes must be in the watcher's record, each as the one run
// of its plan's review: that is how a restarted server knows what has been done.
type Runner interface {
	// Plan reviews a request and plans it.
	Plan(ctx context.Context, request service.Request) (*service.Plan, error)
	// Apply returns once the run is on record. The end of ctx cancels that run. After an error there is none.
	Apply(ctx context.Context, plan *service.Plan, options service.ApplyOptions) (Run, error)
	// Discard drops a plan that will not be applied.
	Discard(ctx context.Context, plan *service.Plan) error
}

// Run is a run under way, as a [service.Run] is.
type Run interface {
	ID() string
	Wait() (*service.RunResult, error)
}

// ServiceRunner is the [Runner] that calls package service.
type ServiceRunner struct{ *service.Service }

// Plan implements [Runner].
func (r ServiceRunner) Plan(ctx context.Context, request service.Request) (*service.Plan, error) {
	review, err := r.Review(ctx, request)
	if err != nil {
		return nil, err
	}
	return r.Service.Plan(ctx, review)
}

// Apply implements [Runner].
func (r ServiceRunner) Apply(ctx context.Context, plan *service.Plan, options service.ApplyOptions) (Run, error) {
	run, err := r.Service.Apply(ctx, plan, options)
	if err != nil {
		return nil, err
	}
	return run, nil
}
