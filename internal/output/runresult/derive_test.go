package runresult

import (
	"encoding/json"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/wire/taskresult"
)

func TestRows(t *testing.T) {
	ab, fine, missing := []string{"a", "b"}, taskresult.Counts{OK: 3}, map[string]ReportProblem{"r": "missing"}
	for name, c := range map[string]struct {
		got  RunResult
		want string
	}{
		"one unreachable":   {Finished(ab, Stats{"a": fine, "b": {Unreachable: 1}}, 4), "failed execution 4 true successful unreachable"},
		"one failed":        {Finished(ab, Stats{"a": {Failures: 1}, "b": fine}, 2), "failed execution 2 true failed successful"},
		"both counts":       {Finished(ab[:1], Stats{"a": {Failures: 1, Unreachable: 1}}, 4), "failed execution 4 true unreachable"},
		"swallowed":         {Finished(ab, Stats{"a": {Ignored: 1}, "b": {Rescued: 1}}, 0), "succeeded complete 0 true successful successful"},
		"clear_host_errors": {Finished(ab[:1], Stats{"a": {Failures: 1}}, 0), "succeeded complete 0 true failed"},
		"run_once":          {Finished(ab, Stats{"a": fine, "other": fine}, 0), "succeeded complete 0 true successful not_started"},
		"empty stats":       {Finished(ab, nil, 0), "succeeded complete 0 true not_started not_started"},
		"before launch":     {NotLaunched(ab, StatusCancelled), "cancelled launch null false not_started not_started"},
		"killed":            {Interrupted(ab, StatusFailed, nil), "failed execution null true indeterminate indeterminate"},
		"bad report":        {Finished(ab[:1], Stats{"a": fine}, 0).WithReports(nil, missing), "failed result_validation 0 true successful"},
		"good report":       {Finished(ab[:1], Stats{"a": fine}, 0).WithReports(nil, nil), "succeeded complete 0 true successful"},
		"failed, no report": {Finished(ab[:1], Stats{"a": {Failures: 1}}, 2).WithReports(nil, missing), "failed execution 2 true failed"},
	} {
		code, _ := json.Marshal(c.got.ExitCode)
		got := fmt.Sprintf("%s %s %s %t", c.got.Status, c.got.Stage, code, c.got.RemoteWorkMayHaveStarted)
		for _, target := range c.got.Targets {
			got += " " + string(target.Outcome)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestJSON(t *testing.T) {
	stats := map[string]taskresult.Counts{"a": {OK: 1, Changed: 2, Failures: 3, Unreachable: 4, Skipped: 5, Rescued: 6, Ignored: 7}}
	got, err := json.Marshal(Finished([]string{"a"}, stats, 4))
	want := `{"status":"failed","stage":"execution","exit_code":4,"remote_work_may_have_started":true,"target_summary":` +
		`{"schema":"target_outcome_summary_v1","requested":1,"successful":0,"failed":0,"unreachable":1,"not_started":0,` +
		`"indeterminate":0,"complete":true,"accounted":1},"targets":[{"host":"a","outcome":"unreachable","counts":` +
		`{"ok":1,"changed":2,"failures":3,"unreachable":4,"skipped":5,"rescued":6,"ignored":7}}],"reports":{}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestEveryTargetIsAccountedFor(t *testing.T) {
	host := rapid.StringMatching(`[a-f]{1,2}`)
	rapid.Check(t, func(t *rapid.T) {
		hosts := rapid.SliceOfDistinct(host, rapid.ID).Draw(t, "hosts")
		var final *Stats
		if rapid.Bool().Draw(t, "arrived") {
			final = new(rapid.MapOf(host, rapid.Make[taskresult.Counts]()).Draw(t, "stats"))
		}
		targets, s := Outcomes(hosts, final)
		if len(targets) != len(hosts) || s.Requested != len(hosts) || s.Accounted != len(hosts) {
			t.Fatalf("%d hosts gave %d targets and %+v", len(hosts), len(targets), s)
		}
		n := map[Outcome]int{}
		for i, target := range targets {
			if n[target.Outcome]++; target.Host != hosts[i] {
				t.Fatalf("target %d is %s, want %s", i, target.Host, hosts[i])
			}
			if target.Outcome != Successful {
				continue
			}
			if counts, ok := (*final)[target.Host]; !ok || counts.Failures > 0 || counts.Unreachable > 0 {
				t.Fatalf("%s is successful with %+v", target.Host, counts)
			}
		}
		whole := final != nil || len(hosts) == 0
		want := TargetSummary{SummarySchema, len(hosts), n[Successful], n[Failed], n[Unreachable], n[NotStarted], n[Indeterminate], whole, len(hosts)}
		if s != want {
			t.Fatalf("got %+v, want %+v", s, want)
		}
	})
}
