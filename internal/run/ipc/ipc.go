// Package ipc is the private protocol between package service and the muster process that it starts for each call.
//
// The child has three pipes. On [FramesFD] it says hello, and only then is it sent an [Order] on [OrderFD], so a child
// that never spoke has done nothing. That pipe stays open, and its end, whether by a cancel or by the parent's death,
// tells the child to stop. Frames carry indexes, counts and names as they were written, and nothing that a host or a
// template produced. Whatever else a call returns, such as a review or reports, is one [Answer] on [AnswerFD], for
// which the last frame vouches.
package ipc

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"syscall"
	"time"

	"github.com/muster/muster/internal/output/runresult"
)

// Flag is the one argument of a muster that is to be a child.
const Flag = "--muster-service-child"

// Version changes whenever a parent and a child of different releases would misunderstand each other.
const Version = 5

// StopSignal has a child, like any muster that runs playbooks, end its run after the current batch.
const StopSignal = syscall.SIGUSR1

// The child's descriptors. They are not the standard ones, to which any program that it runs could write.
const (
	OrderFD = 3 + iota
	FramesFD
	AnswerFD
)

// MaxAnswer is the most bytes that an [Answer] may have.
const MaxAnswer = 64 << 20

// Op is what a child is to do.
type Op string

// The operations.
const (
	Capabilities Op = "capabilities"
	Review       Op = "review"
	Execute      Op = "execute"
	Plan         Op = "plan"
	// Apply makes the review's run under the guard of a plan.
	Apply Op = "apply"
	// Discard removes a plan.
	Discard Op = "discard"
	// Settle gives the result of the review's run. If there is none, it records one that was never launched.
	Settle Op = "settle"
)

// Order is a child's whole input. The two sides share the types of Request and Review through package service.
type Order[Request, Review any] struct {
	Op      Op       `json:"op"`
	Request *Request `json:"request,omitempty"`
	Review  *Review  `json:"review,omitempty"`
	// PlanID names the plan that is to be made or applied, and Lock is for the latter.
	PlanID string `json:"plan_id,omitempty"`
	Lock   Lock   `json:"lock,omitzero"`
	// ApprovedBy, Schedule and the folder of that schedule's Project are for the record of an apply.
	ApprovedBy string `json:"approved_by,omitempty"`
	Schedule   string `json:"schedule,omitempty"`
	Project    string `json:"project,omitempty"`
	// Cancelled says that the caller had cancelled before the order was given.
	Cancelled bool `json:"cancelled,omitempty"`
}

// Lock says how long an apply waits for a host that another run is on, or that it does without the lock.
type Lock struct {
	Wait time.Duration `json:"wait,omitempty"`
	Off  bool          `json:"off,omitempty"`
}

// Answer holds either a refusal or what the operation returns.
type Answer[Error, Value any] struct {
	Error *Error `json:"error,omitempty"`
	Value Value  `json:"value"`
}

// Reports is the value with which an execution answers: each required report, or the code of its problem, and the hosts
// that it left unfinished or found moved.
type Reports struct {
	Unfinished []runresult.Unfinished             `json:"unfinished,omitempty"`
	Moved      []string                           `json:"moved,omitempty"`
	Valid      map[string]json.RawMessage         `json:"valid,omitempty"`
	Problems   map[string]runresult.ReportProblem `json:"problems,omitempty"`
}

// Fingerprint returns the SHA-256 of v as JSON, whatever the order of keys and the escapes in any raw parts of it.
// What cannot be written counts as null.
func Fingerprint(v any) string {
	var plain any
	text, _ := json.Marshal(v)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&plain)
	text, _ = json.Marshal(plain)
	return Sum(text)
}

// Sum returns the SHA-256 of data, in hexadecimal.
func Sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
