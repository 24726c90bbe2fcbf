package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/output/record"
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

// Either an attempt launches the run, or it is revoked. The first to say so decides.
const launched, revoked = "launched", "revoked"

func launchOf(attempt int) string { return fmt.Sprint("worker/launch ", attempt) }

// Launch has it on record that an attempt is about to contact some targets. After an error it must not.
func Launch(ctx context.Context, run *exchange.Topic, attempt int, targets []string) error {
	if err := run.Set(ctx, Targets, targets); err != nil {
		return err
	}
	won, err := run.Decide(ctx, launchOf(attempt), launched)
	if err == nil && !won {
		err = exchange.ErrEnded
	}
	return err
}

// revoke keeps the first so many attempts from launching, and reports whether that was in time.
func revoke(ctx context.Context, run *exchange.Topic, attempts int) (inTime bool, err error) {
	for attempt := 1; attempt <= attempts; attempt++ {
		if inTime, err = run.Decide(ctx, launchOf(attempt), revoked); errors.Is(err, exchange.ErrEnded) {
			return false, nil
		} else if !inTime {
			break
		}
	}
	return inTime, err
}

// Withdraw ends a run, unless it has gone too far for that to leave no trace.
func Withdraw(ctx context.Context, run *exchange.Topic) (tooLate bool, err error) {
	inTime, err := revoke(ctx, run, flow.MaxAttempts)
	if inTime {
		_, err = End(ctx, run, &Ending{Code: exit.Failure, Problem: "The run was withdrawn before it started."})
	}
	return !inTime && err == nil, err
}

// Settle keeps a lost attempt from doing any more. It ends the run and returns how, unless another attempt may make it:
// one that has not contacted a host can be repeated. The URL is that of the record.
func Settle(ctx context.Context, run *exchange.Topic, loss flow.Loss, url string) (*Ending, error) {
	if err := run.Keep(ctx, KeptOpen); err != nil {
		return nil, err
	}
	mayRetry, err := revoke(ctx, run, loss.Number)
	if err != nil {
		return nil, err
	}
	if mayRetry && !loss.Last {
		_, err := run.Shut(ctx, Output(loss.Number))
		return nil, err
	}
	var targets []string
	if err := run.Get(ctx, Targets, &targets); err != nil && !errors.Is(err, exchange.ErrMissing) && !errors.Is(err, exchange.ErrEnded) {
		return nil, err
	}
	status, ending := runresult.StatusFailed, &Ending{Code: exit.Failure}
	if loss.Cancelled {
		status, ending.Code = runresult.StatusCancelled, exit.Interrupted
	}
	if mayRetry {
		ending.Result, ending.Problem = new(runresult.NotLaunched(targets, status)), "No worker came to start the run, so no host was contacted."
		return End(ctx, run, ending)
	}
	ending.Result = new(runresult.Interrupted(targets, status, nil))
	ending.Problem = fmt.Sprintf("The worker that controlled the run was lost, so its targets are indeterminate. To finish it: muster resume %s", loss.Run)
	if result := recorded(url, loss.Run); result != nil && result.ExitCode != nil {
		ending.Result, ending.Code = result, exit.Code(*result.ExitCode)
		ending.Problem = fmt.Sprintf("The worker that controlled the run was lost after it had recorded the result, which 'muster runs show %s' has.", loss.Run)
	}
	return End(ctx, run, ending)
}

// recorded returns the result that the record has of a run, or nil.
func recorded(url, id string) *runresult.RunResult {
	store, err := record.Open(record.Options{URL: url})
	if err != nil {
		return nil
	}
	defer store.Close()
	info, err := store.Get(id)
	if err != nil {
		return nil
	}
	return info.Result
}

// HangUp ends both streams of a relay, and returns how much of its requests it may have had.
func HangUp(ctx context.Context, run *exchange.Topic, s flow.Summons) (taken int64, err error) {
	requests, answers := Link(s.Number, s.Link)
	if taken, err = run.Shut(ctx, requests); err == nil {
		_, err = run.Shut(ctx, answers)
	}
	return taken, err
}
