package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/progress"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/run/exit"
)

// Settle keeps a lost attempt from doing any more. It ends the run, unless there is work that another attempt may do: all of
// it before the launch, and then that of the hosts which have not started. The URL is that of the record.
func Settle(ctx context.Context, run *exchange.Topic, loss flow.Loss, url string) (flow.Outcome, error) {
	account, err := giveUp(ctx, run, loss)
	ending := &Ending{}
	switch {
	case errors.Is(err, exchange.ErrEnded):
		err = run.Get(ctx, Ended, ending)
	case err != nil:
	case !loss.Last && !account.Closing && (!account.Launched || len(account.Waiting()) > 0 && account.Obstacle() == ""):
		return flow.Outcome{Launched: account.Launched}, nil
	default:
		ending = endingOf(account, loss)
	}
	if err == nil {
		err = CloseRecord(url, loss.Run, ending, account != nil && account.Closing)
	}
	if err == nil {
		ending, err = End(ctx, run, ending)
	}
	if err != nil {
		return flow.Outcome{}, err
	}
	return ending.Outcome(), nil
}

// giveUp cuts an attempt off from its hosts and its client, and returns how far the run has come.
func giveUp(ctx context.Context, run *exchange.Topic, loss flow.Loss) (*progress.Account, error) {
	if err := cmp.Or(run.Keep(ctx, KeptOpen), run.Set(ctx, GivenUp(loss.Number), true)); err != nil {
		return nil, err
	}
	for link := 1; link <= loss.Links; link++ {
		if _, err := HangUp(ctx, run, flow.Summons{Attempt: loss.Attempt, Link: link}); err != nil {
			return nil, err
		}
	}
	if _, err := run.Shut(ctx, Output(loss.Number)); err != nil {
		return nil, err
	}
	account, err := progress.Close(ctx, run, loss.Number)
	if err != nil {
		return nil, err
	}
	// A run that has ended meanwhile has dropped its logs.
	return account, run.Set(ctx, GivenUp(loss.Number), true)
}

// endingOf returns that of a run which gets no other controller.
func endingOf(account *progress.Account, loss flow.Loss) *Ending {
	status, ending := runresult.StatusFailed, &Ending{Code: exit.Failure}
	if loss.Cancelled {
		status, ending.Code = runresult.StatusCancelled, exit.Interrupted
	}
	if ending.Result = new(account.Result(status, nil)); !account.Launched {
		ending.Problem = "No worker has started the run, so no host was contacted."
		return ending
	}
	ending.Problem = "The worker that controlled the run was lost."
	if lost := account.Lost(); len(lost) > 0 {
		ending.Problem += fmt.Sprintf(" What became of %s is not known.", console.Listed(lost))
	}
	if waiting := account.Waiting(); len(waiting) > 0 && !loss.Cancelled && !account.Closing {
		ending.Problem += fmt.Sprintf(" %s did not start, and cannot go on elsewhere: %s.", console.Listed(waiting), cmp.Or(account.Obstacle(), "no other worker has taken the run"))
	}
	if len(ending.Result.Unfinished) > 0 {
		ending.Problem += " To finish it: muster resume " + loss.Run
	}
	return ending
}

// CloseRecord gives a run's record its ending, if it is still open. With heed, a result that it has becomes the ending's.
func CloseRecord(url, id string, ending *Ending, heed bool) error {
	store, err := record.Open(record.Options{URL: url})
	if err != nil {
		return err
	}
	defer store.Close()
	standing, err := store.Abandon(id, *cmp.Or(ending.Result, &runresult.RunResult{Status: runresult.StatusFailed}), ending.Problem)
	if errors.Is(err, record.ErrNotFound) {
		return nil
	} else if err == nil && heed && standing.ExitCode != nil {
		ending.Result, ending.Code = standing, exit.Code(*standing.ExitCode)
		ending.Problem = fmt.Sprintf("The worker that controlled the run was lost after it had recorded the result, which 'muster runs show %s' has.", id)
	}
	return err
}

// HangUp ends both streams of a relay, and returns how much of its requests it may have had.
func HangUp(ctx context.Context, run *exchange.Topic, s flow.Summons) (taken int64, err error) {
	requests, answers := Link(s.Number, s.Link)
	if taken, err = run.Shut(ctx, requests); err == nil {
		_, err = run.Shut(ctx, answers)
	}
	return taken, err
}
