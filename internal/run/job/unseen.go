package job

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/ahead"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire"
)

// Unseen returns the runner for [Runner.Guess]. It has no hosts, no Python and no operator, and tells nobody anything.
func (r *Runner) Unseen() *Runner {
	files := r.Files.Unseen()
	return &Runner{
		Config: r.Config, Files: files, Templates: r.Templates.Unseen(files), Vars: r.Vars, Router: action.Router{Native: r.Router.Native},
		Resolver: r.Resolver.WithoutPlugins(), Emit: func(event.Event) {}, ValuesAreRead: func() bool { return false },
		Connection: r.Connection, Check: r.Check, Diff: r.Diff, NoLog: r.NoLog, InjectFacts: r.InjectFacts, Verbosity: r.Verbosity,
		seen: r,
	}
}

// guess is the part of a job that runs before its turn, to learn which calls it will make.
type guess struct {
	scan *ahead.Scan
	// enough ends the job's loop.
	enough context.CancelFunc
}

// Guess does a job before its turn, with a copy of its host's variables, and gives its calls to a scan. The error is a
// [value.Unknown] where the result is not known, and [ahead.ErrEnough] where the tasks after it are not worth guessing.
func (r *Runner) Guess(ctx context.Context, assigned *Assignment, host string, known *vars.Host, scan *ahead.Scan) (*Result, error) {
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	j := &Job{Host: host, runner: r, assigned: assigned, hostVars: known, guess: &guess{scan, enough}}
	if j.Run(ctx); ctx.Err() != nil {
		return nil, ahead.ErrEnough
	}
	for _, part := range slices.Concat(j.Result.Parts(), []*Result{j.Result}) {
		if unknown, ok := errors.AsType[value.Unknown](part.Failure()); ok {
			return nil, unknown
		}
	}
	return j.Result, nil
}

// giveUp ends a guess, and the scan with it.
func (g *guess) giveUp() error {
	g.enough()
	return ahead.ErrEnough
}

// ask stands in for making a call.
func (to *remote) ask(target *fleet.Target, call *wire.Call) (*wire.Result, error) {
	a := to.attempt
	if to.async > 0 {
		return nil, a.job.guess.giveUp()
	}
	earliest := ahead.Anytime
	if a.task.Keywords[playbook.Timeout] != nil {
		earliest = ahead.AtItsTurn
	} else if to.noLog || a.templar.HasReadSecret() || a.runner.seen.Files.Secrets.Echoes(call.Args) {
		earliest = ahead.WithItsTask
	}
	result, err := a.job.guess.scan.Ask(target, call, earliest)
	if errors.Is(err, ahead.ErrEnough) {
		return nil, a.job.guess.giveUp()
	}
	return result, err
}

// sleep waits between two tries or two items, in which time the host is meant to change.
func (a *attempt) sleep(ctx context.Context, d time.Duration) error {
	if a.job.guess != nil {
		return a.job.guess.giveUp()
	}
	defer a.runner.Ahead.Discard()
	return interrupt.Sleep(ctx, d)
}

// discardAfter drops what has been read ahead, if an action may have had an effect other than through its calls.
func (a *attempt) discardAfter(act *action.Action) {
	if !act.Harmless {
		a.runner.Ahead.Discard()
	}
}
