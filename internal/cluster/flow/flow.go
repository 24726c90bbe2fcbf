// Package flow is the Temporal workflow of a run. Its history holds ids, a zone's name and counts, and nothing else.
package flow

import (
	"crypto/sha256"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/muster/muster/internal/output/runresult"
)

// Queue is that of the workflows, and of what any worker can do. Its number changes with a release whose workers
// could not share runs with the earlier ones.
const Queue = "muster-1"

// ControlQueue is that of the workers which control runs: those of one zone, or all for none.
func ControlQueue(zone string) string { return Queue + "/control/" + zone }

// WorkerQueue is one worker's own.
func WorkerQueue(id string) string { return Queue + "/worker/" + id }

// WorkflowID returns that of a run which no schedule has started.
func WorkflowID(run string) string { return "muster-" + run }

// The names of the workflow, its signal and its activities.
const (
	Workflow = "MusterRun"
	Summon   = "summon"

	Control = "Control"
	Relay   = "Relay"
	HangUp  = "HangUp"
	Settle  = "Settle"
)

// MaxAttempts is how many controllers a run may have, of which all but the last were lost before they contacted a host.
// A machine that has vanished can cost two: the server gives its last request for work the next attempt too.
const MaxAttempts = 5

// Input starts a workflow.
type Input struct {
	// Job is the topic that has the request, and Run that of the run. A schedule leaves the latter to the workflow.
	Job, Run string
	// Zone, if set, is where the controller must be.
	Zone     string `json:",omitempty"`
	Patience time.Duration
}

// Attempt is one controller's turn, from 1.
type Attempt struct {
	Input
	Number int
}

// Summons asks a worker for a relay.
type Summons struct {
	Attempt
	// Link numbers the relays of an attempt.
	Link   int
	Worker string
}

// Loss is an attempt that has not ended its run.
type Loss struct {
	Attempt
	Cancelled bool
	// Last is true where no other is to follow.
	Last bool
}

// Outcome is what the history says of a run.
type Outcome struct {
	// Ended is false where another controller is to take the run.
	Ended    bool
	ExitCode int
	Targets  *runresult.TargetSummary `json:",omitempty"`
}

// Run is the workflow.
func Run(ctx workflow.Context, in Input) (outcome Outcome, err error) {
	if in.Run == "" {
		in.Run = fmt.Sprintf("%.6x", sha256.Sum256([]byte(workflow.GetInfo(ctx).WorkflowExecution.RunID)))
	}
	// The relays outlast a cancel, since it is through them that the controller stops what is under way.
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	relays := workflow.NewWaitGroup(ctx)
	workflow.Go(lasting, func(ctx workflow.Context) { answerSummonses(ctx, relays, func() bool { return outcome.Ended }) })
	for attempt := (Attempt{in, 1}); !outcome.Ended && err == nil; attempt.Number++ {
		lost := workflow.ExecuteActivity(once(ctx, ControlQueue(in.Zone), 10*in.Patience, in.Patience), Control, attempt).Get(lasting, &outcome)
		if lost != nil {
			loss := Loss{attempt, ctx.Err() != nil, ctx.Err() != nil || attempt.Number == MaxAttempts}
			err = workflow.ExecuteActivity(untilDone(lasting, in.Patience), Settle, loss).Get(lasting, &outcome)
		}
	}
	if relays.Wait(lasting); ctx.Err() != nil {
		return outcome, ctx.Err()
	}
	return outcome, err
}

func answerSummonses(ctx workflow.Context, relays workflow.WaitGroup, ended func() bool) {
	seen := map[Summons]bool{} // a signal may be sent again
	for signals := workflow.GetSignalChannel(ctx, Summon); ; {
		var s Summons
		if signals.Receive(ctx, &s); seen[s] || ended() {
			continue
		}
		seen[s] = true
		relays.Go(ctx, func(ctx workflow.Context) {
			// However the relay has ended, the controller learns of that from the end of its link.
			_ = workflow.ExecuteActivity(once(ctx, WorkerQueue(s.Worker), s.Patience, s.Patience), Relay, s).Get(ctx, nil)
			if !ended() {
				_ = workflow.ExecuteActivity(untilDone(ctx, s.Patience), HangUp, s).Get(ctx, nil) // it is tried until it works
			}
		})
	}
}

// once is for an activity that may touch hosts, and so is never tried again.
func once(ctx workflow.Context, queue string, wait, patience time.Duration) workflow.Context {
	const longest = 30 * 24 * time.Hour
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, ScheduleToStartTimeout: wait, StartToCloseTimeout: longest, HeartbeatTimeout: patience,
		WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
}

func untilDone(ctx workflow.Context, patience time.Duration) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: patience, RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: patience},
	})
}
