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

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

func newEnvironment() *testsuite.TestWorkflowEnvironment {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	return env.SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
}

func TestOnlyWhatTouchesNoHostIsTriedAgain(t *testing.T) {
	for launchedIn, want := range map[int]string{1: "c1 s1", 2: "c1 s1 c2 s2", 0: "c1 s1 c2 s2 c3 s3 c4 s4 c5 s5"} {
		env := newEnvironment()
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

func TestHowLongARunWaitsForAController(t *testing.T) {
	for in, want := range map[Input]string{{Run: "asked for"}: "720h0m0s 720h0m0s 10m0s", {}: "10m0s 10m0s 10m0s"} {
		env := newEnvironment()
		var waits []string
		env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute, Interceptors: []interceptor.WorkerInterceptor{&watcher{waits: &waits}}})
		env.RegisterActivityWithOptions(func(_ context.Context, a Attempt) (Outcome, error) {
			if a.Number == 3 {
				return Outcome{}, temporal.NewTimeoutError(enums.TIMEOUT_TYPE_SCHEDULE_TO_START, nil)
			}
			return Outcome{}, errors.New("lost")
		}, activity.RegisterOptions{Name: Control})
		env.RegisterActivityWithOptions(func(_ context.Context, l Loss) (Outcome, error) {
			return Outcome{Ended: l.Last, Launched: l.Number == 2}, nil
		}, activity.RegisterOptions{Name: Settle})
		in.Patience = time.Minute
		if env.ExecuteWorkflow(Run, in); strings.Join(waits, " ") != want {
			t.Errorf("%+v: %v", in, waits)
		}
	}
}

// watcher notes how long each controller is waited for.
type watcher struct {
	interceptor.WorkerInterceptorBase
	interceptor.WorkflowInboundInterceptorBase
	waits *[]string
}

func (w *watcher) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	w.Next = next
	return w
}

func (w *watcher) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return w.Next.Init(&outbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, w.waits})
}

type outbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	waits *[]string
}

func (o *outbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	if name == Control {
		*o.waits = append(*o.waits, workflow.GetActivityOptions(ctx).ScheduleToStartTimeout.String())
	}
	return o.Next.ExecuteActivity(ctx, name, args...)
}
