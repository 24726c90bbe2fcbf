package module

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Task is one call of a module: what it may ask of the host, and where it puts what it has to say. Like an HTTP
// request, it lasts for that call and carries its context. Its methods are for one goroutine at a time.
type Task struct {
	// Host is the module's only view of the host.
	Host inspect.Reader
	*Result

	ctx      context.Context
	call     *wire.Call
	executor *act.Executor
	// plan is nil unless the call is part of a plan, or of applying one.
	plan *planned
	// declined is true once a call that came ahead has needed more than reading.
	declined atomic.Bool
	scratch  string
	litter   []string
	// basis and claims are the files and the programs on which the latest Read depended.
	basis  []*File
	claims []string
}

func newTask(ctx context.Context, call *wire.Call, secrets []string) *Task {
	host := inspect.NewLocal(ctx, inspect.EnvOf(call))
	t := &Task{Host: host, Result: newResult(secrets), ctx: ctx, call: call, executor: act.NewExecutor(ctx, host)}
	t.executor.Warn, t.executor.TempDir = t.warn, t.TempDir
	return t
}

// Context ends when the task is cancelled or times out.
func (t *Task) Context() context.Context { return t.ctx }

// CheckMode reports whether the task must leave the host as it is.
func (t *Task) CheckMode() bool { return t.call.Check }

// DiffMode reports whether the user asked to see differences.
func (t *Task) DiffMode() bool { return t.call.Diff }

// Verbosity is the number of -v flags.
func (t *Task) Verbosity() int { return t.call.Verbosity }

// Payloads is the content that the controller offers.
func (t *Task) Payloads() []wire.Payload { return t.call.Payloads }

// Download is where content for the controller goes, or nil if it wants none.
func (t *Task) Download() io.Writer { return t.call.Download }

// Expand is [inspect.Expand] on the task's host.
func (t *Task) Expand(path string) string { return inspect.Expand(t.Host, path) }

// Done returns what the task's actions have left so far.
func (t *Task) Done() []act.Done { return t.executor.Done }

// Claim says that the task edits what a program keeps, such as a crontab. If anything differs, the task waits for its
// turn among those that claim the same program, and reads again.
func (t *Task) Claim(program string) {
	if path := inspect.Which(t.Host, program); path != "" {
		t.claims = append(t.claims, path)
	}
}

// Decode reads arguments into the parameters of M.
func Decode[M any](t *Task, name string, args *value.Dict) (M, error) {
	m, err := param.Decode[M](args, param.Context{Module: name, Expand: t.Expand, Warn: func(w diag.Warning) { t.warn(w.Msg) }})
	if unknown := param.Of[M]().NotNative(args); err == nil && unknown != "" {
		err = fail.NotNative("muster's own module has no %s.", unknown)
	}
	return m, err
}
