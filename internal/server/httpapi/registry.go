package httpapi

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/service"
)

// How many the server remembers. Older reviews and plans can no longer be used, and older runs are answered from their
// records, without their progress.
const (
	keptReviews = 100
	keptRuns    = 32
	keptPlans   = 32
)

// registry holds the reviews that wait to be executed, their plans, and the runs that were started here.
type registry struct {
	service *service.Service
	store   *record.Store
	project project
	maxRuns int
	// ctx ends, and so cancels every run, when the server is to stop.
	ctx     context.Context
	running sync.WaitGroup

	mu sync.Mutex
	// reviews, plans and ended have the oldest first.
	reviews  []*service.Review
	plans    []*service.Plan
	ended    []string
	runs     map[string]*execution // by the review's id
	draining bool
}

// execution is a call of Execute or Apply, which all the requests for one review share.
type execution struct {
	// started is closed once run or err is set, and done once the run is over.
	started, done chan struct{}
	run           *service.Run
	err           error
	cancel        context.CancelFunc
}

func (g *registry) add(review *service.Review) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.reviews) == keptReviews {
		g.reviews = slices.Delete(g.reviews, 0, 1)
	}
	g.reviews = append(g.reviews, review)
}

// waiting returns nil for a review that is unknown, or whose run is over.
func (g *registry) waiting(id string) *service.Review {
	g.mu.Lock()
	defer g.mu.Unlock()
	return first(g.reviews, func(r *service.Review) bool { return r.ID == id })
}

func first[T any](items []*T, wanted func(*T) bool) *T {
	if at := slices.IndexFunc(items, wanted); at >= 0 {
		return items[at]
	}
	return nil
}

// launcher makes a review's run.
type launcher func(context.Context, *service.Review) (*service.Run, error)

// start launches a review if it is waiting, and says whether it did. The run does not belong to any one request.
func (g *registry) start(id string, launch launcher) (x *execution, launched bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	review := first(g.reviews, func(r *service.Review) bool { return r.ID == id })
	switch {
	case g.runs[id] != nil || review == nil:
		return g.runs[id], false, nil
	case g.draining:
		return nil, false, errorf(service.Unavailable, "The server is stopping.")
	case len(g.runs)-len(g.ended) >= g.maxRuns:
		return nil, false, errorf(service.Busy, "The server has %d runs under way, which is its limit.", g.maxRuns)
	}
	ctx, cancel := context.WithCancel(g.ctx)
	x = &execution{started: make(chan struct{}), done: make(chan struct{}), cancel: cancel}
	g.runs[id] = x
	g.running.Go(func() { g.supervise(ctx, review, launch, x) })
	return x, true, nil
}

func (g *registry) supervise(ctx context.Context, review *service.Review, launch launcher, x *execution) {
	defer x.cancel()
	if x.err = g.project.admit(&review.Request); x.err == nil { // a link may have moved since the review
		x.run, x.err = launch(ctx, review)
	}
	if x.err != nil {
		g.mu.Lock()
		delete(g.runs, review.ID)
		g.mu.Unlock()
		close(x.started)
		return
	}
	close(x.started)
	_, _ = x.run.Wait() // the clients fetch that
	g.retire(review)
	close(x.done)
}

// retire gives up a finished run's place, and forgets its review with the secrets in it.
func (g *registry) retire(review *service.Review) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reviews = slices.DeleteFunc(g.reviews, func(r *service.Review) bool { return r == review })
	if g.ended = append(g.ended, review.ID); len(g.ended) > keptRuns {
		delete(g.runs, g.ended[0])
		g.ended = g.ended[1:]
	}
}

// drain starts no more runs, and waits for those under way to end.
func (g *registry) drain() {
	g.mu.Lock()
	g.draining = true
	g.mu.Unlock()
	g.running.Wait()
}

func (g *registry) find(id string) *execution {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.runs[id]
}

// runState is what a client is told of a review's run.
type runState struct {
	ReviewID string `json:"review_id"`
	RunID    string `json:"run_id"`
	// Result is null while the run is under way.
	Result *service.RunResult `json:"result"`

	// live is nil where this comes from the record.
	live *execution
}

// state describes a review's run: the execution, if there is one here, or else its record.
func (g *registry) state(ctx context.Context, id string, x *execution) (*runState, error) {
	if x == nil {
		return g.recorded(id)
	}
	select {
	case <-x.started:
	case <-ctx.Done():
		return nil, errorf(service.Interrupted, "The request ended before the run had started.")
	}
	if x.err != nil {
		return nil, x.err
	}
	s := &runState{ReviewID: id, RunID: x.run.ID(), live: x}
	var err error
	select {
	case <-x.done:
		s.Result, err = x.run.Wait()
	default:
	}
	return s, err
}

func (g *registry) recorded(id string) (*runState, error) {
	info, err := g.store.ByReview(id)
	switch {
	case errors.Is(err, record.ErrNotFound):
		return nil, errorf(service.NotFound, "No review of that id has a run. One that was never executed is forgotten after %d newer ones, or a restart.", keptReviews)
	case errors.Is(err, record.ErrExpired):
		return nil, errorf(service.RunExpired, "This review has been executed, and the record of that run is no longer kept.")
	case err != nil:
		return nil, errorf(service.StoreUnavailable, "The run records cannot be read: %v", err)
	}
	return &runState{ReviewID: id, RunID: info.ID, Result: info.Result}, nil
}

// events is [service.Run.Events], or for a run that is known only by its record, its result.
func (s *runState) events(ctx context.Context, mode service.Mode, after int) iter.Seq[service.Event] {
	return func(yield func(service.Event) bool) {
		if s.live == nil {
			if s.Result != nil {
				yield(service.Event{Type: service.EventResult, Result: s.Result})
			}
			return
		}
		for e := range s.live.run.Events(ctx, mode, after) {
			if e.Type == service.EventResult {
				<-s.live.done // so that a client which acts on it finds the run over, and its place free
			}
			if !yield(e) {
				return
			}
		}
	}
}
