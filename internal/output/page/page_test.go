package page

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire/taskresult"
)

const hostile = "</script><!--<img src=x onerror=alert(1)><script>alert(1)</script>{{script}}\x1b[2J\u009b\u202e"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fixture writes one run to a store.
type fixture struct {
	testing.TB
	store    *record.Store
	run      *record.Run
	recorder *record.Recorder
	hosts    []string
}

func newStore(t testing.TB) *record.Store {
	store := must(record.Open(record.Options{Path: filepath.Join(t.TempDir(), "runs.db"), Diffs: true, Output: true, Timeout: time.Hour}))
	t.Cleanup(func() { store.Close() })
	return store
}

func begin(t testing.TB, store *record.Store, name string, hosts ...string) *fixture {
	run := must(store.Begin(record.Start{Request: record.Request{Playbooks: []string{name}, Limit: name}, Targets: hosts, Launch: true}))
	t.Cleanup(run.Close)
	f := &fixture{t, store, run, run.Record(&mask.Secrets{}), hosts}
	f.recorder.Emit(&event.PlayStart{ID: 1, Name: name, Hosts: hosts})
	return f
}

// task ends a task on every host: as verified and ok, unless adjust changes that or takes the task away.
func (f *fixture) task(name string, adjust func(i int, r *event.Result)) {
	task := &event.TaskStart{Title: name, Action: "copy", Hosts: f.hosts}
	for i, host := range f.hosts {
		r := &event.Result{
			Task: task, Host: host, State: taskresult.OK, Connection: "ssh", Evidence: taskresult.Verified, Values: &value.Dict{}, Duration: time.Millisecond,
		}
		if adjust(i, r); r.Task != nil {
			f.recorder.Emit(r)
		}
	}
}

func fail(r *event.Result, state taskresult.State, format string, args ...any) {
	r.State, r.Failure = state, diag.Errorf(diag.Execution, diag.Pos{}, format, args...)
}

func (f *fixture) finish(stats runresult.Stats, code int, notes record.Notes) []byte {
	if err := f.recorder.Close(); err != nil {
		f.Fatal(err)
	}
	if err := f.run.Finish(runresult.Finished(f.hosts, stats, code), notes); err != nil {
		f.Fatal(err)
	}
	return must(Report(f.store, must(f.store.Get(f.run.ID))))
}

func hostileReport(t testing.TB) []byte {
	f := begin(t, newStore(t), hostile, hostile)
	f.task(hostile, func(_ int, r *event.Result) {
		r.State, r.ShowDiff, r.Changes = taskresult.Changed, true, []taskresult.Change{{What: hostile}}
		r.Values = value.DictOf("stdout", hostile, "diff", value.DictOf("before", "", "after", hostile+"\n"))
	})
	f.task("fails", func(_ int, r *event.Result) { fail(r, taskresult.Failed, "%s", hostile) })
	return f.finish(nil, 2, record.Notes{Error: hostile})
}

func TestTextCannotLeaveItsElement(t *testing.T) {
	html := hostileReport(t)
	if bytes.Count(html, []byte("</script>")) != 2 || bytes.Contains(html, []byte("<!--")) || bytes.ContainsAny(html, "\x1b\u009b") {
		t.Errorf("text got out:\n%s", html)
	}
	var got snapshot
	if err := json.Unmarshal(regexp.MustCompile(`application/json">(.*?)</script>`).FindSubmatch(html)[1], &got); err != nil || got.Run.Targets[0] != hostile {
		t.Errorf("got %+v, %v", got, err)
	}
	if !bytes.Contains(html, []byte("default-src 'none'")) || !bytes.Contains(html, []byte("connect-src 'none'")) {
		t.Error("the policy allows a network")
	}
}

func TestHandler(t *testing.T) {
	f := begin(t, newStore(t), "site.yml", "a")
	f.task("first", func(int, *event.Result) {})
	f.finish(nil, 0, record.Notes{})
	for request, want := range map[string]string{
		"GET /":                                 `200 .*id="tiles"`,
		"GET /fleet.json?offset=-5":             `200 .*"hosts":\[\],"matching":0`,
		"GET /host.json?name=b":                 `404 `,
		"GET /runs":                             `200 .*<canvas>`,
		"GET /runs.json":                        `200 .*site.yml`,
		"GET /run.json?after=0&id=" + f.run.ID:  `200 .*"first"`,
		"GET /run.json?after=99&id=" + f.run.ID: `200 .*"journal":\{"cells":\[\],"position":99\}`,
		"GET /run.json?after=0&id=%3Cb%3E":      `404 text/plain`,
		"GET /run.json?after=x&id=" + f.run.ID:  `400 `,
		"POST /":                                `405 `,
		"GET /assets/page.html":                 `404 `,
	} {
		method, target, _ := strings.Cut(request, " ")
		w := httptest.NewRecorder()
		Handler(f.store, nil).ServeHTTP(w, httptest.NewRequest(method, target, http.NoBody))
		got := fmt.Sprintf("%d %s %s", w.Code, w.Header().Get("Content-Type"), w.Body)
		if !regexp.MustCompile("(?s)^"+want).MatchString(got) || !strings.Contains(w.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'") {
			t.Errorf("%s: got %.300s", request, got)
		}
	}
}
