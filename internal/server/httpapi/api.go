package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/service"
)

// The bounds on what clients may have under way.
const (
	maxReviewing = 4
	maxStreams   = 256
	reviewTime   = 5 * time.Minute
	// writeTime is how long a client may take over one response or event.
	writeTime = 30 * time.Second
)

// api is the routes under /v1.
type api struct {
	*registry
	capabilities                 *service.Capabilities
	inventories                  []string
	reviewing, planning, streams semaphore
}

func newAPI(runs *registry) *api {
	return &api{registry: runs, reviewing: make(semaphore, maxReviewing), planning: make(semaphore, runs.maxRuns), streams: make(semaphore, maxStreams)}
}

// semaphore bounds how many requests do one thing at a time. Those past the bound are refused, and do not queue.
type semaphore chan struct{}

func (p semaphore) take(what string) (release func(), err error) {
	select {
	case p <- struct{}{}:
		return func() { <-p }, nil
	default:
		return nil, errorf(service.Busy, "The server has %d %s under way, which is its limit.", cap(p), what)
	}
}

// route is a handler that returns its refusal.
type route func(http.ResponseWriter, *http.Request) error

func (h route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h(w, r); err != nil {
		refuse(w, err)
	}
}

// routes is the whole API. A review has one run, so the run goes by the review's id, which a client has even when the
// answer to its POST was lost.
func (a *api) routes() map[string]route {
	return map[string]route{
		"GET /v1/capabilities":             a.getCapabilities,
		"POST /v1/reviews":                 a.review,
		"POST /v1/reviews/{id}/run":        a.execute,
		"GET /v1/reviews/{id}/run":         a.getRun,
		"GET /v1/reviews/{id}/run/events":  a.stream,
		"POST /v1/reviews/{id}/run/cancel": a.cancel,
		"POST /v1/reviews/{id}/run/stop":   a.stop,
		"POST /v1/reviews/{id}/plans":      a.plan,
		"GET /v1/plans/{plan}":             a.getPlan,
		"GET /v1/plans/{plan}/page":        a.getPlanPage,
		"POST /v1/plans/{plan}/apply":      a.apply,
		"GET /v1/schemas/{name}":           getSchema,
	}
}

func (a *api) handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, h := range a.routes() {
		mux.Handle(pattern, h)
	}
	mux.Handle("/", route(func(_ http.ResponseWriter, r *http.Request) error {
		return errorf(service.NotFound, "There is no such route for %s. They are listed in /v1/schemas/openapi.json.", r.Method)
	}))
	return mux
}

func (a *api) getCapabilities(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, a.capabilities)
}

func getSchema(w http.ResponseWriter, r *http.Request) error {
	text, err := fs.ReadFile(service.Schemas(), r.PathValue("name"))
	if err != nil {
		return errorf(service.NotFound, "There is no such schema.")
	}
	return reply(w, http.StatusOK, json.RawMessage(text))
}

func (a *api) review(w http.ResponseWriter, r *http.Request) error {
	release, err := a.reviewing.take("reviews")
	if err != nil {
		return err
	}
	defer release()
	var request service.Request
	if err := Decode(r.Body, service.MaxRequestSize, &request); err != nil {
		return err
	}
	if err := cmp.Or(admitInventories(&request, a.inventories), a.project.admit(&request)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.Context(), reviewTime)
	defer cancel()
	review, err := a.service.Review(ctx, request)
	if err != nil {
		return err
	}
	a.add(review)
	return reply(w, http.StatusCreated, review)
}

func (a *api) execute(w http.ResponseWriter, r *http.Request) error {
	x, _, err := a.start(r.PathValue("id"), a.service.Execute)
	if err != nil {
		return err
	}
	return a.replyState(w, r, r.PathValue("id"), x)
}

func (a *api) getRun(w http.ResponseWriter, r *http.Request) error {
	return a.replyState(w, r, r.PathValue("id"), a.find(r.PathValue("id")))
}

func (a *api) replyState(w http.ResponseWriter, r *http.Request, id string, x *execution) error {
	state, err := a.state(r.Context(), id, x)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, state)
}

func (a *api) cancel(w http.ResponseWriter, r *http.Request) error {
	x := a.find(r.PathValue("id"))
	if x != nil {
		x.cancel()
	}
	state, err := a.state(r.Context(), r.PathValue("id"), x)
	if err != nil {
		return err
	}
	if x == nil && state.Result == nil {
		return errorf(service.NotFound, "Another process has this run, and only that one can cancel it.")
	}
	return reply(w, http.StatusOK, state)
}

// stop goes through the record, and so reaches the run of another process too.
func (a *api) stop(w http.ResponseWriter, r *http.Request) error {
	state, err := a.state(r.Context(), r.PathValue("id"), a.find(r.PathValue("id")))
	if err != nil {
		return err
	}
	info, err := a.store.ByReview(state.ReviewID)
	if err == nil {
		err = a.store.Stop(info)
	}
	if err != nil && !errors.Is(err, record.ErrEnded) {
		return errorf(service.StoreUnavailable, "The run could not be told to stop: %v", err)
	}
	return reply(w, http.StatusOK, state)
}
