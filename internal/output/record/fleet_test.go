package record

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire/taskresult"
)

func allNews(s *Store) (all []string) {
	for at := int64(0); ; {
		item, next, err := s.NextNews(at)
		if must(0, err); item == nil {
			return all
		}
		at, all = next, append(all, fmt.Sprint(item.Type, item.Data.Hosts))
	}
}

func testTheFleetTakesInEachRunOnce(t *testing.T, at site) {
	s, hosts, request := open(t, at.options), []string{"a", "b", "idle"}, Request{Playbooks: []string{"site.yml"}}
	r, one := begin(t, s, Start{Request: request, Targets: hosts}), task("copy it", hosts...)
	failure := ended(one, "b", taskresult.Failed)
	failure.Failure = diag.Errorf(diag.Execution, diag.Pos{}, "the disk is full")
	recordEvents(t, r, nil, play(hosts...), one, ended(one, "a", taskresult.OK), failure)
	check(t, r.Finish(runresult.Finished(hosts, runresult.Stats{"a": {OK: 1}, "b": {Failures: 1}}, 2), Notes{}))
	for _, aside := range []Request{{Command: "adhoc"}, {Check: true}} {
		check(t, begin(t, s, Start{Request: aside}).Finish(runresult.Finished([]string{"a", "c"}, runresult.Stats{"a": {Failures: 1}, "c": {OK: 1}}, 2), Notes{}))
	}
	var readers sync.WaitGroup
	for range 4 {
		other := open(t, at.options)
		readers.Go(func() { must(other.Fleet()) })
	}
	readers.Wait()
	fleet := must(s.Fleet())
	if len(fleet) != 2 || fleet[0].Name != "b" || *fleet[0].Last.Failure != (standing.Failure{Task: "copy it", Message: "the disk is full"}) || fleet[1].Failing() {
		t.Fatalf("got %+v", fleet)
	}
	if _, history, _ := s.Host("a"); len(history) != 3 || history[0].Kind != standing.Check || history[2].Run != r.ID || history[2].Earlier != 0 {
		t.Errorf("got %+v", history)
	}

	source := standing.Source{Project: "/p", Schedule: "s"}
	plan := standing.NewSighting(standing.Occasion{Kind: standing.Plan, At: time.Now(), Source: source}, fine().Targets, nil)
	plan.Hosts["a"].Drift, plan.Hosts["a"].Changed = []standing.Drift{{Task: "copy it"}}, 1
	check(t, s.Sight(plan))
	request.Sanction = Sanction{Project: "/p", Schedule: "s", ApprovedBy: "ann"}
	check(t, begin(t, s, Start{Request: request}).Finish(fine(), Notes{}))
	if host, history, _ := s.Host("a"); host.Drifted() || history[0].By != "ann" {
		t.Errorf("got %+v, %+v", host, history)
	}
	if got := allNews(s); !slices.Equal(got, []string{"host.failing.started[{b failed 0}]", "host.drift.started[{a successful 1}]", "host.drift.stopped[{a successful 0}]"}) {
		t.Errorf("got %q", got)
	}
	check(t, s.Forget("b"))
	if err := s.Forget("b"); !errors.Is(err, ErrNoHost) || len(must(s.Fleet())) != 1 {
		t.Errorf("got %v", err)
	}
}

func testAHistoryIsBounded(t *testing.T, at site) {
	s, f := open(t, at.options), standing.NewFleet()
	for i := range 2*HistoryLength + 10 {
		changed := runresult.Finished([]string{"a"}, runresult.Stats{"a": {OK: 1, Changed: i + 1}}, 0)
		if f.Take(standing.NewSighting(standing.Occasion{Kind: standing.Run, At: time.Unix(int64(i), 0)}, changed.Targets, nil)); i%70 == 69 && i > 70 {
			check(t, s.alone(func(tx session) error { return saveFleet(tx, f) }))
			f.Closed = nil
		}
	}
	if _, history, err := s.Host("a"); len(history) != HistoryLength+1 || history[0].Changed != 210 || history[HistoryLength].Changed != 110 {
		t.Errorf("got %d entries, %v", len(history), err)
	}
}

func testNotesAndNews(t *testing.T, at site) {
	s := open(t, at.options)
	for _, want := range []int{0, 1} {
		first, second := must(ReadNote[int](s, "n")), must(ReadNote[int](open(t, at.options), "n"))
		if first.Value++; first.Value != want+1 {
			t.Errorf("got %d", first.Value)
		}
		stale := standing.NewNews(standing.ScheduleFailingStopped, time.Now().Add(-NewsLife-time.Hour), standing.About{})
		check(t, first.Save(standing.NewNews(standing.ScheduleFailingStarted, time.Now(), standing.About{}), stale))
		if err := second.Save(standing.NewNews(standing.DriftStarted, time.Now(), standing.About{})); !errors.Is(err, ErrRevised) {
			t.Errorf("got %v", err)
		}
	}
	if n, _, _ := s.NewsAfter(0); n != 2 || len(allNews(s)) != 2 {
		t.Errorf("got %d: %v", n, allNews(s))
	}
	check(t, s.Void("never"))
	if _, err := s.Begin(Start{Review: "never"}); !errors.Is(err, ErrExecuted) {
		t.Errorf("a void review gave %v", err)
	}
}

// BenchmarkFleet has 5,000 hosts, a tenth of which have drifted in five tasks, and 5,000 runs of 50 of them each.
func BenchmarkFleet(b *testing.B) {
	for name, url := range map[string]string{"SQLite": "", "PostgreSQL": testbed.StartPostgres(b).NewDatabase(b)} {
		s, names, stats := open(b, newSite(b, url).options), make([]string, 5000), runresult.Stats{}
		for i := range names {
			names[i] = fmt.Sprintf("web%04d.example.com", i)
			stats[names[i]] = taskresult.Counts{OK: 9, Changed: 1}
		}
		for i := range 5000 {
			some := names[i%100*50:][:50]
			r := must(s.Begin(Start{Request: Request{Playbooks: []string{"site.yml"}}, Targets: some}))
			check(b, r.Finish(runresult.Finished(some, stats, 0), Notes{}))
			r.Close()
		}
		began := time.Now()
		check(b, s.CatchUp())
		b.Logf("%s took in the runs in %v", name, time.Since(began))
		plan := func() {
			o := standing.Occasion{Kind: standing.Plan, At: time.Now(), Source: standing.Source{Project: "/srv/site", Schedule: "base"}}
			sighting := standing.NewSighting(o, runresult.Finished(names, stats, 0).Targets, nil)
			for i := 0; i < len(names); i += 10 {
				seen := sighting.Hosts[names[i]]
				seen.Changed, seen.Drift = 5, slices.Repeat([]standing.Drift{{Task: "Write a file", Place: "site.yml:9", Changes: []string{"/etc/motd: mode 0600 → 0644"}}}, 5)
			}
			check(b, s.Sight(sighting))
		}
		plan()
		for what, do := range map[string]func(){
			"plan": plan, "fleet": func() { must(s.Fleet()) }, "runs": func() { must(s.List(200)) },
			"host": func() { _, _, err := s.Host(names[10]); check(b, err) },
		} {
			b.Run(name+"/"+what, func(b *testing.B) {
				for b.Loop() {
					do()
				}
			})
		}
	}
}
