package clustercmd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cluster/client"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/server/subprocess"
)

// takeOver carries out the request that muster has left on a descriptor. SIGINT and SIGTERM cancel its run, as they would
// on this machine; a terminal that hangs up leaves it running.
func takeOver(descriptor string) exit.Code {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	context.AfterFunc(ctx, cancel) // a second signal ends the process at once
	stopped, stop := context.WithCancel(context.Background())
	defer stop()
	interrupt.On(ipc.StopSignal, stop)
	o := newOperator(ctx)
	fd, _ := strconv.Atoi(descriptor)
	file, t := os.NewFile(uintptr(fd), "the request"), &takeover{Operator: o, stopped: stopped}
	if err := json.NewDecoder(io.NewSectionReader(file, 0, math.MaxInt64)).Decode(&t.Handover); err != nil || t.Version != version.Muster() {
		return o.Report(fmt.Errorf("This is %s %s, which is for the muster of that release to start.", run.ClusterProgram, version.Muster()))
	}
	file.Close()
	if t.Order != nil {
		return o.Report(t.serve(ctx, cancel))
	}
	err := t.do(ctx)
	if errors.Is(err, context.Canceled) {
		err = exit.With(exit.Interrupted, errors.New("User interrupted execution"))
	}
	return o.Finish(err)
}

type takeover struct {
	*run.Operator
	run.Handover
	// stopped ends when the run is to end after its batch.
	stopped context.Context
}

// submit reads the settings again, whose warnings the run shows, and sends the request.
func (t *takeover) submit(ctx context.Context) (c *client.Client, s *client.Submission, err error) {
	t.HideWarnings, t.Operator.AsAnsible = true, t.Handover.AsAnsible
	if err := t.Configure(t.ConfigFile); err != nil {
		return nil, nil, err
	}
	t.HideWarnings, t.Display.Log = false, nil
	if c, err = connect(ctx, t.Operator, t.Address); err != nil {
		return nil, nil, err
	}
	if s, err = c.Submit(ctx, t.Handover); err == nil && t.Schedule != "" {
		err = c.Schedule(ctx, t.Schedule, t.Cron, s)
	} else if err == nil {
		err = c.Start(ctx, s)
	}
	if err != nil {
		c.Close()
	}
	return c, s, err
}

func (t *takeover) do(ctx context.Context) error {
	c, s, err := t.submit(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	switch {
	case t.Schedule != "":
		return nil
	case t.Detach:
		_, err := fmt.Fprintln(t.Stdout, s.Run)
		return err
	case !t.ExactOutput():
		fmt.Fprintf(t.Stderr, "This is the run %s on %s. It goes on without this command, and 'muster cluster attach %[1]s' follows it again.\n", s.Run, c.Address)
	}
	f := c.Follower(s)
	f.ResultPath = t.Request.ResultPath
	return t.follow(ctx, f)
}

// follow follows a run to its end, and cancels it if ctx ends first.
func (t *takeover) follow(ctx context.Context, f *client.Follower) error {
	defer f.Close()
	lasting, done := context.WithCancel(context.WithoutCancel(ctx))
	defer done()
	defer context.AfterFunc(t.stopped, func() { f.StopAfterBatch(lasting) })()
	defer context.AfterFunc(ctx, func() {
		for err := f.Cancel(lasting); err != nil && lasting.Err() == nil; err = f.Cancel(lasting) {
			t.Warn(diag.Warning{Msg: "The run has not been cancelled yet. " + err.Error(), Hint: "Another Ctrl-C leaves it running."})
			_ = interrupt.Sleep(lasting, time.Second)
		}
	})()
	return f.Follow(lasting)
}

// serve is a service's child, for which a worker's process answers.
func (t *takeover) serve(ctx context.Context, cancel func()) error {
	orders, frames, answer := subprocess.Pipes()
	go func() {
		_, _ = io.Copy(io.Discard, orders) // however that ends, the parent no longer wants this
		cancel()
	}()
	c, s, err := t.submit(ctx)
	if err != nil {
		return subprocess.Unavailable(frames, answer, err)
	}
	defer c.Close()
	f := c.Follower(s)
	f.Outputs = map[int]io.Writer{ipc.FramesFD: &afterHello{frames: frames}, ipc.AnswerFD: answer}
	f.OnlyFirst = true // the caller then has the result from the record
	return t.follow(ctx, f)
}

// afterHello passes on a worker's frames but the first, which muster has written before it handed over.
type afterHello struct {
	frames  io.Writer
	greeted bool
}

func (a *afterHello) Write(p []byte) (int, error) {
	rest := p
	if !a.greeted {
		_, rest, a.greeted = bytes.Cut(p, []byte("\n"))
	}
	_, err := a.frames.Write(rest)
	return len(p), err
}
