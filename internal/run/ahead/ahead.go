// Package ahead saves the round trips of the tasks that find nothing to do.
//
// When a call has to travel, a [Scout] guesses those of the host's next tasks, and they travel with it, as questions that
// the host may answer only by reading. An answer is used if a task, evaluated at its real turn, makes the very same call,
// and nothing has acted since the question left. That holds for an action on any host, since hosts share databases and
// file systems. So no result depends on a guess being right.
package ahead

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// maxAge is how long an answer stays good. A host also changes for reasons of its own.
const maxAge = 10 * time.Second

// Reads is a fleet that keeps the answers to calls which have not been made yet. Set its fields before the first call.
// The methods that are its own do nothing on a nil Reads.
type Reads struct {
	fleet.Fleet
	Modules module.Catalog
	// Effects counts what has acted on the controller, out of the fleet's sight.
	Effects func() uint64
	// Dress, if set, does to a guess what the fleets on top of this one will do to the real call.
	Dress func(*fleet.Target, *wire.Call)

	trips sync.WaitGroup
	width width

	mu      sync.Mutex
	hosts   map[string]*host
	actions uint64
	// stopped is true once something acts in the background, with no end that the run would see.
	stopped bool
}

// Over returns r, which passes its calls on to some hosts, or else those.
func (r *Reads) Over(hosts fleet.Fleet) fleet.Fleet {
	if r == nil {
		return hosts
	}
	r.Fleet = hosts
	return r
}

// host is what has been asked of one host. It is guarded by the lock of its [Reads].
type host struct {
	// answers are those to the questions that left while the run had counted so many actions.
	answers map[question]*answer
	actions uint64
	// flying are the trips that have not ended.
	flying []*trip
	// credit is how many tasks may be evaluated before their turn.
	credit int
	// reached has, for each way to the host that has been tried, whether it worked.
	reached map[connection.Settings]bool
	// early is the trip that set out while the host's task was waiting for a fork.
	early *trip
}

// question is a call, and the way that it takes.
type question struct {
	way  connection.Settings
	asks wire.Question
}

// host returns the state of a host, without the answers that are no longer good. The caller holds the lock.
func (r *Reads) host(name string) *host {
	h := r.hosts[name]
	if h == nil {
		h = &host{credit: maxCredit, reached: map[connection.Settings]bool{}}
		if r.hosts == nil {
			r.hosts = map[string]*host{}
		}
		r.hosts[name] = h
	}
	if now := r.actions + r.Effects(); h.actions != now {
		h.answers, h.actions = nil, now
	}
	return h
}

// Discard throws away all that has been read ahead. It is called after whatever may have changed a host, or given it time
// to change.
func (r *Reads) Discard() {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.actions++
	}
}

// pose returns a call as a question, if reading may be enough to answer it and there is a round trip to save.
func (r *Reads) pose(to *fleet.Target, call *wire.Call) (*answer, bool) {
	if !r.onlyReads(call) || !savesATrip(to) {
		return nil, false
	}
	early, asks, ok := call.AsAhead()
	return &answer{question: question{to.Settings, asks}, to: to, call: early, done: make(chan struct{})}, ok
}

// savesATrip reports whether a target is one that is read ahead.
func savesATrip(to *fleet.Target) bool {
	return to.Host == to.Machine && to.Settings.Connection != connection.Local
}

// onlyReads reports whether a call may well end without acting.
func (r *Reads) onlyReads(call *wire.Call) bool {
	spec := r.Modules.Find(call.Module)
	return spec != nil && spec.MayAnswerAhead(call)
}

// Call implements [fleet.Fleet].
func (r *Reads) Call(ctx context.Context, to *fleet.Target, calls []*wire.Call, deliver func(int, *wire.Result)) error {
	done, err := r.answer(ctx, to, calls, deliver)
	if err != nil || done == len(calls) {
		return err
	}
	if err := r.land(ctx, to.Machine); err != nil { // the guesses behind a call that was declined
		return err
	}
	if plan := calls[done].Plan; done > 0 && plan != nil { // the helper has not seen the call that it builds on
		plan.Known = calls[0].Plan.Known
	}
	began := time.Now()
	err = r.Fleet.Call(ctx, to, calls[done:], func(i int, result *wire.Result) {
		if result.Acted || !r.onlyReads(calls[done+i]) {
			r.Discard()
		}
		deliver(done+i, result)
	})
	if err != nil && !connection.NeverReached(err) {
		r.Discard()
	}
	r.tried(to, began, err)
	return err
}

// answer delivers the results of as many of the first calls as reading settles, and returns how many those are.
func (r *Reads) answer(ctx context.Context, to *fleet.Target, calls []*wire.Call, deliver func(int, *wire.Result)) (done int, err error) {
	if err := r.earlyFailure(ctx, to); err != nil {
		return 0, err
	}
	var own []*answer
	for _, call := range calls {
		a, ok := r.pose(to, call)
		if !ok {
			break
		}
		own = append(own, a)
	}
	for ; done < len(own); done++ {
		a := r.take(to.Host, own[done].question)
		if a == nil {
			break
		}
		if err := a.wait(ctx); err != nil || a.result != nil && a.result.Declined {
			return done, err
		}
		if a.result == nil || !r.stillGood(a) {
			break
		}
		deliver(done, a.result)
	}
	if done == len(calls) || !savesATrip(to) {
		return done, nil
	}
	// What is on its way also lets a scout see further.
	if err := r.land(ctx, to.Machine); err != nil || !r.scout(ctx, to, own[done:]) {
		return done, err
	}
	// These have left at their turn, so they count whatever happens elsewhere meanwhile.
	for _, a := range own[done:] {
		if err := a.wait(ctx); err != nil || a.result == nil || a.result.Declined {
			return done, a.trip.failure(err)
		}
		deliver(done, a.result)
		done++
	}
	return done, nil
}

// take returns the answer to a question, which may still be on its way, or nil.
func (r *Reads) take(name string, q question) *answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.host(name)
	a := h.answers[q]
	if delete(h.answers, q); a != nil && a.again != nil {
		h.answers[q] = a.again
	}
	// Behind a wrong guess, such as of a search that is never made, it could be any time in coming.
	if a == nil || !a.ended() && a.before != nil && !a.before.ended() {
		return nil
	}
	return a
}

func (r *Reads) stillGood(a *answer) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return a.trip.actions == r.actions+r.Effects() && time.Since(a.arrived) < maxAge
}

// tried notes how a way to a host has fared.
func (r *Reads) tried(to *fleet.Target, began time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.host(to.Machine)
	if len(h.reached) == 0 && err == nil {
		r.width.loggedIn(time.Since(began))
	}
	h.reached[to.Settings] = err == nil
}

// Start implements [fleet.Fleet].
func (r *Reads) Start(ctx context.Context, to *fleet.Target, call *wire.Call, limit time.Duration) (*wire.Result, error) {
	if err := r.land(ctx, to.Machine); err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.stopped = true
	r.actions++
	r.mu.Unlock()
	return r.Fleet.Start(ctx, to, call, limit)
}

// Raw implements [fleet.Fleet].
func (r *Reads) Raw(ctx context.Context, to *fleet.Target, line string, stdin []byte, live io.Writer) (connection.Output, error) {
	if err := r.land(ctx, to.Machine); err != nil {
		return connection.Output{}, err
	}
	defer r.Discard()
	return r.Fleet.Raw(ctx, to, line, stdin, live)
}

// Reset implements [fleet.Fleet]. A new login may have other groups, and so see other files.
func (r *Reads) Reset(ctx context.Context, to *fleet.Target) {
	_ = r.land(ctx, to.Machine) // a run that is ending ends the logins anyway
	defer r.Discard()
	r.Fleet.Reset(ctx, to)
}

// Close implements [fleet.Fleet].
func (r *Reads) Close() {
	r.mu.Lock()
	r.stopped = true
	for _, h := range r.hosts {
		for _, t := range h.flying {
			t.cancel()
		}
	}
	r.mu.Unlock()
	r.trips.Wait()
	r.Fleet.Close()
}
