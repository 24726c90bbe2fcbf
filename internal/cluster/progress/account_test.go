package progress

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/review"
	"github.com/muster/muster/internal/wire/taskresult"
)

// accountOf returns that of a run with a play for d1 and d2, and then one for w1 and w2. Each list is one controller's.
func accountOf(controllers ...[]Entry) *Account {
	a := newAccount()
	for _, entries := range controllers {
		for _, e := range slices.Concat([]Entry{
			{Ledger: &unfinished.Entry{Kind: unfinished.Expected, Play: "db", Hosts: []string{"d1", "d2"}}},
			{Ledger: &unfinished.Entry{Kind: unfinished.Expected, Play: "web", Hosts: []string{"w1", "w2"}}},
			{Review: &Review{}}, {Launch: true, Targets: []string{"d1", "d2", "w1", "w2"}}, {Play: "db"},
		}, entries) {
			a.add(e)
		}
		a.handOver()
	}
	return a
}

func ended(host string, fate engine.Fate) Entry {
	counts := map[engine.Fate]taskresult.Counts{engine.Through: {OK: 1}, engine.Failed: {Failures: 1}, engine.Lost: {Unreachable: 1}}
	return Entry{Ends: []engine.HostEnd{{Host: host, Fate: fate, Counts: counts[fate]}}}
}

func TestWhatBecameOfEachTarget(t *testing.T) {
	both := Entry{Ledger: &unfinished.Entry{Kind: unfinished.Expected, Play: "web", Hosts: []string{"d1", "d2", "w1", "w2"}}}
	for want, controllers := range map[string][][]Entry{
		"not_started not_started not_started not_started, left d1 d2 w1 w2, waiting [d1 d2 w1 w2]": {{}},
		"successful indeterminate not_started not_started, left d2 w1 w2, waiting [w1 w2]":         {{{Started: "d1"}, {Started: "d2"}, ended("d1", engine.Through)}},
		"failed indeterminate not_started not_started, left d1 d2 w1 w2, waiting [w1 w2]":          {{ended("d1", engine.Failed), {Started: "d2"}, ended("d2", engine.Lost)}},
		// Both have another play, for which only the one that has had no call lacks nothing.
		"indeterminate not_started not_started not_started, left d1 d2 w1 w2, waiting [d2 w1 w2]": {
			{both, {Started: "d1"}, ended("d1", engine.Through), ended("d2", engine.Through)},
		},
		"successful successful indeterminate not_started, left w1 w2, waiting [w2]": {
			{{Started: "d1"}, ended("d1", engine.Through)}, {{Started: "d2"}, ended("d2", engine.Through), {Play: "web"}, {Started: "w1"}},
		},
	} {
		a := accountOf(controllers...)
		var outcomes, left []string
		result := a.Result(runresult.StatusFailed, nil)
		for _, target := range result.Targets {
			outcomes = append(outcomes, string(target.Outcome))
		}
		for _, u := range result.Unfinished {
			left = append(left, u.Host)
		}
		if got := fmt.Sprintf("%s, left %s, waiting %v", strings.Join(outcomes, " "), strings.Join(left, " "), a.Waiting()); got != want || result.TargetSummary.Accounted != 4 {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestWhichTiesBind(t *testing.T) {
	halfway := accountOf([]Entry{{Started: "d1"}})
	between := accountOf([]Entry{{Started: "d1"}, {Started: "d2"}, ended("d1", engine.Through), ended("d2", engine.Through)})
	for kind, want := range map[review.TieKind]string{ // in each of the two plays, halfway through the first and after it
		review.Serial: "----", review.Throttle: "----", review.MaxFailPercentage: "----",
		review.AnyErrorsFatal: "x---", review.RunOnce: "x---", review.OthersFacts: "xx-x", review.Delegation: "xxxx",
		review.AddHost: "x-x-", review.SharedMeta: "x-x-", review.ControllersFiles: "x-x-",
	} {
		got := ""
		for _, a := range []*Account{halfway, between} {
			for _, play := range []string{"db", "web"} {
				got += map[bool]string{true: "x", false: "-"}[a.Binds(review.Tie{Kind: kind, Play: play})]
			}
		}
		if got != want || accountOf(nil).Binds(review.Tie{Kind: kind, Play: "db"}) {
			t.Errorf("%s: got %s, want %s, and no tie before any host has started", kind, got, want)
		}
	}
}
