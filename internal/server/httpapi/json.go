package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/service"
)

// Decode reads one JSON document of at most limit bytes. Its errors are a [*service.ServiceError].
func Decode(r io.Reader, limit int, into any) error {
	text, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(text) > limit {
		return errorf(service.RequestTooLarge, "The input may have at most %d bytes.", limit)
	}
	if err == nil {
		err = json.Unmarshal(bom.Trim(text), into)
	}
	if err != nil {
		return errorf(service.InvalidRequest, "The input is not the JSON that was expected: %v.", err)
	}
	return nil
}

func reply(w http.ResponseWriter, status int, v any) error {
	text, err := json.Marshal(v)
	if err != nil {
		return err
	}
	send(w, status, "application/json", append(text, '\n'))
	return nil
}

func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTime))
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs no telling
}

func errorf(code service.Code, format string, args ...any) error {
	return &service.ServiceError{Code: code, Stage: "request", Message: fmt.Sprintf(format, args...)}
}

// Refusal returns the one form in which every door reports an error.
func Refusal(err error) service.Event {
	refused, ok := errors.AsType[*service.ServiceError](err)
	if !ok {
		refused = &service.ServiceError{Code: service.Unavailable, Stage: "request", Message: err.Error()}
	}
	return service.Event{Type: service.EventError, Error: refused}
}

func refuse(w http.ResponseWriter, err error) {
	refusal := Refusal(err)
	status := map[service.Code]int{
		service.InvalidRequest: http.StatusBadRequest, service.RequestTooLarge: http.StatusRequestEntityTooLarge,
		service.Unauthorized: http.StatusUnauthorized, service.Forbidden: http.StatusForbidden,
		service.NotFound: http.StatusNotFound, service.RunExpired: http.StatusGone, service.Busy: http.StatusTooManyRequests,
		service.FilesChanged: http.StatusConflict, service.SelectionChanged: http.StatusConflict,
		service.PlanStale: http.StatusConflict, service.AlreadyApplied: http.StatusConflict,
		service.StoreUnavailable: http.StatusServiceUnavailable, service.Unavailable: http.StatusServiceUnavailable,
		service.Interrupted: http.StatusServiceUnavailable,
	}[refusal.Error.Code]
	_ = reply(w, cmp.Or(status, http.StatusUnprocessableEntity), refusal) // it can always be written as JSON
}
