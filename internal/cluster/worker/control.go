package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cluster/bundle"
	"github.com/muster/muster/internal/cluster/controller"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/cluster/progress"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/ipc"
)

// stopTime is how long a run that has been cancelled has to end by itself.
const stopTime = 25 * time.Second

// controlling is one attempt at a run.
type controlling struct {
	*worker
	flow.Attempt
	topic    *exchange.Topic
	workflow string
}

// control is the activity that makes a run. After an error, the workflow finds out how far that came.
func (w *worker) control(ctx context.Context, attempt flow.Attempt) (flow.Outcome, error) {
	wanted, stop := w.heartbeat(ctx)
	defer stop()
	// A run that is cancelled still has things to say.
	lasting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer context.AfterFunc(wanted, func() { time.AfterFunc(2*stopTime, giveUp) })()
	c := &controlling{w, attempt, w.DB.Topic(attempt.Run), activity.GetInfo(ctx).WorkflowExecution.ID}
	defer c.topic.Close()
	if err := c.topic.Keep(wanted, job.KeptOpen); err != nil {
		return flow.Outcome{}, err
	}
	if err := w.claim(wanted, c.topic, job.AttemptPart(attempt.Number)); err != nil {
		return flow.Outcome{}, err
	}
	ending, err := c.run(wanted, lasting)
	if err == nil {
		ending, err = job.End(lasting, c.topic, ending)
	}
	if err == nil {
		err = job.CloseRecord(w.Database.URL, c.Run, ending, false) // which the controller may have failed to do
	} else if errors.Is(context.Cause(wanted), errGivenUp) {
		err = errors.Join(err, c.settleIfOrphaned(lasting))
	}
	if err != nil {
		return flow.Outcome{}, err
	}
	w.Log.Info("ended", "run", c.Run, "exit", int(ending.Code))
	_ = w.DB.Prune(wanted) // or the next run does
	return ending.Outcome(), nil
}

// settleIfOrphaned ends a run whose workflow has been terminated, and so will not.
func (c *controlling) settleIfOrphaned(ctx context.Context) error {
	described, err := c.Temporal.DescribeWorkflow(ctx, c.workflow, "")
	if err == nil && described.Status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		_, err = job.Settle(ctx, c.topic, flow.Loss{Attempt: c.Attempt, Last: true}, c.Database.URL)
	}
	return err
}

// claim is [job.Claim], with an error for a part that is not this worker's.
func (w *worker) claim(ctx context.Context, run *exchange.Topic, part string) error {
	own, err := job.Claim(ctx, run, part)
	if err == nil && !own {
		err = fmt.Errorf("the %s has been started before", part)
	}
	return err
}

func (c *controlling) run(wanted, lasting context.Context) (*job.Ending, error) {
	j, files, err := c.copies.fetch(wanted, c.DB, c.Job, controlled)
	if err == nil && j.Version != version.Muster() && j.Schedule == "" {
		remove(files.Root)
		err = fmt.Errorf("it has muster %s, and the client has %s", version.Muster(), j.Version)
	}
	if err == nil && j.Schedule == "" && c.Job != c.Run { // the server has the ids, and could pair any two
		remove(files.Root)
		return &job.Ending{Code: exit.Failure, Problem: fmt.Sprintf("The request %s has a run of its own, and gets no other.", c.Job)}, nil
	}
	if err != nil {
		if earlier, _ := progress.Close(wanted, c.topic, c.Number-1); c.Number < flow.MaxAttempts || earlier == nil || earlier.Launched {
			return nil, err
		}
		return &job.Ending{Code: exit.Failure, Problem: fmt.Sprintf("The worker %s cannot take the run: %v.", c.Name, err)}, nil
	}
	c.Log.Info("controlling", "run", c.Run, "user", j.Origin.User, "digest", j.Digest)
	began := job.Beginning{Workflow: c.workflow, Dir: j.Dir, Machine: j.Origin.Machine}
	if err := c.topic.Set(wanted, job.Began, began); err != nil {
		remove(files.Root)
		return nil, err
	}
	ending, err := c.supervise(wanted, lasting, j, files.Root)
	if failure := c.sendChanges(lasting, files, cmp.Or(j.Schedule, began.Folder()), err == nil); failure != nil {
		c.copies.keep(files.Root)
		if ending != nil {
			ending.Code = cmp.Or(ending.Code, exit.Failure)
			ending.Problem = fmt.Sprintf("The files that the run wrote stay on the worker %s: %v.", c.Name, failure)
		}
	} else {
		remove(files.Root)
	}
	return ending, err
}

// sendChanges leaves what the run has written for its client. That of a crashed attempt stays here, as another may follow.
func (c *controlling) sendChanges(ctx context.Context, files *bundle.Copy, whose string, ended bool) error {
	changes, err := files.Changes(job.Incidental)
	if err != nil || changes.Empty() {
		return err
	} else if !ended {
		return errNoEnding
	}
	stream := c.topic.Writer(ctx, job.Changes)
	return errors.Join(changes.Pack(stream), stream.Flush(), c.topic.SetAside(ctx, whose))
}

var errNoEnding = errors.New("the controller did not come to its end")

// supervise runs the controller, and passes on what it says.
func (c *controlling) supervise(wanted, lasting context.Context, j *job.Job, root string) (*job.Ending, error) {
	outputs := []int{1, 2, ipc.FramesFD, ipc.AnswerFD, controller.ReportsFD}
	if j.Merged {
		outputs = append(outputs[:1], outputs[2:]...)
	}
	setup := &controller.Setup{Summons: flow.Summons{Attempt: c.Attempt}, Database: c.Database, Root: root, Zones: c.Zones, Task: j}
	setup.Unshared = j.Unshared(environ(), c.OwnEnv)
	env := append(j.Environ(environ(), root), controller.RecordVariable+"="+c.Database.URL, setup.UnsharedForPython())
	child, err := start(controller.ControlCommand, filepath.Join(root, j.Dir), env, setup, outputs...)
	if err != nil {
		return nil, err
	}
	defer child.close()
	alive, gone := context.WithCancel(lasting)
	defer gone()
	go func() { _, _ = child.pipes[ipc.OrderFD].Write(j.Order) }() // a child that is gone shows as one
	go func() {
		if err := c.topic.Await(alive, job.GivenUp(c.Number), new(bool)); err == nil || errors.Is(err, exchange.ErrEnded) {
			child.kill()
		}
	}()
	defer context.AfterFunc(wanted, func() {
		if !errors.Is(context.Cause(wanted), errGivenUp) {
			_ = child.cmd.Process.Signal(syscall.SIGTERM)
			_ = interrupt.Sleep(alive, stopTime)
		}
		child.kill()
	})()
	var ending *job.Ending
	stream := c.topic.Writer(lasting, job.Output(c.Number))
	err = forward(child.pipes, outputs, root, stream, func(r controller.Report) {
		if ending = cmp.Or(r.Ending, ending); r.Summons != nil {
			go c.summon(alive, *r.Summons)
		}
	})
	if err != nil {
		child.kill()
	}
	exited := child.cmd.Wait()
	if err = cmp.Or(err, stream.Flush()); err == nil && ending == nil {
		err = errors.Join(errNoEnding, exited)
	}
	return ending, err
}

// summon has the workflow start a relay.
func (c *controlling) summon(ctx context.Context, s flow.Summons) {
	for c.Temporal.SignalWorkflow(ctx, c.workflow, "", flow.Summon, s) != nil && interrupt.Sleep(ctx, time.Second) == nil {
		c.Log.Warn("the server has not taken the summons of a relay, which is sent again", "run", c.Run)
	}
}
