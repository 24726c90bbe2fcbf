package record

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire/taskresult"
)

// site is where a test has a store of its own.
type site struct{ options Options }

func newSite(t testing.TB, url string) site {
	return site{Options{URL: url, Path: filepath.Join(t.TempDir(), "a b+c?#%&=", "runs.db"), Timeout: 5 * time.Minute}}
}

// with returns the options that lead there, and otherwise are those given.
func (s site) with(o Options) Options {
	o.URL, o.Path, o.Timeout = s.options.URL, s.options.Path, s.options.Timeout
	return o
}

// forEveryBackend has what must hold of a store, whichever its database.
var forEveryBackend = map[string]func(*testing.T, site){
	"OrphansAreClosedAndLiveRunsAreNot":               testOrphansAreClosedAndLiveRunsAreNot,
	"AnEndedRunStaysAsItEnded":                        testAnEndedRunStaysAsItEnded,
	"ConcurrentRunsShareANewStoreAndOneGetsTheReview": testConcurrentRunsShareANewStoreAndOneGetsTheReview,
	"Retention":                        testRetention,
	"GetByPrefix":                      testGetByPrefix,
	"BatchesShareATaskAndRepeatsDoNot": testBatchesShareATaskAndRepeatsDoNot,
	"WhatIsKept":                       testWhatIsKept,
	"NoLogKeepsOnlyStateStageAndTime":  testNoLogKeepsOnlyStateStageAndTime,
	"SecretsAreMaskedBeforeTextIsCutQuotedOrDiffed": testSecretsAreMaskedBeforeTextIsCutQuotedOrDiffed,
	"StretchesJoinUp":                    testStretchesJoinUp,
	"ALateSecretIsMaskedAtTheEnd":        testALateSecretIsMaskedAtTheEnd,
	"ARunIsStoppedAndRemembersItsRoutes": testARunIsStoppedAndRemembersItsRoutes,
	"ALostRunKeepsItsLedger":             testALostRunKeepsItsLedger,
	"OddTextIsKept":                      testOddTextIsKept,
	"TheFleetTakesInEachRunOnce":         testTheFleetTakesInEachRunOnce,
	"AHistoryIsBounded":                  testAHistoryIsBounded,
	"NotesAndNews":                       testNotesAndNews,
	"LatestLooksFarBack":                 testLatestLooksFarBack,
}

func TestSQLite(t *testing.T) {
	for name, test := range forEveryBackend {
		t.Run(name, func(t *testing.T) { test(t, newSite(t, "")) })
	}
}

func TestPostgres(t *testing.T) {
	server := testbed.StartPostgres(t)
	for name, test := range forEveryBackend {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, server.NewDatabase(t)))
		})
	}
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func journalNow(s *Store, id string) *Journal { return must(s.Journal(must(s.Get(id)), 0)) }

// tellLive has a run record a text in every place, and waits until the store has that stretch.
func tellLive(t *testing.T, r *Run, secrets *mask.Secrets, text string) *Recorder {
	rec, events := r.Record(secrets), telling(text, false)
	events[0] = &event.PlayStart{ID: 1, Name: "play " + text, Key: "play {{ x }}", Hosts: []string{"a"}}
	for _, e := range events {
		rec.Emit(e)
	}
	await(t, "the journal", func() bool { return len(journalNow(r.store, r.ID).Cells) > 0 })
	return rec
}

func testALateSecretIsMaskedAtTheEnd(t *testing.T, at site) {
	s := open(t, at.with(Options{Diffs: true, Output: true}))
	r, secrets := begin(t, s, Start{}), &mask.Secrets{}
	rec := tellLive(t, r, secrets, "hushhush")
	secrets.Add("hushhush")
	check(t, rec.Close())
	j := journalNow(s, r.ID)
	if text := fmt.Sprintf("%+v", j); strings.Contains(text, "hush") || j.Tasks[0].Name != "title "+mask.Mark || len(j.Cells) != 1 || len(j.Details[0].Changes) != 1 {
		t.Errorf("got %.900s", strings.ReplaceAll(text, "..", ""))
	}
}

func testARunIsStoppedAndRemembersItsRoutes(t *testing.T, at site) {
	s := open(t, at.options)
	r := begin(t, s, Start{Files: map[string]string{"site.yml": "1"}})
	info := must(s.Get(r.ID))
	before := r.StopWanted()
	check(t, open(t, at.options).Stop(info))
	if before || !r.StopWanted() || must(s.Files(info))["site.yml"] != "1" {
		t.Errorf("a stop was wanted before: %t, and after: %t", before, r.StopWanted())
	}
	check(t, r.Remember(Route{Number: 2, Host: "b"}, Route{Number: 1}, Route{Number: 1, Host: "a"}))
	check(t, r.Remember(Route{Number: 2, Host: "b", Kept: KeptSome}))
	if got := must(s.Routes(info)); !slices.Equal(got, []Route{{Number: 1, Host: "a"}, {Number: 2, Host: "b", Kept: KeptSome}}) {
		t.Errorf("got %+v", got)
	}
	check(t, r.Finish(fine(), Notes{}))
	if err := s.Stop(info); !errors.Is(err, ErrEnded) {
		t.Errorf("got %v", err)
	}
}

func testALostRunKeepsItsLedger(t *testing.T, at site) {
	s, hosts := open(t, at.options), []string{"a", "b"}
	r := begin(t, s, Start{Request: Request{Options: []byte("{}")}, Targets: hosts, Launch: true, Ledger: []unfinished.Entry{{Kind: unfinished.Expected, Play: "p", Hosts: hosts}}})
	check(t, r.enter(s.db, []unfinished.Entry{{Kind: unfinished.Finished, Play: "p", Hosts: hosts[:1]}}))
	r.Close()
	if got := Retry(must(s.Get(r.ID))); !slices.Equal(got, hosts[1:]) {
		t.Errorf("unfinished: %v", got)
	}
}

func testOddTextIsKept(t *testing.T, at site) {
	const odd = "a\x00?$1'\"\\é"
	s, one := open(t, at.options), task(odd, odd)
	r := begin(t, s, Start{Review: "\x00\xff", Targets: []string{odd}})
	j := recordEvents(t, r, nil, play(odd), one, ended(one, odd, taskresult.OK))
	_, err := s.Get("\x00\xff")
	if j.Hosts[0] != odd || j.Tasks[0].Name != odd || must(s.ByReview("\x00\xff")).Targets[0] != odd || !errors.Is(err, ErrNotFound) {
		t.Errorf("got %+v, %v", j, err)
	}
}

func testLatestLooksFarBack(t *testing.T, at site) {
	s := open(t, at.options)
	for i := range 70 {
		check(t, begin(t, s, Start{ID: fmt.Sprintf("r%02d", i)}).Finish(fine(), Notes{}))
	}
	_, err := s.Latest(func(*Info) bool { return false })
	if got := must(s.Latest(func(i *Info) bool { return i.ID < "r02" })); got.ID != "r01" || !errors.Is(err, ErrNotFound) {
		t.Errorf("got %s, %v", got.ID, err)
	}
}
