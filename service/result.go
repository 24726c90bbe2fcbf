package service

import (
	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/wire/taskresult"
)

// The types of a result are the ones that muster's record and "muster playbook --result" hold too.
type (
	// RunResult answers two questions apart: how the run ended, in Status, Stage, ExitCode and RemoteWorkMayHaveStarted,
	// and how each target did, in TargetSummary and Targets. One unreachable host fails a run in which all others were
	// successful. ExitCode is nil for a run that was cancelled, lost or never launched. Reports holds the required reports
	// that were published and valid, and ReportProblems says what is wrong with each of the others.
	RunResult = runresult.RunResult
	// Status is the verdict on a whole run.
	Status = runresult.Status
	// Stage is how far a run came.
	Stage = runresult.Phase
	// TargetSummary counts the targets by outcome.
	TargetSummary = runresult.TargetSummary
	// Target is one reviewed Host, with its Outcome and its Counts. A result has them in the order of Review.Targets.
	Target = runresult.Target
	// Outcome is how one target ended. It comes from the run's final stats, and never from its progress.
	Outcome = runresult.Outcome
	// Unfinished is a Host in RunResult.Unfinished: one that did not reach its end, whatever its outcome. Play is the first
	// that it did not finish.
	Unfinished = runresult.Unfinished
	// Owed is a Handler that an unfinished host has not had, although a Task that notifies it may have changed something.
	Owed = runresult.Owed
	// Counts are the numbers of tasks on a host's line in the recap.
	Counts = taskresult.Counts
	// ReportProblem is why a required report is not in a result. The run's record has the details.
	ReportProblem = runresult.ReportProblem
)

// The statuses.
const (
	StatusSucceeded = runresult.StatusSucceeded
	StatusFailed    = runresult.StatusFailed
	StatusCancelled = runresult.StatusCancelled
)

// The stages, in order.
const (
	StageLaunch           = runresult.PhaseLaunch           // it ended before any remote work
	StageExecution        = runresult.PhaseExecution        // a host failed, or the run was cut short
	StageResultValidation = runresult.PhaseResultValidation // the plays passed, and a required report was missing or invalid
	StageComplete         = runresult.PhaseComplete         // it succeeded
)

// The outcomes.
const (
	Successful    = runresult.Successful    // nothing failed on it that was not ignored or rescued
	Failed        = runresult.Failed        // something did
	Unreachable   = runresult.Unreachable   // it could not be reached at some point, whatever else happened
	NotStarted    = runresult.NotStarted    // the final stats leave it out, or the run was never launched
	Indeterminate = runresult.Indeterminate // it may have been changed, and the run gave no final stats
)

// The problems of a report.
const (
	ReportMissing  = runresult.ReportMissing  // the playbook did not publish it
	ReportInvalid  = runresult.ReportInvalid  // it does not fit its schema
	ReportTooLarge = runresult.ReportTooLarge // past MaxReportSize
)
