package runresult

import (
	"encoding/json"
	"slices"
)

// Outcomes classifies the targets, in their order. Final is nil where no whole set of final stats arrived, which leaves
// every target indeterminate. Hosts in the stats that are not targets count for nothing.
func Outcomes(hosts []string, final *Stats) ([]Target, TargetSummary) {
	targets := make([]Target, len(hosts))
	s := TargetSummary{Schema: SummarySchema, Requested: len(hosts)}
	for i, host := range hosts {
		t, counted := &targets[i], false
		if t.Host = host; final != nil {
			t.Counts, counted = (*final)[host]
		}
		switch {
		case final == nil:
			t.Outcome = Indeterminate
			s.Indeterminate++
		case !counted:
			t.Outcome = NotStarted
			s.NotStarted++
		case t.Counts.Unreachable > 0:
			t.Outcome = Unreachable
			s.Unreachable++
		case t.Counts.Failures > 0:
			t.Outcome = Failed
			s.Failed++
		default:
			t.Outcome = Successful
			s.Successful++
		}
	}
	s.Complete = s.Indeterminate == 0
	s.Accounted = s.Successful + s.Failed + s.Unreachable + s.NotStarted + s.Indeterminate
	return targets, s
}

// Finished is the result of a run whose final stats arrived, even if it was cancelled after that. The exit code alone
// decides whether it succeeded: after clear_host_errors a run succeeds with a failed target.
func Finished(targets []string, final Stats, exitCode int) RunResult {
	if exitCode != 0 {
		return build(StatusFailed, PhaseExecution, &exitCode, targets, &final)
	}
	return build(StatusSucceeded, PhaseComplete, &exitCode, targets, &final)
}

// Stopped is the result of a run that was told to stop after a batch, and did. It has its final stats.
func Stopped(targets []string, final Stats, exitCode int) RunResult {
	return build(StatusCancelled, PhaseExecution, &exitCode, targets, &final)
}

// NotLaunched is the result of a run that failed or was cancelled, as status says, before any remote work could start.
func NotLaunched(targets []string, status Status) RunResult {
	return build(status, PhaseLaunch, nil, targets, &Stats{})
}

// Interrupted is the result of a run that failed or was cancelled, as status says, after its launch and without final
// stats. The exit code is nil where the process was lost.
func Interrupted(targets []string, status Status, exitCode *int) RunResult {
	return build(status, PhaseExecution, exitCode, targets, nil)
}

// Abandoned is the result of a run whose cluster has lost its controller. The stats are those of the hosts that had ended.
func Abandoned(targets []string, known Stats, status Status) RunResult {
	return build(status, PhaseExecution, nil, targets, &known)
}

func build(status Status, phase Phase, exitCode *int, targets []string, final *Stats) RunResult {
	r := RunResult{
		Status: status, Stage: phase, ExitCode: exitCode, RemoteWorkMayHaveStarted: phase != PhaseLaunch,
		Reports: map[string]json.RawMessage{},
	}
	r.Targets, r.TargetSummary = Outcomes(targets, final)
	if exitCode == nil || final == nil { // nothing is known to have been finished
		for _, host := range targets {
			r.Unfinished = append(r.Unfinished, Unfinished{Host: host})
		}
	}
	return r
}

// WithLost returns r with some targets indeterminate, whatever the final stats say: nobody saw a task of theirs end.
func (r RunResult) WithLost(hosts []string) RunResult {
	if len(hosts) == 0 {
		return r
	}
	lost := make(map[string]bool, len(hosts))
	for _, host := range hosts {
		lost[host] = true
	}
	r.Targets = slices.Clone(r.Targets)
	s := &r.TargetSummary
	counts := map[Outcome]*int{Successful: &s.Successful, Failed: &s.Failed, Unreachable: &s.Unreachable, NotStarted: &s.NotStarted, Indeterminate: &s.Indeterminate}
	for i, t := range r.Targets {
		if lost[t.Host] {
			*counts[t.Outcome]--
			s.Indeterminate++
			r.Targets[i], s.Complete = Target{Host: t.Host, Outcome: Indeterminate}, false
		}
	}
	return r
}

// WithReports returns r with the required reports that were valid, and the problems of the others. With any of
// those, a run that had succeeded fails at result validation. Its exit code and targets stay, and an earlier
// failure keeps its stage.
func (r RunResult) WithReports(valid map[string]json.RawMessage, problems map[string]ReportProblem) RunResult {
	if valid != nil {
		r.Reports = valid
	}
	if r.ReportProblems = problems; len(problems) > 0 && r.Status == StatusSucceeded {
		r.Status, r.Stage = StatusFailed, PhaseResultValidation
	}
	return r
}
