package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire/taskresult"
)

func play(hosts ...string) *event.PlayStart { return &event.PlayStart{ID: 1, Name: "p", Hosts: hosts} }

func task(name string, hosts ...string) *event.TaskStart {
	return &event.TaskStart{Title: name, RawName: name, Action: "copy", Hosts: hosts}
}

func ended(t *event.TaskStart, host string, state taskresult.State) *event.Result {
	return &event.Result{Task: t, Host: host, State: state, Connection: "ssh", Evidence: taskresult.Verified, Values: &value.Dict{}}
}

func recordEvents(t testing.TB, r *Run, secrets []string, events ...event.Event) *Journal {
	t.Helper()
	var known mask.Secrets
	known.AddValue(value.ListOf(secrets))
	rec := r.Record(&known)
	for _, e := range events {
		rec.Emit(e)
	}
	check(t, rec.Close())
	return must(r.store.Journal(must(r.store.Get(r.ID)), 0))
}

func journalOf(t *testing.T, o Options, secrets []string, events ...event.Event) *Journal {
	t.Helper()
	return recordEvents(t, begin(t, open(t, o), Start{}), secrets, events...)
}

func outline(j *Journal) (lines []string) {
	for row := range j.Rows() {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(row.Task, " ", row.Host, " ", row.Verdict(), " ", row.Skip)))
	}
	return lines
}

func testBatchesShareATaskAndRepeatsDoNot(t *testing.T, at site) {
	one, two, lost := task("t", "a"), task("t", "b"), task("u", "b")
	j := journalOf(t, at.options, nil,
		play("a"), one, ended(one, "a", taskresult.OK), one, ended(one, "a", taskresult.Changed),
		play("b"), two, ended(two, "b", taskresult.Unreachable),
		&event.Excluded{Title: "x", Hosts: []string{"b"}}, lost)
	if diff := cmp.Diff([]string{"t a ok", "t b unreachable", "t a changed", "x b skipped tags"}, outline(j)); diff != "" {
		t.Error(diff)
	}
	if len(j.Plays) != 1 || len(j.Tasks) != 4 || j.Tasks[3].Name != "u" || !slices.Equal(j.Contacted, []int{0}) {
		t.Errorf("got %+v", j.Texts)
	}
}

// telling returns a looped task's events, with text in every place that could be kept.
func telling(text string, noLog bool) []event.Event {
	t := task("title "+text, "a")
	t.RawName, t.NoLog = "raw", noLog
	diff := value.DictOf("before", "", "after", "key\n"+text+"\n")
	item := ended(t, "a", taskresult.Changed)
	item.Item, item.ShowDiff, item.NoLog, item.Delegate, item.Values = &event.Item{Label: text}, true, noLog, text, value.DictOf("diff", diff)
	sum := ended(t, "a", taskresult.Failed)
	sum.Looped, sum.NoLog, sum.Delegate, sum.Condition, sum.Duration = true, noLog, text, text, time.Second
	sum.Advice = text
	sum.Changes = []taskresult.Change{{What: text, Before: text, After: text}}
	sum.Failure = diag.Errorf(diag.Execution, diag.Pos{}, "%s%s", strings.Repeat(".", maxText-9), text)
	sum.Values = value.DictOf("stdout", "printed "+text, "stdout_lines", strings.Split(text, "\n"), text, 1, "results", []any{item.Values})
	return []event.Event{play("a"), t, item, sum}
}

func testWhatIsKept(t *testing.T, at site) {
	for _, o := range []Options{{}, {Diffs: true}, {Output: true}} {
		d := journalOf(t, at.with(o), nil, telling("text", false)...).Details[0]
		if strings.Contains(d.Diff, "+text") != o.Diffs || strings.Contains(d.Output, "printed text") != o.Output ||
			strings.Contains(d.Output, "after") || d.Changes[0].After != "text" || !strings.HasSuffix(d.Message, "text") {
			t.Errorf("%+v kept %+v", o, d)
		}
	}
}

func testNoLogKeepsOnlyStateStageAndTime(t *testing.T, at site) {
	j := journalOf(t, at.with(Options{Diffs: true, Output: true}), nil, telling("hush", true)...)
	if diff := cmp.Diff([]Detail{{State: taskresult.Failed, Stage: diag.Execution, NoLog: true}}, j.Details); diff != "" {
		t.Error(diff)
	}
	if text := must(json.Marshal(j)); bytes.Contains(text, []byte("hush")) || j.Cells[0].Took != 1e6 {
		t.Errorf("got %s", text)
	}
}

func testSecretsAreMaskedBeforeTextIsCutQuotedOrDiffed(t *testing.T, at site) {
	const secret = "hush\"hush\nhush<hush"
	j := journalOf(t, at.with(Options{Diffs: true, Output: true}), []string{"hu", secret + "\n", "!", "after"}, telling(secret, false)...)
	if text := must(json.Marshal(j)); bytes.Contains(text, []byte("sh")) || !strings.Contains(j.Details[0].Diff, "+"+mask.Mark) {
		t.Errorf("got %s", text)
	}
}

func TestASecretThatIsLearntLateIsWiped(t *testing.T) {
	s := open(t, Options{Diffs: true, Output: true})
	r := begin(t, s, Start{})
	var secrets mask.Secrets
	rec := r.Record(&secrets)
	events := telling("hushhush", false)
	for _, e := range events {
		rec.Emit(e)
	}
	for len(must(s.Journal(must(s.Get(r.ID)), 0)).Cells) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	secrets.Add("hushhush")
	check(t, rec.Close())
	dir := filepath.Dir(s.options.Path)
	for _, entry := range must(os.ReadDir(dir)) {
		if bytes.Contains(must(os.ReadFile(filepath.Join(dir, entry.Name()))), []byte("hushhush")) {
			t.Errorf("%s holds the secret", entry.Name())
		}
	}
}

func fleet(hosts, tasks int) []event.Event {
	names := make([]string, hosts)
	for i := range names {
		names[i] = fmt.Sprint("host", i)
	}
	events := []event.Event{play(names...)}
	for i := range tasks {
		t := task(fmt.Sprint("task ", i), names...)
		t.Pos = diag.Pos{File: "roles/web/tasks/main.yml", Line: i + 1}
		events = append(events, t)
		for _, host := range names {
			e := ended(t, host, taskresult.OK)
			if i%10 == 0 {
				e.State, e.Changes = taskresult.Changed, []taskresult.Change{{What: "mode", Before: "0644", After: "0600"}}
			}
			events = append(events, e)
		}
	}
	return events
}

func testStretchesJoinUp(t *testing.T, at site) {
	j := journalOf(t, at.options, nil, fleet(holdAt/10+1, 11)...)
	lines := outline(j)
	if len(lines) != (holdAt/10+1)*11 || lines[len(lines)-1] != fmt.Sprintf("task 10 host%d changed", holdAt/10) || j.Position < 2 {
		t.Errorf("%d results in %d stretches, the last %q", len(lines), j.Position, lines[len(lines)-1])
	}
}

func TestAFullStoreHoldsNothingUp(t *testing.T) {
	s := open(t, Options{})
	r := begin(t, s, Start{})
	check(t, s.db.exec("PRAGMA max_page_count = 1")) // which stops it at its present size
	rec := r.Record(&mask.Secrets{})
	for _, e := range fleet(holdAt/10, 30) {
		rec.Emit(e)
	}
	if err := rec.Close(); err == nil || !strings.Contains(err.Error(), "full") {
		t.Errorf("got %v", err)
	}
	check(t, r.Finish(fine(), Notes{Partial: true}))
}

func TestCompare(t *testing.T) {
	same, gone, added := task("same", "a"), task("gone", "a"), task("new", "a")
	before := journalOf(t, Options{}, nil, play("a", "b"),
		ended(same, "a", taskresult.OK), ended(same, "b", taskresult.OK), ended(same, "a", taskresult.OK), ended(gone, "b", taskresult.OK))
	after := journalOf(t, Options{}, nil, play("a", "b"),
		ended(added, "a", taskresult.OK), ended(same, "a", taskresult.Changed), ended(same, "b", taskresult.Changed), ended(same, "a", taskresult.OK))
	want := []Difference{
		{"p", "new", "absent", "ok", []string{"a"}}, {"p", "same", "ok", "changed", []string{"a", "b"}}, {"p", "gone", "ok", "absent", []string{"b"}},
	}
	if diff := cmp.Diff(want, CompareTasks(before, after)); diff != "" {
		t.Error(diff)
	}
}

func TestRetry(t *testing.T) {
	hosts, stats := []string{"idle", "ok", "failed"}, runresult.Stats{"ok": {OK: 1}, "failed": {Failures: 1}}
	for want, r := range map[string]runresult.RunResult{
		"failed":         runresult.Finished(hosts, stats, 0),
		"idle failed":    runresult.Finished(hosts, stats, 2),
		"idle ok failed": runresult.Interrupted(hosts, runresult.StatusCancelled, nil),
	} {
		if got := strings.Join(Retry(&Info{Result: &r}), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// BenchmarkRun measures all that recording adds to a run, from opening the store to closing it.
func BenchmarkRun(b *testing.B) {
	for _, size := range [][2]int{{1, 1}, {10, 50}, {1000, 200}} {
		b.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(b *testing.B) {
			events, options := fleet(size[0], size[1]), Options{Path: filepath.Join(b.TempDir(), "runs.db"), Keep: 20}
			targets := events[0].(*event.PlayStart).Hosts
			b.ReportAllocs()
			for b.Loop() {
				s := must(Open(options))
				r := must(s.Begin(Start{Targets: targets, Launch: true}))
				var secrets mask.Secrets
				secrets.Add("hunter2")
				rec := r.Record(&secrets)
				for _, e := range events {
					rec.Emit(e)
				}
				check(b, rec.Close())
				check(b, r.Finish(runresult.Finished(targets, nil, 0), Notes{}))
				r.Close()
				check(b, s.Close())
			}
		})
	}
}
