package record

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open opens a store that waits as long as any test may, in a new file unless the options name one.
func open(t testing.TB, o Options) *Store {
	t.Helper()
	o.Path = cmp.Or(o.Path, filepath.Join(t.TempDir(), "a b+c?#%&=", "runs.db"))
	o.Timeout = cmp.Or(o.Timeout, 5*time.Minute)
	s, err := Open(o)
	check(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func begin(t testing.TB, s *Store, start Start) *Run {
	t.Helper()
	r, err := s.Begin(start)
	check(t, err)
	t.Cleanup(r.Close)
	return r
}

func fine() runresult.RunResult {
	return runresult.Finished([]string{"a"}, runresult.Stats{"a": {OK: 1}}, 0)
}

func ids(s *Store) (list []string) {
	for _, info := range must(s.List(-1)) {
		list = append(list, info.ID)
	}
	return list
}

func TestFilesArePrivate(t *testing.T) {
	s := open(t, Options{})
	begin(t, s, Start{Launch: true})
	dir := filepath.Dir(s.options.Path)
	entries := must(os.ReadDir(dir))
	if mode := must(os.Stat(dir)).Mode().Perm(); mode != 0o700 || len(entries) != 4 {
		t.Errorf("the folder has mode %v and holds %v", mode, entries)
	}
	for _, entry := range entries {
		if mode := must(entry.Info()).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", entry.Name(), mode)
		}
	}
}

func testOrphansAreClosedAndLiveRunsAreNot(t *testing.T, at site) {
	s, targets := open(t, at.options), []string{"a", "b"}
	begin(t, s, Start{ID: "alive", Targets: targets, Launch: true})
	begin(t, s, Start{ID: "early", Targets: targets}).Close()
	late := begin(t, s, Start{ID: "late", Targets: targets[:1], Launch: true})
	check(t, late.Retarget(targets))
	late.Close()

	other := open(t, at.options)
	var stillOpen string
	check(t, other.db.row("SELECT string_agg(id, ',') FROM runs WHERE ended IS NULL").Scan(&stillOpen))
	if stillOpen != "alive" {
		t.Errorf("open runs: %s", stillOpen)
	}
	if r := must(other.Get("early")).Result; r.Stage != runresult.PhaseLaunch || r.RemoteWorkMayHaveStarted || r.TargetSummary.NotStarted != 2 {
		t.Errorf("before the launch: %+v", r)
	}
	info := must(other.Get("late"))
	if r := info.Result; r.Status != runresult.StatusFailed || r.ExitCode != nil || r.TargetSummary.Indeterminate != 2 || !info.Ending.Lost || info.Ended != nil {
		t.Errorf("after the launch: %+v %+v", info, r)
	}
}

func testAnEndedRunStaysAsItEnded(t *testing.T, at site) {
	s := open(t, at.options)
	r := begin(t, s, Start{})
	check(t, r.Finish(runresult.NotLaunched([]string{"a"}, runresult.StatusCancelled), Notes{}))
	if a, b := r.Retarget(nil), r.Finish(fine(), Notes{}); !errors.Is(a, ErrEnded) || !errors.Is(b, ErrEnded) {
		t.Errorf("retargeting: %v; finishing: %v", a, b)
	}
	if info := must(s.Get(r.ID)); info.Launched || info.Result.Status != runresult.StatusCancelled {
		t.Errorf("got %+v", info)
	}
}

func testConcurrentRunsShareANewStoreAndOneGetsTheReview(t *testing.T, at site) {
	var group sync.WaitGroup
	var winners atomic.Int32
	for range 6 {
		group.Go(func() {
			s, err := Open(at.options)
			if err != nil {
				t.Error(err)
				return
			}
			defer s.Close()
			for _, review := range []string{"", "once"} {
				r, err := s.Begin(Start{Review: review})
				if err == nil {
					winners.Add(int32(len(review) / len("once")))
					err = r.Finish(fine(), Notes{})
					r.Close()
				}
				if err != nil && !errors.Is(err, ErrExecuted) {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	s := open(t, at.options)
	if n := len(ids(s)); n != 7 || winners.Load() != 1 || must(s.ByReview("once")).Result.Status != runresult.StatusSucceeded {
		t.Errorf("%d runs, of which %d executed the review", n, winners.Load())
	}
}

func testRetention(t *testing.T, at site) {
	s := open(t, at.with(Options{Keep: 2}))
	long := begin(t, s, Start{ID: "long"})
	for i := range 4 {
		r := begin(t, s, Start{ID: fmt.Sprint("r", i), Review: fmt.Sprint(i)})
		recordEvents(t, r, nil, play("a"))
		check(t, r.Finish(fine(), Notes{}))
	}
	check(t, long.Finish(fine(), Notes{}))
	var stretches int
	check(t, s.db.row("SELECT count(*) FROM journal").Scan(&stretches))
	if got := ids(s); !slices.Equal(got, []string{"r3", "r2", "long"}) || stretches != 2 {
		t.Errorf("kept %v and %d stretches", got, stretches)
	}
	_, found := s.ByReview("0")
	_, again := s.Begin(Start{Review: "0"})
	_, never := s.ByReview("9")
	if !errors.Is(found, ErrExpired) || !errors.Is(again, ErrExecuted) || !errors.Is(never, ErrNotFound) {
		t.Errorf("got %v; %v; %v", found, again, never)
	}
}

func testGetByPrefix(t *testing.T, at site) {
	s := open(t, at.options)
	for _, id := range []string{"ab", "abc", "xy1", "xy2"} {
		begin(t, s, Start{ID: id})
	}
	for given, want := range map[string]string{"ab": "ab", "abc": "abc", "xy2": "xy2", "xy": "", "": "", "%": "", "b": ""} {
		if info, err := s.Get(given); want == "" && !errors.Is(err, ErrNotFound) || want != "" && (err != nil || info.ID != want) {
			t.Errorf("%q: got %+v, %v", given, info, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, statement := range map[string]string{
		"later release":              "PRAGMA user_version = 999",
		"another program's database": "PRAGMA user_version = 0; PRAGMA application_id = 0",
	} {
		s := open(t, Options{})
		check(t, s.db.exec(statement))
		if _, err := Open(s.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	path := filepath.Join(t.TempDir(), "notes")
	text := strings.Repeat("not a database\n", 100)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	if _, err := Open(Options{Path: path}); err == nil || string(must(os.ReadFile(path))) != text {
		t.Errorf("a text file gave %v", err)
	}
	if _, err := Open(Options{Path: t.TempDir()}); err == nil {
		t.Error("a folder was opened")
	}
}

func TestMigrationIsAllOrNothing(t *testing.T) {
	s := open(t, Options{})
	begin(t, s, Start{ID: "old"})
	next := append(sqliteMigrations(), "ALTER TABLE runs ADD COLUMN extra TEXT DEFAULT 'new'")
	if err := s.backend.(*sqlite).migrate(append(slices.Clone(next), "NONSENSE")); err == nil || must(sqliteVersion(s.db, 99)) != len(next)-1 {
		t.Fatalf("a failed migration gave %v", err)
	}
	check(t, s.backend.(*sqlite).migrate(next))
	check(t, s.backend.(*sqlite).migrate(next))
	var extra string
	if err := s.db.row("SELECT extra FROM runs WHERE id = 'old'").Scan(&extra); extra != "new" {
		t.Errorf("got %q, %v", extra, err)
	}
}

// The store in testdata was written with the first schema, and must never be written again: every release must read
// from it what version1.json holds.
func TestReadsVersion1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.db")
	check(t, os.WriteFile(path, must(os.ReadFile("testdata/version1.db")), 0o600))
	s := open(t, Options{Path: path})
	var runs []any
	for _, id := range ids(s) {
		info := must(s.Get(id))
		runs = append(runs, map[string]any{"run": info, "results": slices.Collect(must(s.Journal(info, 0)).Rows())})
	}
	if version := must(sqliteVersion(s.db, 99)); version != len(sqliteMigrations()) || begin(t, s, Start{Ledger: []unfinished.Entry{{}}}).StopWanted() {
		t.Errorf("it is at schema %d, or takes no new run", version)
	}
	var got, want any
	check(t, json.Unmarshal(must(json.Marshal(runs)), &got))
	check(t, json.Unmarshal(must(os.ReadFile("testdata/version1.json")), &want))
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	check(t, begin(t, s, Start{}).Finish(fine(), Notes{}))
}

func TestALockedStoreCanBeReadAndOrphansShowAsLost(t *testing.T) {
	s := open(t, Options{})
	begin(t, s, Start{ID: "orphan", Targets: []string{"a"}, Launch: true}).Close()
	check(t, s.write(survivesCrash, func(session) error {
		reader := open(t, Options{Path: s.options.Path, Timeout: time.Millisecond})
		if info := must(reader.List(1))[0]; !info.Ending.Lost || info.Ending.TargetSummary.Indeterminate != 1 {
			t.Errorf("got %+v", info.Ending)
		}
		if _, err := reader.Begin(Start{}); err == nil || !strings.Contains(err.Error(), "locked") {
			t.Errorf("writing gave %v", err)
		}
		return nil
	}))
}

// Each process leaves the log behind it, and the next must not find it growing for ever.
func TestTheLogStaysShort(t *testing.T) {
	path := open(t, Options{}).options.Path + "2"
	for range 40 {
		s := open(t, Options{Path: path})
		r := begin(t, s, Start{})
		check(t, r.Finish(fine(), Notes{Error: strings.Repeat("x", 40<<10)}))
		check(t, s.Close())
	}
	if size := must(os.Stat(path + "-wal")).Size(); size > 600<<10 {
		t.Errorf("the log has %d bytes", size)
	}
}
