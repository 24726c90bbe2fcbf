package standing

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/runresult"
)

// sighting reads a step such as "plan s failed t1 t2": the kind, the schedule or -, the outcome on the host h, and the
// tasks that differ. The outcome "cut" is successful and unfinished, "pending" about to be applied, and "gone" no target.
func sighting(step string, minute int) *Sighting {
	words := strings.Fields(step)
	o := Occasion{Kind: Kind(words[0]), At: time.Unix(int64(60*minute), 0).UTC(), Source: Source{Schedule: strings.Trim(words[1], "-")}}
	targets, report := []runresult.Target{{Host: "h", Outcome: runresult.Outcome(words[2])}}, planreport.New(nil)
	var unfinished []runresult.Unfinished
	switch words[2] {
	case "cut":
		targets[0].Outcome, unfinished = runresult.Successful, []runresult.Unfinished{{Host: "h"}}
	case "ok", "pending":
		targets[0].Outcome = runresult.Successful
	case "gone":
		targets = nil
	}
	for _, task := range words[3:] {
		report.Add(planreport.Task{Name: task}, 1, "h", planreport.Outcome{Kind: planreport.Certain})
	}
	s := NewSighting(o, targets, unfinished)
	if s.AddReport(report); words[2] == "pending" {
		s.Hosts["h"].Pending = true
	}
	return s
}

// throughJSON takes a step as the record does, which keeps only JSON between two.
func throughJSON(f *Fleet, s *Sighting) {
	f.Take(s)
	text, _ := json.Marshal(f.Dossiers)
	f.Dossiers = map[string]*Dossier{}
	_ = json.Unmarshal(text, &f.Dossiers)
}

func TestTurns(t *testing.T) {
	for steps, want := range map[string]string{
		"plan s ok; plan s ok a; plan s ok a b; plan s ok b":    "drift.started@1 | b@2 since 1",
		"plan s ok a; run s ok":                                 "drift.started@0 drift.stopped@1 |",
		"plan s ok a; run - ok":                                 "drift.started@0 | a@0 since 0",
		"plan s ok a; run s failed":                             "drift.started@0 failing.started@1 | a@0 since 0",
		"plan s ok a; plan s unreachable; plan s ok a":          "drift.started@0 failing.started@1 failing.stopped@2 | a@0 since 0",
		"plan s ok a; plan s cut b":                             "drift.started@0 | b@1 a@0 since 0",
		"plan s ok a; plan t ok; plan s not_started":            "drift.started@0 | a@0 since 0",
		"plan s failed; plan t ok; plan s failed; plan t ok":    "failing.started@0 |",
		"run - failed; run - indeterminate; plan s ok":          "failing.started@0 failing.stopped@2 |",
		"run s failed; plan s pending; run s failed; plan s ok": "failing.started@0 failing.stopped@3 |",
		"adhoc - failed; check - failed":                        "|",
		"plan s failed a; plan s gone":                          "drift.started@0 failing.started@0 drift.stopped@1 failing.stopped@1 |",
	} {
		f, got := NewFleet(), ""
		for i, step := range strings.Split(steps, ";") {
			throughJSON(f, sighting(step, i))
		}
		for _, item := range f.News {
			got += fmt.Sprintf("%s@%d ", strings.TrimPrefix(string(item.Type), "host."), item.At.Minute())
		}
		got += "|"
		if h := f.Dossiers["h"]; h.Drifted() {
			for _, d := range h.Watches[0].Drift {
				got += fmt.Sprintf(" %s@%d", d.Task, d.Since.Minute())
			}
			got += fmt.Sprint(" since ", h.DriftedSince.Minute())
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", steps, got, want)
		}
	}
}

func TestNewsAlternatesAndTheHistoryAddsUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, occasions := NewFleet(), 1
		f.Take(sighting("run - ok", 0))
		for i, step := range rapid.SliceOf(rapid.StringMatching(`(plan [st] (ok|cut|pending|failed|gone)( a)?( b)?|(run [st-]|adhoc -) (ok|cut|failed|indeterminate))`)).Draw(t, "steps") {
			if throughJSON(f, sighting(step, i+1)); !strings.Contains(step, "gone") {
				occasions++
			}
		}
		on, d := map[string]bool{}, f.Dossiers["h"]
		for _, item := range f.News {
			what, started := strings.CutSuffix(string(item.Type), ".started")
			if what = strings.TrimSuffix(what, ".stopped"); on[what] == started {
				t.Fatalf("%s comes twice", item.Type)
			}
			on[what] = started
		}
		for _, c := range f.Closed {
			d.Open = append(d.Open, c.Entry)
		}
		for _, e := range d.Open {
			occasions -= e.Earlier + 1
		}
		if on["host.failing"] != d.Failing() || on["host.drift"] != d.Drifted() || occasions != 0 {
			t.Fatalf("the news says %v of %+v, and %d occasions are not in its history", on, d, occasions)
		}
	})
}

func TestWhatCountsAsDrift(t *testing.T) {
	report, change := planreport.New(nil), []string{"mode"}
	for i, o := range []planreport.Outcome{
		{Kind: planreport.Certain}, {Kind: planreport.Likely, Changes: change}, {Kind: planreport.Fails, Excused: true, Changes: change},
		{Kind: planreport.Likely}, {Kind: planreport.Unknown}, {Kind: planreport.Fails, Excused: true}, {Kind: planreport.Fails, Reason: "no"},
	} {
		report.Add(planreport.Task{Name: fmt.Sprint(i)}, 1, "h", o)
	}
	report.Add(planreport.Task{Name: "restart", Handler: true}, 1, "h", planreport.Outcome{Kind: planreport.Certain})
	s := sighting("plan s failed", 0)
	s.AddReport(report)
	if seen := s.Hosts["h"]; seen.Changed != 3 || seen.Drift[2].Task != "2" || seen.Uncompared != 1 || *seen.Failure != (Failure{"6", "no"}) {
		t.Errorf("got %+v", seen)
	}
}

func TestWhatIsKeptIsBounded(t *testing.T) {
	f, step := NewFleet(), "plan s ok"
	for i := range maxDrift + 7 {
		step += fmt.Sprint(" ", i, strings.Repeat("é", maxText))
	}
	for minute := range 3 {
		throughJSON(f, sighting(step, minute))
	}
	d := f.Dossiers["h"]
	if w := d.Watches[0]; d.DriftedTasks() != maxDrift+7 || len(w.Drift) != maxDrift || len(w.Drift[0].Task) > maxText+3 || len(f.Closed) != 0 || d.Open[0].Earlier != 2 {
		t.Errorf("got %+v", d)
	}
}
