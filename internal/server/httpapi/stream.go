package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/muster/muster/service"
)

// heartbeat is how often a stream says something, so that a proxy keeps it open through a long task.
const heartbeat = 15 * time.Second

// ParseMode reads the name of a progress mode. Its error is a [*service.ServiceError].
func ParseMode(name string) (service.Mode, error) {
	if mode := service.Mode(name); mode == service.Summary || mode == service.Detail {
		return mode, nil
	}
	return "", errorf(service.InvalidRequest, "The progress mode is summary or detail, not %q.", name)
}

// stream sends a run's progress as server-sent events, and ends after its result.
func (a *api) stream(w http.ResponseWriter, r *http.Request) error {
	mode, err := ParseMode(cmp.Or(r.URL.Query().Get("progress"), string(service.Summary)))
	if err != nil {
		return err
	}
	after, err := strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), "0"))
	if err != nil || after < 0 {
		return errorf(service.InvalidRequest, "Last-Event-ID must be the id of an event.")
	}
	release, err := a.streams.take("streams")
	if err != nil {
		return err
	}
	defer release()
	state, err := a.state(r.Context(), r.PathValue("id"), a.find(r.PathValue("id")))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	out := &eventStream{w: w, state: state, mode: mode, last: after}
	for out.beat(r.Context()) && r.Context().Err() == nil {
		continue
	}
	if !out.begun {
		w.WriteHeader(http.StatusNoContent) // the client has had it all, and this tells it not to come back
	}
	return nil
}

// eventStream is one client's place in a run's events.
type eventStream struct {
	w     http.ResponseWriter
	state *runState
	mode  service.Mode
	last  int
	begun bool
}

// beat sends the events of one heartbeat, and reports whether there may be more to send.
func (s *eventStream) beat(ctx context.Context) bool {
	ctx, stop := context.WithTimeout(ctx, heartbeat)
	defer stop()
	if s.state.Result == nil && !s.push(":\n\n") {
		return false
	}
	for e := range s.state.events(ctx, s.mode, s.last) {
		data, _ := json.Marshal(e) // it holds only what was read from JSON
		text := fmt.Sprintf("data: %s\n\n", data)
		if s.last = e.Sequence; s.last > 0 {
			text = fmt.Sprintf("id: %d\n%s", s.last, text)
		}
		if !s.push(text) || e.Type == service.EventResult || e.Type == service.EventError {
			return false
		}
	}
	return ctx.Err() != nil
}

// push gives up on a client that does not read. That one can come back for the rest.
func (s *eventStream) push(text string) bool {
	s.begun = true
	controller := http.NewResponseController(s.w)
	_ = controller.SetWriteDeadline(time.Now().Add(writeTime))
	_, err := io.WriteString(s.w, text)
	return err == nil && controller.Flush() == nil
}
