package runresult

import "testing"

func TestALostTargetIsIndeterminateWhateverItsStatsSay(t *testing.T) {
	whole := Finished([]string{"a", "b", "c"}, Stats{"a": {OK: 1}, "b": {OK: 2, Unreachable: 1}}, 4)
	got := whole.WithLost([]string{"b", "a delegate"})
	want := TargetSummary{Schema: SummarySchema, Requested: 3, Accounted: 3, Successful: 1, NotStarted: 1, Indeterminate: 1}
	if got.TargetSummary != want || got.Targets[1] != (Target{Host: "b", Outcome: Indeterminate}) || whole.Targets[1].Outcome != Unreachable {
		t.Errorf("got %+v from %+v", got, whole)
	}
}
