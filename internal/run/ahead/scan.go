package ahead

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// Scout knows the tasks that hosts have before them.
type Scout interface {
	// Explore evaluates a host's current task and those after it, for as long as the scan lets it.
	Explore(ctx context.Context, host string, scan *Scan)
	// Travelling says that the current task costs a round trip on some host, and so will on the others.
	Travelling()
	// Hosts is how many take these tasks side by side.
	Hosts() int
}

type scoutKey struct{}

// With returns a context whose calls may bring a scout's guesses along.
func With(ctx context.Context, s Scout) context.Context { return context.WithValue(ctx, scoutKey{}, s) }

// A task that is evaluated before its turn costs its host one credit, and one that changes nothing at its turn earns two.
// So guessing at most triples the work of evaluating, and a run that keeps changing things does none.
const (
	maxCredit   = 256
	leastCredit = 8
	// creditTime of evaluating costs one more.
	creditTime = 5 * time.Millisecond
)

// Judge gives a host credit for a task that has ended, or takes most of it away.
func (r *Reads) Judge(name string, changed bool) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if h := r.hosts[name]; h != nil && changed {
		h.credit /= 4
	} else if h != nil {
		h.credit = min(h.credit+2, maxCredit)
	}
}

// These bound the answers that wait for their tasks: on one host, and on all.
const (
	maxAnswers   = 128
	maxInAll     = 8192
	leastAnswers = 4
)

// The errors of [Scan.Ask].
var (
	// ErrUnanswered is for a call whose result is not known yet.
	ErrUnanswered error = value.Unknown("the host has not answered yet")
	// ErrEnough says that there is no use in looking further.
	ErrEnough = errors.New("nothing more is to be read ahead")
)

// Scan gathers the questions for one host. It is for one goroutine.
type Scan struct {
	reads *Reads
	name  string
	// first is where the current task's first call goes. Guessing never logs in elsewhere.
	first     *fleet.Target
	questions []*answer
	asked     map[question]bool
	// steps is how many tasks have been begun.
	steps, credit, room int
}

// Step is called before each task, and reports whether to evaluate it.
func (s *Scan) Step() bool {
	s.steps++
	return s.steps <= s.credit && len(s.questions) < s.room
}

// UnderWay reports whether the current task makes a call.
func (s *Scan) UnderWay() bool { return s.first != nil }

// Earliest says how early a call may travel.
type Earliest int

// The limits.
const (
	Anytime Earliest = iota
	// WithItsTask is for a secret. A later task may never come, for the very reason that the host is not to have it.
	WithItsTask
	// AtItsTurn is for a call that is timed.
	AtItsTurn
)

// Ask returns the result of a call if that has been read ahead. Otherwise it notes the call, if that may travel.
func (s *Scan) Ask(to *fleet.Target, call *wire.Call, earliest Earliest) (*wire.Result, error) {
	r, current := s.reads, s.steps == 1
	if s.first == nil {
		s.first = to
	}
	if r.Dress != nil {
		r.Dress(to, call)
	}
	a, ok := r.pose(to, call)
	switch {
	case !r.onlyReads(call) || len(s.questions) >= s.room:
		return nil, ErrEnough
	case !ok || earliest == AtItsTurn || current && s.asked[a.question] || to.Settings.Endpoint != s.first.Settings.Endpoint:
		return nil, ErrUnanswered
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.host(s.name)
	switch known := h.answers[a.question]; {
	case known == nil && (current || earliest == Anytime && h.mayTry(to.Settings)):
		s.note(a)
	case known == nil || !known.ended() || known.result == nil:
	case known.result.Declined:
		return nil, ErrEnough
	default:
		return known.result.Clone(), nil
	}
	return nil, ErrUnanswered
}

func (s *Scan) note(a *answer) {
	s.questions, s.asked[a.question] = append(s.questions, a), true
}

// mayTry reports whether a way may be taken for a task that may never come. One that needs a password is left to its task.
func (h *host) mayTry(way connection.Settings) bool {
	worked, tried := h.reached[way]
	return worked || !tried && way.Become.Password == "" && (way.Become.Method == "" || way.Become.Method == "sudo")
}

// explore runs a scan that starts with some questions. It returns nil where the host has no credit.
func (r *Reads) explore(ctx context.Context, scout Scout, name string, first []*answer) *Scan {
	s := &Scan{reads: r, name: name, asked: map[question]bool{}}
	r.mu.Lock()
	h := r.host(name)
	for q, a := range h.answers {
		if a.ended() && (a.result == nil || time.Since(a.arrived) >= maxAge) {
			delete(h.answers, q)
		}
	}
	s.credit, s.room = h.credit, len(first)+max(leastAnswers, min(maxAnswers, maxInAll/scout.Hosts()))-len(h.answers)
	stopped := r.stopped
	r.mu.Unlock()
	if stopped || s.credit < leastCredit || s.room <= len(first) {
		return nil
	}
	for _, a := range first {
		s.first = a.to
		s.note(a)
	}
	began := time.Now()
	scout.Explore(ctx, name, s)
	r.mu.Lock()
	defer r.mu.Unlock()
	h.credit -= s.steps + int(time.Since(began)/creditTime)
	return s
}

// keep sends questions off, and keeps the answers to all but the first so many for later.
func (r *Reads) keep(name string, questions []*answer, own int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return false
	}
	h := r.host(name)
	r.send(h, questions)
	if h.answers == nil {
		h.answers = make(map[question]*answer, len(questions))
	}
	for _, a := range slices.Backward(questions[own:]) {
		a.again, h.answers[a.question] = h.answers[a.question], a
	}
	return true
}

// scout sends a task's own questions off with guesses of the next, and reports whether it has. Alone they go as ordinary
// calls, which can act without a second trip.
func (r *Reads) scout(ctx context.Context, to *fleet.Target, own []*answer) bool {
	scout, _ := ctx.Value(scoutKey{}).(Scout)
	if scout == nil {
		return false
	}
	if scout.Travelling(); len(own) == 0 {
		return false
	}
	s := r.explore(ctx, scout, to.Host, slices.Clip(own))
	return s != nil && len(s.questions) > len(own) && r.keep(to.Host, s.questions, len(own))
}
