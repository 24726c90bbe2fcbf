package webhook

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/standing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestNewsIsSignedRetriedAndOutlivesARestart(t *testing.T) {
	dir := t.TempDir()
	store := must(record.Open(record.Options{Path: filepath.Join(dir, "runs.db"), Timeout: time.Hour}))
	defer store.Close()
	note := must(record.ReadNote[int](store, "test"))
	announce := func(name string) {
		must(0, note.Save(standing.NewNews(standing.ScheduleFailingStarted, time.Now(), standing.About{Schedule: name})))
	}
	var said strings.Builder
	o := Options{SecretFile: filepath.Join(dir, "secret"), Store: store, Log: log.New(&said, "", 0), Every: time.Millisecond}
	got, answers := make(chan standing.News), make(chan int)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, verifier := must(io.ReadAll(r.Body)), must(standardwebhooks.NewWebhook(strings.TrimSpace(string(must(os.ReadFile(o.SecretFile))))))
		var item standing.News
		if err := verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &item) != nil || item.ID != r.Header.Get("Webhook-Id") || r.URL.Path != "/hush" {
			t.Errorf("%s %s: %v", r.URL, body, err)
		}
		got <- item
		status := <-answers
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	defer receiver.Close()
	o.URL = receiver.URL + "/hush"
	start := func() (*Sender, func()) {
		s, done := must(New(o)), make(chan struct{})
		ctx, cancel := context.WithCancel(t.Context())
		go func() { s.Run(ctx); close(done) }()
		return s, func() { cancel(); <-done }
	}
	expect := func(name string) string {
		t.Helper()
		item := <-got
		if item.Data.Schedule != name {
			t.Errorf("got %+v, want %s", item, name)
		}
		return item.ID
	}

	announce("before its time")
	s, stop := start()
	announce("one")
	announce("two")
	for _, status := range []int{500, 0, 307, 204} {
		expect("one")
		answers <- status
	}
	id := expect("two")
	stop()
	answers <- 500
	if waiting, delivered, failures, _ := s.Counts(); waiting != 1 || delivered != 1 || failures != 3 {
		t.Errorf("%d wait, %d were delivered and %d attempts failed", waiting, delivered, failures)
	}
	if strings.Contains(said.String(), "hush") || !strings.Contains(said.String(), "answered 307") {
		t.Errorf("it said %s", &said)
	}
	_, stop = start()
	if expect("two") != id {
		t.Error("it has another id")
	}
	answers <- 200
	stop()

	must(0, os.WriteFile(o.SecretFile, []byte(strings.Repeat("hush!", 5)), 0o600))
	if _, err := New(o); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("a bad secret gave %v", err)
	}
}
