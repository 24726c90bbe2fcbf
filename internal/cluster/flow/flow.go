// Package flow is the Temporal workflow of a run. Its history holds ids, a zone's name and counts, and nothing else.
package flow

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"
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

// MaxAttempts is how many controllers a run may have, of which all but the last were lost.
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
	// Links is the highest number of its relays.
	Links     int
	Cancelled bool
	// Last is true where no other is to follow.
	Last bool
}

// Outcome is what the history says of a run.
type Outcome struct {
	// Ended is false where another controller is to take the run, and Launched then true if it has been under way.
	Ended    bool
	Launched bool `json:",omitempty"`
	ExitCode int
	Targets  *runresult.TargetSummary `json:",omitempty"`
}

// How long a run waits for a controller, which may be busy with others.
const (
	longest = 30 * 24 * time.Hour
	// Lateness is for a schedule's: one that was due in the night must not start at noon.
	Lateness = 10 * time.Minute
	// movingPatiences is for one that has lost its controller, and whose result is waited for.
	movingPatiences = 10
)

// controller is what the workflow knows of the one that has the run.
type controller struct {
	Attempt
	links int
	lost  bool
}

// Run is the workflow.
func Run(ctx workflow.Context, in Input) (outcome Outcome, err error) {
	wait := longest
	if in.Run == "" {
		in.Run, wait = fmt.Sprintf("%.6x", sha256.Sum256([]byte(workflow.GetInfo(ctx).WorkflowExecution.RunID))), Lateness
	}
	// The relays outlast a cancel, since it is through them that the controller stops what is under way.
	lasting, _ := workflow.NewDisconnectedContext(ctx)
	relays, current := workflow.NewWaitGroup(ctx), &controller{}
	workflow.Go(lasting, func(ctx workflow.Context) {
		answerSummonses(ctx, relays, current, func() bool { return outcome.Ended })
	})
	for number := 1; !outcome.Ended && err == nil; number++ {
		if *current = (controller{Attempt: Attempt{in, number}}); outcome.Launched {
			wait = movingPatiences * in.Patience
		}
		lost := workflow.ExecuteActivity(once(ctx, ControlQueue(in.Zone), wait, in.Patience), Control, current.Attempt).Get(lasting, &outcome)
		if current.lost = lost != nil; current.lost {
			timeout, _ := errors.AsType[*temporal.TimeoutError](lost)
			untaken := timeout != nil && timeout.TimeoutType() == enums.TIMEOUT_TYPE_SCHEDULE_TO_START
			loss := Loss{current.Attempt, current.links, ctx.Err() != nil, ctx.Err() != nil || untaken || number == MaxAttempts}
			err = workflow.ExecuteActivity(untilDone(lasting, in.Patience), Settle, loss).Get(lasting, &outcome)
		}
	}
	if relays.Wait(lasting); ctx.Err() != nil {
		return outcome, ctx.Err()
	}
	return outcome, err
}

func answerSummonses(ctx workflow.Context, relays workflow.WaitGroup, current *controller, ended func() bool) {
	seen := map[Summons]bool{} // a signal may be sent again
	for signals := workflow.GetSignalChannel(ctx, Summon); ; {
		var s Summons
		if signals.Receive(ctx, &s); seen[s] || ended() || current.lost || s.Number != current.Number {
			continue
		}
		current.links = max(current.links, s.Link)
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
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, ScheduleToStartTimeout: wait, StartToCloseTimeout: longest, HeartbeatTimeout: patience,
		WaitForCancellation: true, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
}

func untilDone(ctx workflow.Context, patience time.Duration) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: max(patience, time.Minute), HeartbeatTimeout: patience, RetryPolicy: &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumInterval: patience},
	})
}
