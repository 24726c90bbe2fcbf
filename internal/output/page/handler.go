package page

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/muster/muster/internal/output/record"
)

// historyLength is how many runs the live page lists.
const historyLength = 200

// Handler serves the live page at /, and beside it the two files that it polls, runs.json and run.json. Those are the
// page's own, and no API. The handler checks no permission: whoever reaches it reads every record.
func Handler(store *record.Store) http.Handler {
	html, policy := document("null", "'self'")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(html) // it fails only where the client has gone
	})
	mux.HandleFunc("GET /runs.json", func(w http.ResponseWriter, _ *http.Request) {
		runs, err := store.List(historyLength)
		respond(w, append([]*record.Info{}, runs...), err)
	})
	mux.HandleFunc("GET /run.json", func(w http.ResponseWriter, r *http.Request) {
		after, err := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
		if err != nil {
			http.Error(w, "after must be a number", http.StatusBadRequest)
			return
		}
		var s snapshot
		if s.Run, err = store.Get(r.URL.Query().Get("id")); err == nil {
			s.Flags = s.Run.Request.Flags()
			s.Journal, err = store.Journal(s.Run, after)
		}
		respond(w, s, err)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func respond(w http.ResponseWriter, data any, err error) {
	switch {
	case errors.Is(err, record.ErrNotFound):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(data) // it fails only where the client has gone
	}
}
