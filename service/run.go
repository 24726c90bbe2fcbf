package service

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/run/ipc"
)

// Run is the one execution of a review. Its methods may be called at the same time.
type Run struct {
	id      string
	cancel  context.CancelFunc
	stop    func()
	journal journal
	// begun is closed once the run has an id, and done once it has a result or an error.
	begun, done chan struct{}
	result      *RunResult
	err         *ServiceError
}

// Execute starts the run of a review, and returns once it is on record. The end of ctx cancels the run. If the files or
// the selection are no longer as reviewed, or the run cannot be recorded, it starts nothing and returns an error.
//
// A review is executed at most once, by whatever processes share the user's run records. Every later call joins the
// first run, whether it is over or not, so a caller that is in doubt can always call again.
func (s *Service) Execute(ctx context.Context, review *Review) (*Run, error) {
	return s.launch(ctx, order{Op: ipc.Execute}, review)
}

// launch gives an order that makes a review's run.
func (s *Service) launch(ctx context.Context, o order, review *Review) (*Run, error) {
	if err := review.validate(); err != nil {
		return nil, err
	}
	kept := *review
	kept.Request.SecretVariables = maps.Clone(review.Request.SecretVariables)
	kept.Targets, kept.Plays = slices.Clone(review.Targets), slices.Clone(review.Plays)
	o.Request, o.Review = &kept.Request, &kept
	ctx, cancel := context.WithCancel(ctx)
	own, stop := *s, make(chan struct{})
	own.stop = stop
	r := &Run{cancel: cancel, stop: sync.OnceFunc(func() { close(stop) }), begun: make(chan struct{}), done: make(chan struct{})}
	go r.supervise(ctx, own, o)
	select {
	case <-r.begun:
	case <-r.done:
		if r.id == "" && r.err != nil {
			return nil, r.err
		}
	}
	return r, nil
}

// ID returns the id of the run's record, as "muster runs" shows it. It is empty if the muster program was lost before it
// gave one, and could not be started again.
func (r *Run) ID() string { return r.id }

// Events yields the run's events that come after the one numbered after, as they happen, until the run or ctx ends.
// Give 0 to have them all. The run never waits for a reader, and there may be any number of them, or none.
func (r *Run) Events(ctx context.Context, mode Mode, after int) iter.Seq[Event] {
	return r.journal.events(ctx, mode, after)
}

// Cancel stops the run and returns at once. A task that has begun on a host is interrupted, and nothing is undone.
// On a Run that joined an earlier call's, it only stops the waiting.
func (r *Run) Cancel() { r.cancel() }

// StopAfterBatch lets the current serial batch, or else the current play, come to its end, and starts no other. It returns
// at once. If work was left, the result is cancelled, and has final stats. On a Run that joined an earlier call's, it does nothing.
func (r *Run) StopAfterBatch() { r.stop() }

// Wait returns the result, however the run ended. It returns an error only where this Run joined an earlier call's and
// did not see it end: it was cancelled, or the records failed.
func (r *Run) Wait() (*RunResult, error) {
	if <-r.done; r.err != nil {
		return nil, r.err
	}
	return r.result, nil
}

func (r *Run) supervise(ctx context.Context, s Service, o order) {
	defer close(r.done)
	defer r.cancel()
	var begin sync.Once
	emit := func(e Event) {
		if e.RunID == "" {
			r.journal.add(e)
			return
		}
		begin.Do(func() { r.id = e.RunID; r.journal.add(e); close(r.begun) })
	}
	r.result, r.err = conclude(ctx, o, emit, s.converse)
	if r.err != nil {
		r.journal.add(Event{Type: EventError, Error: r.err})
	} else {
		r.journal.add(Event{Type: EventResult, Result: r.result})
	}
}

// conclude has a child make the review's run. If that child is lost, a second one settles the run's record and gives the
// result from there, so that this call and any retry agree.
func conclude(ctx context.Context, o order, emit func(Event), converse func(context.Context, order, func(channels) error) error) (*RunResult, *ServiceError) {
	review := o.Review
	first := &follower{review: review, emit: emit}
	lost := converse(ctx, o, first.follow)
	if lost == nil {
		return first.result, first.refusal
	}
	second := &follower{review: review, emit: emit}
	err := converse(ctx, order{Op: ipc.Settle, Request: &review.Request, Review: review}, second.follow)
	switch {
	case err == nil && second.result != nil:
		return second.result, nil
	case first.opening == ipc.Joined || errors.Is(lost, errNotOrdered):
		// This call did nothing. To call the targets not started could be false, if it is a retry.
		if second.refusal != nil {
			return nil, second.refusal
		}
		return nil, unavailable(lost)
	}
	return new(runresult.Interrupted(review.Targets, statusOf(ctx.Err() != nil), nil)), nil
}
