package record

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/testbed"
)

func TestTeam(t *testing.T) {
	server := testbed.StartPostgres(t, "log_statement=mod")
	for name, test := range map[string]func(*testing.T, *testbed.Postgres, site){
		"NoLateSecretReachesTheServer": testNoLateSecretReachesTheServer, "AnotherMachineGoesByTheLock": testAnotherMachineGoesByTheLock,
		"ManyWritersPrune": testManyWritersPrune, "Refusals": testPostgresRefusals, "Import": testImport,
		"ARunOutlivesARestart": testARunOutlivesARestart, "AClustersRunOutlivesItsController": testAClustersRunOutlivesItsController,
	} {
		t.Run(name, func(t *testing.T) { test(t, server, newSite(t, server.NewDatabase(t))) })
	}
}

// neverSaw fails if a text is in any of a server's files, or in its log of statements.
func neverSaw(t *testing.T, server *testbed.Postgres, text string) {
	t.Helper()
	if strings.Contains(server.Log(), text) {
		t.Errorf("the server was sent %q", text)
	}
	check(t, filepath.WalkDir(server.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
			t.Errorf("%s holds %q", path, text)
		}
		return nil
	}))
}

func tellingRequest(text string) Request {
	return Request{Args: text, Options: []byte(`{"forks":3,"ssh-extra-args":"` + text + `"}`), Variables: []Variables{{Names: []string{"v", "w"}, Text: "w=1 v=" + text}}}
}

func testNoLateSecretReachesTheServer(t *testing.T, server *testbed.Postgres, at site) {
	s := open(t, at.with(Options{Diffs: true, Output: true}))
	r, secrets := begin(t, s, Start{Request: tellingRequest("hushhush")}), &mask.Secrets{}
	check(t, r.Amend(tellingRequest("hushhush"), false))
	rec := tellLive(t, r, secrets, "hushhush")
	j, flags := journalNow(s, r.ID), strings.Join(must(s.Get(r.ID)).Request.Flags(), " ")
	if got := outline(j); got[0] != "raw a failed" || j.Plays[0].Name != "play {{ x }}" || j.Details[0].Message != notYet ||
		flags != "-a '********' -e 'v=********' -e 'w=********' --forks=3 --ssh-extra-args='********'" {
		t.Errorf("while it is open: %v, %+v, %s", got, j.Texts, flags)
	}
	secrets.Add("hushhush")
	r.Request = new(tellingRequest("harmless"))
	check(t, errors.Join(rec.Close(), r.Finish(fine(), Notes{})))
	if got := must(s.Get(r.ID)).Request.Args; got != "harmless" {
		t.Errorf("at the end: %s", got)
	}
	await(t, "the log", func() bool { return strings.Contains(server.Log(), "harmless") })
	neverSaw(t, server, "hushhush")
}

func testAnotherMachineGoesByTheLock(t *testing.T, server *testbed.Postgres, at site) {
	s, elsewhere := open(t, at.options), open(t, newSite(t, at.options.URL).with(Options{grace: time.Microsecond}))
	r := begin(t, s, Start{Targets: []string{"a"}, Launch: true})
	const locks = " FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()"
	holder := func() string { return strings.TrimSpace(server.SQL(t, at.options.URL, "SELECT pid"+locks)) }
	first := holder()
	server.SQL(t, at.options.URL, "SELECT pg_terminate_backend(pid)"+locks)
	await(t, "the lock to be taken again", func() bool { return !slices.Contains([]string{"", first}, holder()) })
	if info := must(elsewhere.Get(r.ID)); info.Ending != nil {
		t.Errorf("while it has its lock: %+v", info.Ending)
	}
	check(t, s.db.exec("UPDATE runs SET id = 'whose lock nobody has'"))
	r.ID = "whose lock nobody has"
	if info := must(elsewhere.Get(r.ID)); info.Ending == nil || !info.Ending.Lost || info.Ending.TargetSummary.Indeterminate != 1 {
		t.Errorf("without its lock: %+v", info.Ending)
	}
	check(t, r.Finish(fine(), Notes{}))
	if info := must(elsewhere.Get(r.ID)); info.Ending.Lost || info.Result.Status != runresult.StatusSucceeded {
		t.Errorf("once it has reached the server again: %+v", info.Ending)
	}

	r = begin(t, s, Start{})
	r.Close()
	if info := must(elsewhere.Get(r.ID)); info.Ending == nil {
		t.Error("a run that was let go is taken to be alive")
	}
}

func testARunOutlivesARestart(t *testing.T, server *testbed.Postgres, at site) {
	s := open(t, at.options)
	r := begin(t, s, Start{Launch: true})
	server.Stop()
	journal := &heldBack{run: r}
	defer journal.close()
	part := &Journal{Texts: Texts{Hosts: []string{"a"}}}
	check(t, journal.add(part, nil, true))
	server.Restart(t)
	check(t, journal.add(part, nil, true))
	elsewhere := open(t, newSite(t, at.options.URL).with(Options{grace: time.Hour}))
	if info := must(elsewhere.Get(r.ID)); info.Ending != nil || len(journalNow(elsewhere, r.ID).Hosts) != 0 {
		t.Errorf("it was taken for lost, or its journal has a gap: %+v", info.Ending)
	}
	check(t, errors.Join(journal.release(mask.Masker{}, nil), r.Finish(fine(), Notes{})))
	if hosts := journalNow(elsewhere, r.ID).Hosts; len(hosts) != 2 {
		t.Errorf("the journal has %v", hosts)
	}
}

func testAClustersRunOutlivesItsController(t *testing.T, _ *testbed.Postgres, at site) {
	s := open(t, at.with(Options{grace: time.Microsecond}))
	write := func(r *Run, before int, host string) {
		journal := &heldBack{run: r, before: before}
		defer journal.close()
		check(t, journal.add(&Journal{Texts: Texts{Hosts: []string{host}}}, nil, true))
	}
	first := begin(t, s, Start{Targets: []string{"a", "b"}, Launch: true, Controller: 1})
	write(first, 0, "a")
	first.Close()
	second := begin(t, s, Start{ID: first.ID, Launch: true, Controller: 2})
	write(first, 1, "too late")
	write(second, int(second.earlier.Position), "b")
	write(first, 1, "too late")
	if runs, hosts := must(s.List(-1)), journalNow(s, first.ID).Hosts; len(runs) != 1 || runs[0].Ending != nil || !slices.Equal(hosts, []string{"a", "b"}) {
		t.Errorf("%d runs, of which the first has %+v and %v", len(runs), runs[0].Ending, hosts)
	}
	for _, status := range []runresult.Status{runresult.StatusCancelled, runresult.StatusFailed} {
		if got := must(s.Abandon(first.ID, runresult.RunResult{Status: status}, "")); got.Status != runresult.StatusCancelled || got.TargetSummary.NotStarted != 2 {
			t.Errorf("got %+v", got)
		}
	}
}

func testManyWritersPrune(t *testing.T, _ *testbed.Postgres, at site) {
	var group sync.WaitGroup
	for range 8 {
		s := open(t, newSite(t, at.options.URL).with(Options{Keep: 5}))
		group.Go(func() {
			for i := range 10 {
				r := must(s.Begin(Start{}))
				if i%3 == 1 {
					r.Close()
					must(s.List(1))
				} else if err := r.Finish(fine(), Notes{}); err != nil {
					t.Error(err)
				}
				r.Close()
			}
		})
	}
	group.Wait()
	if n := len(ids(open(t, at.options))); n != 5 && n != 6 { // the last to end stays, though it may be older
		t.Errorf("%d runs are kept", n)
	}
}

func testPostgresRefusals(t *testing.T, server *testbed.Postgres, at site) {
	refused := func(url, want string) {
		t.Helper()
		if _, err := Open(Options{URL: url}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") || strings.Contains(err.Error(), server.Password) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	url := at.options.URL
	server.SQL(t, url, "CREATE TABLE runs (theirs int); CREATE SCHEMA ours")
	refused(url, "another program's")
	s := open(t, Options{URL: url + "&search_path=ours"})
	next := append(postgresMigrations(), "ALTER TABLE runs ADD COLUMN extra text")
	if err := s.backend.(*postgres).migrate(append(slices.Clone(next), "NONSENSE")); err == nil || must(postgresVersion(s.db, 99)) != len(next)-1 {
		t.Errorf("a failed migration gave %v", err)
	}
	check(t, s.backend.(*postgres).migrate(next))
	refused(s.options.URL, "later release")
	refused(strings.Replace(url, server.Password, "hush", 1), "password authentication failed")
	refused(strings.Replace(url, "/test", "/none", 1), "does not exist")
	refused(strings.Replace(url, "disable", "always", 1), "sslmode")
}

func TestNoErrorQuotesAPassword(t *testing.T) {
	for _, url := range []string{
		"postgres://u:hush@hush@h/d", "postgres://u:12/hush@h/d", "postgres://u:hush?hush@h/d", "postgres://u:hush#hush@h/d", "postgres://u:%hush@h/d",
		"postgres://u:hush", "postgres://u@h/d?password=%hush", "postgres://u@h/d?password=a&hush", "postgres://u:hush@h:port/d", "host=h password=hush",
		"mysql://u:hush@h/d", "postgres://u@h/d?sslmode=no&password=hush", "postgres:/u:hush@h/d",
	} {
		if _, err := ParseURL(url); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v", url, err)
		}
	}
	if _, err := Open(Options{Path: "/home/postgres:/u:hush@h/d"}); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("as a path: got %v", err)
	}
	if got := (Options{URL: "postgres://u:a%40b@h/d?sslpassword=c&x=y"}).Passwords(); !slices.Equal(got, []string{"a%40b", "a@b", "c", "c"}) {
		t.Errorf("got %q", got)
	}
}

func testImport(t *testing.T, server *testbed.Postgres, at site) {
	local := newSite(t, "")
	check(t, os.MkdirAll(filepath.Dir(local.options.Path), 0o700))
	check(t, os.WriteFile(local.options.Path, must(os.ReadFile("testdata/version1.db")), 0o600))
	from, team := open(t, local.options), open(t, at.options)
	whole := begin(t, from, Start{ID: "whole", Review: "once", Request: tellingRequest("plain")})
	recordEvents(t, whole, nil, fleet(3, 11)...)
	whole.Files = map[string]string{"site.yml": "1"}
	check(t, errors.Join(whole.Remember(Route{Number: 1, Host: "a"}), whole.Finish(fine(), Notes{})))
	killed := begin(t, from, Start{ID: "killed", Targets: []string{"a"}, Request: tellingRequest("unwiped")})
	recordEvents(t, killed, nil, telling("unwiped", false)...)
	killed.Close()
	begin(t, from, Start{ID: "open"})
	check(t, begin(t, team, Start{ID: "newer"}).Finish(fine(), Notes{}))

	ended := ids(from)[1:]
	first, again := must(team.Import(from)), must(team.Import(from))
	if first != (Imported{Copied: len(ended), Open: 1}) || again != (Imported{Present: len(ended), Open: 1}) {
		t.Errorf("got %+v, then %+v", first, again)
	}
	if got := ids(team); got[0] != "newer" || len(got) != len(ended)+1 || must(team.ByReview("once")).ID != "whole" {
		t.Errorf("the team has %v", got)
	}
	all := func(s *Store, id string) []any {
		info := must(s.Get(id))
		return []any{info, slices.Collect(must(s.Journal(info, 0)).Rows()), must(s.Files(info)), must(s.Routes(info))}
	}
	for _, id := range ended {
		if diff := gocmp.Diff(all(from, id), all(team, id), cmpopts.IgnoreUnexported(Info{})); diff != "" && !must(from.Get(id)).Ending.Lost && !must(from.Get(id)).Ending.Partial {
			t.Error(diff)
		}
	}
	if got := outline(journalNow(team, "killed")); !slices.Equal(got, []string{"copy a failed"}) {
		t.Errorf("of the killed run: %v", got)
	}
	neverSaw(t, server, "unwiped")
	_, was, _ := from.Host("a")
	if _, now, err := team.Host("a"); err != nil || len(was) == 0 || !gocmp.Equal(now[1:], was) && !gocmp.Equal(now[1:], was[1:]) {
		t.Errorf("the history was %+v, and is %+v, %v", was, now, err)
	}
}
