package bench

import (
	"strings"
	"testing"
)

// BenchmarkPlan times the plan of a converged fleet beside --check. The workload's commands, after which a plan is sure
// of nothing, are part of both.
func BenchmarkPlan(b *testing.B) {
	args, ours := startFleet(b, *size).args(b), muster(b)
	ours.run(b, args...)
	// A plan that is not certain to change nothing exits with 10.
	planner := runner{"plan", []string{"sh", "-c", `"$0" plan "$@" || test $? = 10`, ours.command[0]}, ours.env}
	var plans, checks samples
	for b.Loop() {
		plans, checks = append(plans, planner.run(b, args...)), append(checks, ours.run(b, append(args, "--check")...))
	}
	if out := plans[0].output; !strings.Contains(out, "No changes") && !strings.Contains(out, "Plan: 0 certain changes") {
		b.Fatalf("the hosts did not converge: %s", out)
	}
	plans.median().report(b)
	b.ReportMetric(plans.median().seconds/checks.median().seconds, "checks")
}
