package helper

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// startJob hands a call to a copy of this helper in a session of its own, as the controller would, and lets it go.
func (h *helper) startJob(ctx context.Context, call *wire.Call) (result *wire.Result) {
	job := call.Job
	worker, err := h.start(ctx, &launch.Spec{Argv: []string{"/bin/sh"}, Folders: job.Folders, Timeout: job.Timeout, Role: launch.Job})
	if err == nil {
		stream, hangUp := worker.Detach()
		defer hangUp()
		err = wire.NewClient(stream, 8*job.Timeout).Run(ctx, []*wire.Call{call}, func(r *wire.Result) { result = r })
	}
	if err != nil {
		return jobFailure(err)
	}
	return result
}

func jobFailure(err error) *wire.Result {
	return &wire.Result{Values: value.DictOf("failed", true, "msg", "The job could not start: "+err.Error()), Stage: diag.Execution}
}

// A worker is the handler of a helper that was started for a job. It answers the call as soon as it has all that the
// job needs, and carries on alone.
type worker struct {
	*helper
	life    context.Context // outlasts the stream
	running sync.WaitGroup
}

func (h *helper) serveJob(ctx context.Context, stream io.ReadWriter) error {
	w := &worker{helper: h, life: ctx}
	wire.Serve(ctx, stream, w)
	w.running.Wait()
	return nil
}

func (w *worker) Run(ctx context.Context, call *wire.Call) *wire.Result {
	if call.Module == journal.UndoModule && w.undo != nil {
		result, wait := w.undo(w.life, call)
		w.running.Go(wait)
		return result
	}
	if err := spool(call.Payloads); err != nil {
		return jobFailure(err)
	}
	status, err := beginJob(inspect.Expand(inspect.NewLocal(ctx, inspect.EnvOf(call)), call.Job.Dir))
	if err != nil {
		return jobFailure(err)
	}
	call.Download, call.Live = nil, nil
	w.running.Go(func() {
		ctx, cancel := context.WithTimeout(w.life, call.Job.Limit)
		defer cancel()
		values := w.execute(ctx, call).Values
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			values = timedOut()
		}
		_ = status.write(values) // there is no one left to tell
	})
	return status.started()
}

// spool keeps payloads in nameless files, since the controller will be gone when the module opens them.
func spool(payloads []wire.Payload) error {
	if len(payloads) == 0 {
		return nil
	}
	f, err := os.CreateTemp("", "muster-job-")
	if err != nil {
		return err
	}
	if err := os.Remove(f.Name()); err != nil {
		return err
	}
	var end int64
	for i, p := range payloads {
		content, err := p.Open()
		if err != nil {
			return err
		}
		size, err := io.Copy(f, content)
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
		start := end
		payloads[i].Open = func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(f, start, size)), nil }
		end += size
	}
	return nil
}
