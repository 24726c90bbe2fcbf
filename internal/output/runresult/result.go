// Package runresult says how a run ended, as a whole and for each of its targets.
//
// The two answers are separate. The status is the run's: one unreachable host among many fails it. A target's outcome
// comes from the final stats alone, through [Outcomes], and never from the events that went before them.
package runresult

import (
	"encoding/json"

	"github.com/muster/muster/internal/wire/taskresult"
)

// RunResult is the last word on a run.
type RunResult struct {
	// Status is the verdict on the whole run. No count of successful targets softens it.
	Status Status `json:"status"`
	// Stage is how far the run came. It cannot be told from the exit code.
	Stage Phase `json:"stage"`
	// ExitCode is what ansible-playbook would exit with, or nil where the run did not come to an exit of its own.
	ExitCode *int `json:"exit_code"`
	// RemoteWorkMayHaveStarted is false only where it is certain that no host was touched.
	RemoteWorkMayHaveStarted bool `json:"remote_work_may_have_started"`
	// TargetSummary counts the targets by outcome.
	TargetSummary TargetSummary `json:"target_summary"`
	// Targets has one entry for each requested host, in the order of the request.
	Targets []Target `json:"targets"`
	// Unfinished lists the hosts that did not reach their end, whatever their outcomes.
	Unfinished []Unfinished `json:"unfinished,omitempty"`
	// Moved lists the hosts that were not as the plan which the run applied had found them, and so were stopped.
	Moved []string `json:"moved,omitempty"`
	// Reports holds, by name, the required operation reports that were valid. It is never nil.
	Reports map[string]json.RawMessage `json:"reports"`
	// ReportProblems says, by name and with a stable code, why each other required report is not in Reports.
	ReportProblems map[string]ReportProblem `json:"report_problems,omitempty"`
}

// Status is the verdict on a whole run.
type Status string

// The statuses of a run.
const (
	StatusSucceeded Status = "succeeded"
	StatusFailed    Status = "failed"
	StatusCancelled Status = "cancelled"
)

// Phase is the step at which a run ended.
type Phase string

// The phases of a run, in order.
const (
	PhaseLaunch           Phase = "launch"            // it ended before any remote work
	PhaseExecution        Phase = "execution"         // a host failed, or the run was cut short
	PhaseResultValidation Phase = "result_validation" // the plays passed, and a required report did not
	PhaseComplete         Phase = "complete"          // it succeeded
)

// Outcome is what became of one target.
type Outcome string

// The outcomes of a target.
const (
	Successful    Outcome = "successful"    // its final stats hold no failure and no lost connection
	Failed        Outcome = "failed"        // they hold a failure that was neither ignored nor rescued
	Unreachable   Outcome = "unreachable"   // they hold a lost connection, whatever else they hold
	NotStarted    Outcome = "not_started"   // the final stats leave it out, or the run ended before any remote work
	Indeterminate Outcome = "indeterminate" // work may have been done on it, and no final stats came
)

// SummarySchema names the form of [TargetSummary] and [Target], and the capability to give them.
const SummarySchema = "target_outcome_summary_v1"

// TargetSummary counts a run's targets by their outcomes.
type TargetSummary struct {
	// Schema is [SummarySchema].
	Schema string `json:"schema"`
	// Requested is the number of targets.
	Requested     int `json:"requested"`
	Successful    int `json:"successful"`
	Failed        int `json:"failed"`
	Unreachable   int `json:"unreachable"`
	NotStarted    int `json:"not_started"`
	Indeterminate int `json:"indeterminate"`
	// Complete is true where no target is indeterminate. It does not mean that any succeeded.
	Complete bool `json:"complete"`
	// Accounted is the sum of the five outcomes, and always equals Requested.
	Accounted int `json:"accounted"`
}

// Target is one requested host and what became of it.
type Target struct {
	// Host is the name under which it was requested.
	Host    string  `json:"host"`
	Outcome Outcome `json:"outcome"`
	// Counts are for diagnosis; go by Outcome. They are all zero for a host without final stats.
	Counts taskresult.Counts `json:"counts"`
}

// Unfinished is a host that failed, was unreachable, was cut short within a play, or was never given a later one.
type Unfinished struct {
	Host string `json:"host"`
	// Play is the first that it did not finish, where that is known.
	Play string `json:"play,omitempty"`
	Owed []Owed `json:"owed,omitempty"`
}

// Owed is a handler that has not run on a host, although a task that notifies it changed something there, or may have.
// Its names are as they were written, with no template evaluated.
type Owed struct {
	Handler string `json:"handler"`
	Play    string `json:"play"`
	// Task is the last to notify it, in Section: pre_tasks, tasks or post_tasks.
	Task    string `json:"task"`
	Section string `json:"section"`
}

// Stats are the final stats of a run, whole, by host name. A nil Stats is a whole set in which no host appears.
type Stats = map[string]taskresult.Counts

// ReportProblem is why a required report is not in a result. The run's record has the details.
type ReportProblem string

// The problems of a report.
const (
	ReportMissing  ReportProblem = "missing"   // the playbook did not publish it
	ReportInvalid  ReportProblem = "invalid"   // it does not fit its schema
	ReportTooLarge ReportProblem = "too_large" // it is past the limit
)
