package client

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/cluster/flow"
	"github.com/muster/muster/internal/cluster/job"
	"github.com/muster/muster/internal/run"
)

// Follower is a client's view of one run. It must be closed.
type Follower struct {
	// Outputs take what the controller writes to each of its descriptors.
	Outputs map[int]io.Writer
	// OnlyFirst leaves out what later controllers write, for a reader that cannot start again.
	OnlyFirst bool
	// ResultPath is a file to write the result to.
	ResultPath string

	client *Client
	topic  *exchange.Topic
	id     string
	// own is true where this client has started the run, and roots are then the places that it has sent.
	own   bool
	roots []string
	// first is the first attempt to have written anything.
	first int
}

func (c *Client) follower(id string) *Follower {
	return &Follower{Outputs: map[int]io.Writer{1: c.Stdout, 2: c.Stderr}, client: c, topic: c.DB.Topic(id), id: id}
}

// Follower returns the view of a run that this client has started.
func (c *Client) Follower(s *Submission) *Follower {
	f := c.follower(s.Run)
	f.roots, f.own = s.roots, true
	return f
}

// Attach returns the view of any run. Only in the folder from which that was started does it bring files back.
func (c *Client) Attach(ctx context.Context, id string) (*Follower, error) {
	f := c.follower(id)
	err := f.topic.Get(ctx, job.Ended, &job.Ending{})
	if err == nil || errors.Is(err, exchange.ErrMissing) {
		return f, nil
	}
	if f.Close(); errors.Is(err, exchange.ErrEnded) {
		err = diag.Errorf("", diag.Pos{}, "The cluster has no run %s.", id).WithHint("Give all of its id. What a run printed is kept for a week; 'muster runs' has the record.")
	}
	return nil, err
}

// Close leaves the run as it is.
func (f *Follower) Close() { f.topic.Close() }

// Cancel asks for the run to be cancelled.
func (f *Follower) Cancel(ctx context.Context) error {
	err := f.client.Temporal.CancelWorkflow(ctx, f.workflow(ctx), "")
	if _, over := errors.AsType[*serviceerror.NotFound](err); over {
		return nil
	}
	return f.client.Failed(err)
}

// StopAfterBatch asks for the run to end before its next batch.
func (f *Follower) StopAfterBatch(ctx context.Context) {
	_ = f.topic.Set(ctx, job.Stop, true) // it may have ended
}

// Follow shows a run from its start to its end, and returns what its command would. The run goes on if ctx ends.
func (f *Follower) Follow(ctx context.Context) error {
	watching, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(f.watch(watching)) }()
	go f.tellIfQueued(watching)
	for attempt := 1; attempt <= flow.MaxAttempts; attempt++ {
		if err := f.show(watching, attempt); err != nil {
			return cmp.Or(context.Cause(watching), err)
		}
	}
	var ending job.Ending
	if err := f.topic.Await(ctx, job.Ended, &ending); err != nil {
		return err
	}
	if ending.Problem != "" {
		f.client.Display.Error(errors.New(ending.Problem))
	}
	err := f.bringBack(ctx)
	if ending.Result != nil {
		err = errors.Join(err, run.WriteResult(f.ResultPath, *ending.Result))
	}
	if code := cmp.Or(ending.Code, f.client.Report(err)); code != 0 {
		return code
	}
	return nil
}

func (f *Follower) show(ctx context.Context, attempt int) error {
	endPrompt := func() {}
	defer func() { endPrompt() }()
	for packets := gob.NewDecoder(f.topic.Reader(ctx, job.Output(attempt), exchange.Share)); ; {
		var p job.Packet
		if err := packets.Decode(&p); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		if p.Question != nil {
			endPrompt()
			endPrompt = f.prompt(ctx, job.Answer(attempt, p.Question.Number), p.Question)
		} else if out := f.Outputs[p.Descriptor]; out != nil && (!f.OnlyFirst || cmp.Or(f.first, attempt) == attempt) {
			f.first = cmp.Or(f.first, attempt)
			_, _ = out.Write(p.Data) // the stream itself reports what is lost
		}
	}
}

// prompt asks a question that is still open, beside the run's output. It returns what gives that up.
func (f *Follower) prompt(ctx context.Context, name string, q *job.Question) (end func()) {
	if !errors.Is(f.topic.Get(ctx, name, &job.Reply{}), exchange.ErrMissing) {
		return func() {}
	}
	if !f.own && !f.client.Interactive() {
		f.client.Warn(diag.Warning{Msg: "The run waits for an answer, which it takes from a terminal: " + q.Prompt})
		return func() {}
	}
	asking, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if line, err := f.client.Terminal.Ask(asking, q.Prompt, q.Echo); asking.Err() == nil {
			_ = f.topic.Set(ctx, name, job.Reply{Line: []byte(line), EOF: err != nil}) // the run may have ended
		}
	}()
	return func() { cancel(); <-done }
}

// watch says when a run cannot go on for want of workers, and ends one whose workflow is gone without having done so, as
// one that was terminated is. Its error is for a run that this Temporal server does not know.
func (f *Follower) watch(ctx context.Context) error {
	c, gone := f.client, 0
	// It looks twice, so that a controller that is alive has the time to end the run itself.
	for interrupt.Sleep(ctx, max(c.Patience, 5*time.Second)) == nil {
		if workers, err := c.DB.Workers(ctx); err == nil && len(workers) == 0 {
			c.Warn(diag.Warning{Msg: "The cluster has no worker. The run gets its result once one is back."})
		}
		described, err := c.Temporal.DescribeWorkflow(ctx, f.workflow(ctx), "")
		_, unknown := errors.AsType[*serviceerror.NotFound](err)
		if gone++; !unknown && (err != nil || described.Status == enums.WORKFLOW_EXECUTION_STATUS_RUNNING) {
			gone = 0
		}
		switch {
		case gone < 2:
		case unknown && !f.own: // it may be another server's, and alive
			return c.Failed(fmt.Errorf("it does not know the run %s", f.id))
		default:
			loss := flow.Loss{Attempt: flow.Attempt{Input: flow.Input{Run: f.id}, Number: flow.MaxAttempts}, Last: true}
			_, _ = job.Settle(ctx, f.topic, loss, c.Database.URL) // or it is tried again
		}
	}
	return nil
}

// tellIfQueued says why nothing is shown of a run that no worker has taken after a while.
func (f *Follower) tellIfQueued(ctx context.Context) {
	const while = 20 * time.Second
	if interrupt.Sleep(ctx, while) == nil && errors.Is(f.topic.Get(ctx, job.Began, &job.Beginning{}), exchange.ErrMissing) {
		f.client.Warn(diag.Warning{Msg: "The run waits for a worker that has room for it.", Hint: "'muster cluster cancel " + f.id + "' withdraws it."})
	}
}

// workflow returns the id of the run's.
func (f *Follower) workflow(ctx context.Context) string {
	began := job.Beginning{Workflow: flow.WorkflowID(f.id)}
	if !f.own {
		_ = f.topic.Get(ctx, job.Began, &began) // only one that a schedule has started has another
	}
	return began.Workflow
}
