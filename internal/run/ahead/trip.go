package ahead

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// A trip is questions that travel to a host together.
type trip struct {
	to *fleet.Target
	// actions is how many the run had counted as it left.
	actions uint64
	cancel  context.CancelFunc
	// heard counts its answers.
	heard atomic.Int64
	// answered is closed with its first answer, or its end. done is closed once err is set.
	answered, done chan struct{}
	err            error
}

// An answer is what becomes of a question.
type answer struct {
	question
	to   *fleet.Target
	call *wire.Call
	trip *trip
	// before is the one that its trip brings first, until it has come itself.
	before *answer
	// again is the next with the same question, as of two roles that each refresh apt's lists.
	again *answer

	// done is closed once the rest is set. Without a result, its trip has failed or stopped short of it.
	done    chan struct{}
	result  *wire.Result
	arrived time.Time
}

func (a *answer) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// wait returns once the answer is there. If ctx ends first, so does the reading on the host.
func (a *answer) wait(ctx context.Context) error { return a.trip.await(ctx, a.done) }

func (t *trip) await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		t.cancel()
		<-t.done
		return ctx.Err()
	}
}

// failure returns err, or else why the trip found no way to a helper. A task must not try that again: a second wrong
// password may lock the account. Any other failure has changed nothing, so its task just makes the call.
func (t *trip) failure(err error) error {
	if err != nil {
		return err
	}
	select {
	case <-t.done:
	default:
		return nil
	}
	located, _ := errors.AsType[*diag.Error](t.err)
	if connection.NeverReached(t.err) || located != nil && located.Stage == diag.Become {
		return t.err
	}
	return nil
}

// send has questions leave, in one trip for each way. The caller holds the lock.
func (r *Reads) send(h *host, questions []*answer) {
	for len(questions) > 0 {
		way := questions[0].way
		other := func(a *answer) bool { return a.way != way }
		together := slices.DeleteFunc(slices.Clone(questions), other)
		questions = slices.DeleteFunc(slices.Clone(questions), func(a *answer) bool { return !other(a) })

		// Later tasks will wait for it, so it ends with the context of none.
		ctx, cancel := context.WithCancel(context.Background())
		t := &trip{to: together[0].to, actions: h.actions, cancel: cancel, answered: make(chan struct{}), done: make(chan struct{})}
		calls := make([]*wire.Call, len(together))
		for i, a := range together {
			if a.trip, calls[i], a.call = t, a.call, nil; i > 0 {
				a.before = together[i-1]
			}
		}
		h.flying = append(h.flying, t)
		r.trips.Go(func() { r.fly(ctx, h, t, calls, together) })
	}
}

func (r *Reads) fly(ctx context.Context, h *host, t *trip, calls []*wire.Call, answers []*answer) {
	defer t.cancel()
	began, stopped := time.Now(), false
	err := r.Fleet.Call(ctx, t.to, calls, func(i int, result *wire.Result) {
		a := answers[i]
		t.heard.Add(1)
		if a.arrived = time.Now(); !stopped || !result.Declined { // or else the helper has not looked at it
			a.result = result
		}
		stopped = stopped || result.Declined || value.Truth(result.Values.At("failed"))
		r.mu.Lock()
		a.before = nil // or it would keep every result before it
		r.mu.Unlock()
		if close(a.done); i == 0 {
			close(t.answered)
		}
	})
	if ctx.Err() == nil {
		r.tried(t.to, began, err)
	}
	r.mu.Lock()
	h.flying = slices.DeleteFunc(h.flying, func(other *trip) bool { return other == t })
	r.mu.Unlock()
	t.err = err
	next := t.heard.Load()
	if close(t.done); next == 0 {
		close(t.answered)
	}
	for _, a := range answers[next:] {
		close(a.done)
	}
}

// patience is how long a call waits for the next answer of a trip that may be of no use.
const patience = time.Second

// land returns once nothing is being read ahead on a machine. A reader could hold what an action needs: a mount, an
// account, a program's file.
func (r *Reads) land(ctx context.Context, machine string) error {
	r.mu.Lock()
	flying := slices.Clone(r.host(machine).flying)
	r.mu.Unlock()
	for _, t := range flying {
		for heard := int64(-1); heard != t.heard.Load(); {
			heard = t.heard.Load()
			select {
			case <-t.done:
			case <-ctx.Done():
			case <-time.After(patience):
			}
		}
		t.cancel()
		<-t.done
	}
	return ctx.Err()
}

// Land does that waiting at once, for a task that must not spend its own time on it.
func (r *Reads) Land(ctx context.Context, machine string) {
	if r == nil {
		return
	}
	r.mu.Lock()
	early := r.host(machine).early
	r.mu.Unlock()
	if early == nil { // or else the trip is the task's own
		_ = r.land(ctx, machine) // the task sees for itself that ctx has ended
	}
}
