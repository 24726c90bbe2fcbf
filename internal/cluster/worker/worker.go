// Package worker is the process that takes a cluster's work: it controls runs, and relays their calls to its zones.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cluster"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/job"
)

// Options say what a worker does.
type Options struct {
	Name  string
	Zones []string
	// MaxRuns is how many runs it controls at once; zero for none.
	MaxRuns int
	// Dir holds its copies of the runs' files.
	Dir string
	// OwnEnv names the environment variables that playbooks are meant to have from the worker.
	OwnEnv []string
	Log    *slog.Logger
}

type worker struct {
	Options
	*cluster.Servers
	id     string
	copies *copies
}

// Serve takes work until ctx ends, and then finishes what it has.
func Serve(ctx context.Context, servers *cluster.Servers, options Options) (err error) {
	w := &worker{Options: options, Servers: servers, id: options.Name + "-" + strings.ToLower(rand.Text()[:10])}
	if w.copies, err = openCopies(options.Dir, options.Log); err != nil {
		return err
	}
	defer w.copies.close()
	if _, err := w.Temporal.CheckHealth(ctx, nil); err != nil {
		return w.Failed(err)
	}
	sdk.SetStickyWorkflowCacheSize(256)
	fatal := make(chan error, 1)
	common, own := w.poller(flow.Queue, 0, fatal), w.poller(flow.WorkerQueue(w.id), 0, fatal)
	common.RegisterWorkflowWithOptions(flow.Run, workflow.RegisterOptions{Name: flow.Workflow})
	register(common, flow.Settle, w.settle)
	register(common, flow.HangUp, w.hangUp)
	register(own, flow.Relay, w.relay)
	var controls []sdk.Worker
	for _, zone := range append([]string{""}, w.Zones...) {
		if w.MaxRuns > 0 {
			controls = append(controls, w.poller(flow.ControlQueue(zone), w.MaxRuns, fatal))
			register(controls[len(controls)-1], flow.Control, w.control)
		}
	}
	for _, poller := range slices.Concat(controls, []sdk.Worker{common, own}) {
		if err := poller.Start(); err != nil {
			return w.Failed(err)
		}
	}
	listed, leave := context.WithCancel(context.WithoutCancel(ctx))
	defer leave()
	entry := exchange.Worker{ID: w.id, Name: w.Name, Version: version.Muster(), Zones: w.Zones, Controls: w.MaxRuns > 0}
	if entry.Controls {
		for _, pair := range environ() {
			entry.Env = append(entry.Env, job.Fingerprint(pair))
		}
	}
	go w.DB.Announce(listed, entry, func() {
		w.Log.Info("listening", "worker", w.Name, "zones", strings.Join(w.Zones, ","), "max-runs", w.MaxRuns)
	})
	select {
	case err := <-fatal:
		return w.Failed(err)
	case <-ctx.Done():
	}
	w.Log.Info("finishing the runs that are under way; another signal ends them")
	var stopping sync.WaitGroup
	for _, poller := range controls { // whose runs may yet need this worker as a relay
		stopping.Go(poller.Stop)
	}
	stopping.Wait()
	leave()
	own.Stop()
	common.Stop()
	return nil
}

func (w *worker) poller(queue string, limit int, fatal chan<- error) sdk.Worker {
	const forever = 365 * 24 * time.Hour
	return sdk.New(w.Temporal, queue, sdk.Options{
		Identity: w.id, DisableWorkflowWorker: queue != flow.Queue, MaxConcurrentActivityExecutionSize: limit, WorkerStopTimeout: forever,
		MaxConcurrentActivityTaskPollers: 1,                                                  // each one that a vanished machine leaves open swallows a task
		StickyScheduleToStartTimeout:     time.Second, DeadlockDetectionTimeout: time.Minute, // a busy machine is no deadlock
		OnFatalError: func(err error) {
			select {
			case fatal <- err:
			default:
			}
		},
	})
}

// register adds an activity, whose errors go to the worker's log and not into the history.
func register[In, Out any](to sdk.Worker, name string, do func(context.Context, In) (Out, error)) {
	to.RegisterActivityWithOptions(func(ctx context.Context, in In) (Out, error) {
		out, err := do(ctx, in)
		if err != nil {
			activity.GetLogger(ctx).Warn(name+" failed", "error", err)
			err = temporal.NewApplicationError(fmt.Sprintf("%s failed. The worker's log says why.", name), "")
		}
		return out, err
	}, activity.RegisterOptions{Name: name})
}

// errGivenUp ends an activity that the server no longer has.
var errGivenUp = errors.New("the server has given the activity up")

// heartbeat tells the server that an activity is alive, and returns a context that ends once it no longer wants that.
// The library's own way would end it whenever one heartbeat did not get through.
func (w *worker) heartbeat(ctx context.Context) (context.Context, context.CancelFunc) {
	info := activity.GetInfo(ctx)
	wanted, cancel := context.WithCancelCause(ctx)
	beating, stop := context.WithCancel(ctx)
	go func() {
		for interrupt.Sleep(beating, min(time.Second, info.HeartbeatTimeout/4)) == nil {
			brief, done := context.WithTimeout(beating, info.HeartbeatTimeout/2)
			err := w.Temporal.RecordActivityHeartbeat(brief, info.TaskToken)
			done()
			if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
				cancel(errGivenUp)
			} else if temporal.IsCanceledError(err) {
				cancel(nil)
			}
		}
	}()
	return wanted, func() { stop(); cancel(nil) }
}

func (w *worker) settle(ctx context.Context, loss flow.Loss) (flow.Outcome, error) {
	ctx, stop := w.heartbeat(ctx)
	defer stop()
	topic := w.DB.Topic(loss.Run)
	defer topic.Close()
	return job.Settle(ctx, topic, loss, w.Database.URL)
}

func (w *worker) hangUp(ctx context.Context, s flow.Summons) (struct{}, error) {
	ctx, stop := w.heartbeat(ctx)
	defer stop()
	topic := w.DB.Topic(s.Run)
	defer topic.Close()
	_, err := job.HangUp(ctx, topic, s)
	return struct{}{}, err
}
