package controller

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cluster/progress"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/review"
)

// custody notes how far the run has come, for whoever finds this controller gone, and keeps it from what the earlier ones began.
type custody struct {
	log     *progress.Log
	earlier *progress.Account
	tracker *unfinished.Tracker
	// provisional is true where the hosts take the run back unless it comes to its end.
	provisional bool
	// broken is the first read of variables that went with an earlier controller.
	broken atomic.Pointer[diag.Error]

	mu   sync.Mutex
	play string
	busy map[string]bool
	met  map[review.TieKind]bool
}

// commit does not return if the run has been given up, or given to another.
func (c *custody) commit() {
	if c.log.Commit() != nil {
		os.Exit(1)
	}
}

// note adds an entry that must be there before the run goes on.
func (c *custody) note(e progress.Entry) {
	c.log.Add(e)
	c.commit()
}

// Follow is part of [run.Cluster].
func (c *custody) Follow(tracker *unfinished.Tracker) {
	c.tracker, tracker.Also = tracker, func(e unfinished.Entry) { c.log.Add(progress.Entry{Ledger: &e}) }
}

// Launch is part of [run.Cluster].
func (c *custody) Launch(targets []string) { c.note(progress.Entry{Launch: true, Targets: targets}) }

// TakesOver is part of [run.Cluster].
func (c *custody) TakesOver() bool { return c.earlier.Launched }

// starting comes before all that may change something for a host, and waits until the log says so. What a local
// task writes goes with this controller, whatever its host is called.
func (c *custody) starting(host string, local bool) {
	c.mu.Lock()
	if !c.busy[host] {
		c.busy[host] = true
		c.log.Add(progress.Entry{Started: host})
	}
	c.mu.Unlock()
	if local || inventory.IsLocalName(host) {
		c.meet(review.ControllersFiles, diag.Pos{})
	}
	c.commit()
}

// MayWrite comes before what may write a file on the controller, which another would lack.
func (c *custody) MayWrite() {
	c.meet(review.ControllersFiles, diag.Pos{})
	c.commit()
}

// enter notes that a play has begun, unless that is known.
func (c *custody) enter(play string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.play != play {
		c.play, c.met = play, map[review.TieKind]bool{}
		c.log.Add(progress.Entry{Play: play})
	}
}

// meet notes a tie of the current play, which the review may not have seen.
func (c *custody) meet(kind review.TieKind, pos diag.Pos) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.met != nil && !c.met[kind] {
		c.met[kind] = true
		c.log.Add(progress.Entry{Tie: new(review.NewTie(kind, c.play, pos))})
	}
}

// Earlier is part of [engine.Custody].
func (c *custody) Earlier(play, host string) engine.HostEnd { return c.earlier.Earlier(play, host) }

// Meet is part of [engine.Custody].
func (c *controller) Meet(play string, t *playbook.Task, a *action.Action) error {
	c.enter(play)
	for _, kind := range review.TiesOf(c.operator.Config, t, a) {
		if c.meet(kind, t.Pos); c.earlier.Binds(review.Tie{Kind: kind, Play: play}) {
			return tied("%s ties this task to hosts whose work went with a lost worker.", kind)
		}
	}
	if err := c.broken.Load(); err != nil {
		return err // whatever made light of it, nothing is to build on that
	}
	return nil
}

// VariablesOf is part of [vars.Gone].
func (c *custody) VariablesOf(host string) error {
	return c.refuseRead(c.earlier.Taken(host), "The variables of %s went with a lost worker.", host)
}

// ActiveHosts is part of [vars.Gone].
func (c *custody) ActiveHosts() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.refuseRead(c.earlier.Binds(review.Tie{Kind: review.ActiveHosts, Play: c.play}), "Who was in the play at this task went with a lost worker.")
}

func (c *custody) refuseRead(gone bool, format string, args ...any) error {
	if !gone {
		return nil
	}
	err := tied(format, args...)
	c.broken.CompareAndSwap(nil, err)
	return err
}

func tied(format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Execution, diag.Pos{}, format, args...).WithHint("The review could not see that, so the run had moved here. Run the playbook again.")
}

// Ended is part of [engine.Custody].
func (c *controller) Ended(play string, ends []engine.HostEnd) {
	if c.provisional || c.tracker == nil || len(ends) == 0 {
		return
	}
	c.enter(play)
	c.tracker.Ledger() // for the handlers that have been paid
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, end := range ends {
		if delete(c.busy, end.Host); c.router.IsLost(end.Host) {
			ends[i].Fate = engine.Lost
		}
	}
	c.log.Add(progress.Entry{Ends: ends})
}

// Lost is part of [run.Cluster].
func (c *controller) Lost() []string { return append(c.router.Lost(), c.earlier.Lost()...) }

// Conclude is part of [run.Cluster].
func (c *controller) Conclude(result *runresult.RunResult, notes *record.Notes, cutShort bool) {
	c.note(progress.Entry{Closing: true})
	if c.result = result; !c.TakesOver() {
		return
	}
	if notes.Partial = true; cutShort {
		all, err := progress.Close(c.ctx, c.topic, c.Number)
		if err != nil {
			os.Exit(1) // whoever settles the run comes to the same
		}
		*result = all.Result(result.Status, result.ExitCode)
		return
	}
	*result = c.earlier.Over(*result)
	unfinished := map[string]bool{}
	for _, u := range result.Unfinished {
		unfinished[u.Host] = true
	}
	var waiting []string
	for _, t := range result.Targets {
		if t.Outcome == runresult.NotStarted && unfinished[t.Host] {
			waiting = append(waiting, t.Host)
		}
	}
	if lost := c.earlier.Lost(); len(lost) > 0 && len(waiting) > 0 && result.Status == runresult.StatusFailed {
		notes.Error = fmt.Sprintf("%s did not start: the failures passed a play's limit, with %s, which the lost worker had started, among them.", console.Listed(waiting), console.Listed(lost))
		c.operator.Warn(diag.Warning{Msg: notes.Error})
	}
}

// sameTargets refuses to go on with a run whose batches may no longer be what they were.
func (c *custody) sameTargets(targets []string) error {
	if c.TakesOver() && !slices.Equal(targets, c.earlier.Review.Targets) {
		return diag.Errorf(diag.Selection, diag.Pos{}, "The plays no longer select the hosts that they did at the lost worker, so the run cannot go on here.")
	}
	return nil
}

// watched is a [engine.Foreign] whose actions start their hosts, since a plugin may act without making any call.
type watched struct {
	engine.Foreign
	custody *custody
}

func (w watched) Action(t *playbook.Task, name string, native *action.Action) (*action.Action, error) {
	found, err := w.Foreign.Action(t, name, native)
	if found == nil || found.Native {
		return found, err
	}
	wrapped := *found
	wrapped.Run = before(found.Run, func(t *action.Task) error {
		w.custody.starting(t.Host, !found.OneCall) // or it is only a module
		return nil
	})
	return &wrapped, err
}
