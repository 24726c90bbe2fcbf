package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/run/exit"
)

// Ending is the last word on a run.
type Ending struct {
	Code exit.Code
	// Result is nil where the command has none.
	Result *runresult.RunResult
	// Problem, if set, is what the controller could not say for itself.
	Problem string
}

// Outcome returns what Temporal may know of an ending.
func (e *Ending) Outcome() flow.Outcome {
	outcome := flow.Outcome{Ended: true, ExitCode: int(e.Code)}
	if e.Result != nil {
		outcome.Targets = &e.Result.TargetSummary
	}
	return outcome
}

// End ends a run, unless that has been done, and returns the ending that stands.
func End(ctx context.Context, run *exchange.Topic, ending *Ending) (*Ending, error) {
	if err := run.End(ctx, Ended, ending, KeptEnded); err != nil {
		return nil, err
	}
	standing := &Ending{}
	return standing, run.Get(ctx, Ended, standing)
}

// Claim makes sure that a part of a run is done once, even if someone resets its workflow. It reports whether the caller may do it.
func Claim(ctx context.Context, run *exchange.Topic, part string) (bool, error) {
	return run.Decide(ctx, "worker/"+part, rand.Text())
}

// AttemptPart names an attempt for [Claim].
func AttemptPart(attempt int) string { return fmt.Sprint("attempt ", attempt) }

// Withdraw ends a run, unless a worker has taken it.
func Withdraw(ctx context.Context, run *exchange.Topic) (tooLate bool, err error) {
	for attempt := 1; attempt <= flow.MaxAttempts; attempt++ {
		if own, err := Claim(ctx, run, AttemptPart(attempt)); err == nil && !own || errors.Is(err, exchange.ErrEnded) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	_, err = End(ctx, run, &Ending{Code: exit.Failure, Problem: "The run was withdrawn before it started."})
	return false, err
}
