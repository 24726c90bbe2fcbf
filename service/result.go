package service

import (
	"encoding/json"

	"github.com/muster/muster/internal/output/runresult"
)

// RunResult answers two questions apart: how the run ended, and how each target did. One unreachable host fails a run
// in which all others were successful.
type RunResult struct {
	Status Status `json:"status"`
	Stage  Stage  `json:"stage"`
	// ExitCode is what ansible-playbook would exit with. It is nil for a run that was cancelled, lost or never launched.
	ExitCode *int `json:"exit_code"`
	// RemoteWorkMayHaveStarted is false only where it is certain that no host was touched.
	RemoteWorkMayHaveStarted bool          `json:"remote_work_may_have_started"`
	TargetSummary            TargetSummary `json:"target_summary"`
	// Targets has one entry for each of Review.Targets, in that order.
	Targets []Target `json:"targets"`
	// Reports holds those of the required reports that were published and valid.
	Reports map[string]json.RawMessage `json:"reports"`
	// ReportProblems says what is wrong with each of the others, once there are final stats.
	ReportProblems map[string]ReportProblem `json:"report_problems,omitempty"`
}

// ReportProblem is why a required report is not in a result. The run's record has the details.
type ReportProblem string

// The problems of a report.
const (
	ReportMissing  ReportProblem = "missing"   // the playbook did not publish it
	ReportInvalid  ReportProblem = "invalid"   // it does not fit its schema
	ReportTooLarge ReportProblem = "too_large" // past MaxReportSize
)

// Status is the verdict on a whole run.
type Status string

// The statuses.
const (
	StatusSucceeded Status = "succeeded"
	StatusFailed    Status = "failed"
	StatusCancelled Status = "cancelled"
)

// Stage is how far a run came.
type Stage string

// The stages, in order.
const (
	StageLaunch           Stage = "launch"            // it ended before any remote work
	StageExecution        Stage = "execution"         // a host failed, or the run was cut short
	StageResultValidation Stage = "result_validation" // the plays passed, and a required report was missing or invalid
	StageComplete         Stage = "complete"          // it succeeded
)

// Outcome is how one target ended. It comes from the run's final stats, and never from its progress.
type Outcome string

// The outcomes.
const (
	Successful    Outcome = "successful"    // nothing failed on it that was not ignored or rescued
	Failed        Outcome = "failed"        // something did
	Unreachable   Outcome = "unreachable"   // it could not be reached at some point, whatever else happened
	NotStarted    Outcome = "not_started"   // the final stats leave it out, or the run was never launched
	Indeterminate Outcome = "indeterminate" // it may have been changed, and the run gave no final stats
)

// Target is one reviewed host.
type Target struct {
	Host    string  `json:"host"`
	Outcome Outcome `json:"outcome"`
	// Counts are all zero for a host with no final stats. Decide by Outcome.
	Counts Counts `json:"counts"`
}

// Counts are the numbers of tasks on a host's line in the recap.
type Counts struct {
	OK          int `json:"ok"`
	Changed     int `json:"changed"`
	Failures    int `json:"failures"`
	Unreachable int `json:"unreachable"`
	Skipped     int `json:"skipped"`
	Rescued     int `json:"rescued"`
	Ignored     int `json:"ignored"`
}

// TargetSummary counts the targets by outcome.
type TargetSummary struct {
	// Schema is "target_outcome_summary_v1".
	Schema        string `json:"schema"`
	Requested     int    `json:"requested"`
	Successful    int    `json:"successful"`
	Failed        int    `json:"failed"`
	Unreachable   int    `json:"unreachable"`
	NotStarted    int    `json:"not_started"`
	Indeterminate int    `json:"indeterminate"`
	// Complete is true where no target is indeterminate. It does not say that any was successful.
	Complete bool `json:"complete"`
	// Accounted is the sum of the five outcomes, and always equals Requested.
	Accounted int `json:"accounted"`
}

// published copies a result into this package's types, which are fixed while the internal ones are free to change.
func published(r runresult.RunResult) *RunResult {
	targets := make([]Target, len(r.Targets))
	for i, t := range r.Targets {
		targets[i] = Target{Host: t.Host, Outcome: Outcome(t.Outcome), Counts: Counts(t.Counts)}
	}
	var problems map[string]ReportProblem
	for name, problem := range r.ReportProblems {
		if problems == nil {
			problems = map[string]ReportProblem{}
		}
		problems[name] = ReportProblem(problem)
	}
	return &RunResult{
		Status: Status(r.Status), Stage: Stage(r.Stage), ExitCode: r.ExitCode, RemoteWorkMayHaveStarted: r.RemoteWorkMayHaveStarted,
		TargetSummary: TargetSummary(r.TargetSummary), Targets: targets, Reports: r.Reports, ReportProblems: problems,
	}
}
