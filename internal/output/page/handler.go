package page

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/standing"
)

// historyLength is how many runs the live page lists.
const historyLength = 200

// Handler serves the live pages: the fleet at /, a host at /host and the runs at /runs. The JSON files beside them, which they
// poll, are their own and no API. Schedules may be nil. The handler checks no permission: whoever reaches it reads every record.
func Handler(store *record.Store, schedules func() []standing.Schedule) http.Handler {
	runs, runsPolicy := runsDocument("null", "'self'")
	fleet, fleetPolicy := fleetDocument("null")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /runs", func(w http.ResponseWriter, _ *http.Request) { sendPage(w, http.StatusOK, runs, runsPolicy) })
	for _, pattern := range []string{"GET /{$}", "GET /host"} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { sendPage(w, http.StatusOK, fleet, fleetPolicy) })
	}
	mux.HandleFunc("GET /fleet.json", func(w http.ResponseWriter, r *http.Request) {
		hosts, err := store.Fleet()
		view := selectHosts(hosts, r.URL.Query())
		if schedules != nil {
			view.Schedules = schedules()
		}
		respond(w, view, err)
	})
	mux.HandleFunc("GET /host.json", func(w http.ResponseWriter, r *http.Request) {
		host, history, err := store.Host(r.URL.Query().Get("name"))
		respond(w, map[string]any{"host": host, "history": history}, err)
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
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func sendPage(w http.ResponseWriter, status int, html []byte, policy string) {
	w.Header().Set("Content-Security-Policy", policy+"; frame-ancestors 'none'")
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(html) // it fails only where the client has gone
}

func respond(w http.ResponseWriter, data any, err error) {
	switch {
	case errors.Is(err, record.ErrNotFound), errors.Is(err, record.ErrNoHost):
		http.Error(w, err.Error(), http.StatusNotFound)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(data) // it fails only where the client has gone
	}
}
