package flow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
)

func TestOnlyWhatTouchesNoHostIsTriedAgain(t *testing.T) {
	for launchedIn, want := range map[int]string{1: "c1 s1", 2: "c1 s1 c2 s2", 0: "c1 s1 c2 s2 c3 s3 c4 s4 c5 s5"} {
		var suite testsuite.WorkflowTestSuite
		suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
		env := suite.NewTestWorkflowEnvironment()
		env.SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
		var mu sync.Mutex
		var steps []string
		note := func(what string, n int) {
			mu.Lock()
			defer mu.Unlock()
			steps = append(steps, fmt.Sprint(what, n))
		}
		env.RegisterActivityWithOptions(func(_ context.Context, a Attempt) (Outcome, error) {
			note("c", a.Number)
			return Outcome{}, errors.New("lost")
		}, activity.RegisterOptions{Name: Control})
		env.RegisterActivityWithOptions(func(_ context.Context, l Loss) (Outcome, error) {
			note("s", l.Number)
			return Outcome{Ended: l.Last || l.Number == launchedIn, ExitCode: len(l.Run)}, nil
		}, activity.RegisterOptions{Name: Settle})
		env.ExecuteWorkflow(Run, Input{Job: "of a schedule", Patience: time.Minute})
		var outcome Outcome
		if err := env.GetWorkflowResult(&outcome); err != nil || outcome.ExitCode != 12 || strings.Join(steps, " ") != want {
			t.Errorf("launched in %d: %q, %+v, %v", launchedIn, steps, outcome, err)
		}
	}
}
