package service

import "fmt"

// ServiceError says that a call was refused, or could not be made. It never describes targets: an execution that
// began has a [RunResult], however it ended. Every error that this package returns is a *ServiceError.
type ServiceError struct { //nolint:revive // the name that the API has in every language
	Code Code `json:"code"`
	// Stage is where the fault lies: request, config, inventory, playbook, variables, selection, template, launch or
	// execution.
	Stage string `json:"stage"`
	// Message is for people. Its wording may change.
	Message string `json:"message"`
}

func (e *ServiceError) Error() string { return e.Message }

// Code tells programs what kind of refusal a [ServiceError] is. Later versions may add codes, and will not change these.
type Code string

// The codes.
const (
	InvalidRequest   Code = "invalid_request"   // a field is missing, unknown or malformed
	RequestTooLarge  Code = "request_too_large" // past MaxRequestSize
	InvalidProject   Code = "invalid_project"   // the settings, the inventory or the playbook cannot be used
	UnknownTarget    Code = "unknown_target"    // the inventory has no host of that name
	DuplicateTarget  Code = "duplicate_target"  // a host is named twice
	EmptySelection   Code = "empty_selection"   // no play would run on any host
	InvalidReview    Code = "invalid_review"    // it is not as Review returned it
	RunExpired       Code = "run_expired"       // the review has been executed, and that run's record is no longer kept
	FilesChanged     Code = "files_changed"     // the digest no longer matches
	SelectionChanged Code = "selection_changed" // the plays no longer select the reviewed hosts
	PlanFailed       Code = "plan_failed"       // in the plan, a task is certain to fail or a host could not be reached
	PlanStale        Code = "plan_stale"        // the inventory or a secret variable is not as planned, or the plan is no longer kept
	AlreadyApplied   Code = "already_applied"   // the review has had its one run, which Execute joins
	StoreUnavailable Code = "store_unavailable" // the run could not be recorded, so it was not launched
	Unavailable      Code = "unavailable"       // the muster program could not be started, or gave no answer
	Interrupted      Code = "interrupted"       // the caller stopped waiting
)

// The codes that only muster serve gives.
const (
	Unauthorized Code = "unauthorized" // the token is missing, or is not the one for this route
	Forbidden    Code = "forbidden"    // a guard refused the request
	NotFound     Code = "not_found"    // there is no such route, review, plan or run
	Busy         Code = "busy"         // a limit has been reached; try again later
)

func refusal(code Code, stage, format string, args ...any) *ServiceError {
	return &ServiceError{Code: code, Stage: stage, Message: fmt.Sprintf(format, args...)}
}
