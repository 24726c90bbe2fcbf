package module

import (
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire"
)

// A call that comes ahead runs as any other, up to the first thing that anyone could notice. There it is declined, and
// its result is dropped, whatever the module makes of the error.

var errAhead = errors.New("it is not this task's turn yet")

// MayAnswerAhead reports whether reading may be enough to answer a call.
func (s *Spec) MayAnswerAhead(call *wire.Call) bool {
	return s.ReadsAhead && (!s.RunsCommand || call.Check || call.Args.At("creates") != nil || call.Args.At("removes") != nil)
}

// InTurn returns an error if the call has come ahead. It goes before whatever has an effect and is no action, such as a
// request to a server.
func (t *Task) InTurn() error {
	if !t.call.Ahead {
		return nil
	}
	t.declined.Store(true)
	return errAhead
}

func (t *Task) comeAhead() {
	t.Host, t.call = aheadReader{t.Host, t}, new(*t.call)
	t.call.Payloads = slices.Clone(t.call.Payloads)
	for i := range t.call.Payloads {
		t.call.Payloads[i].Open = func() (io.ReadCloser, error) { return nil, t.InTurn() }
	}
}

// aheadReader refuses the questions that have an effect.
type aheadReader struct {
	inspect.Reader
	task *Task
}

// maxFileAhead keeps a wrong guess from holding up the tasks that do run.
const maxFileAhead = 16 << 20

// mayOpen refuses a pipe or a device, which gives its content only once, a large file, and all once the call is no longer wanted.
func (r aheadReader) mayOpen(path string) error {
	inode, _ := r.Stat(path) // opening it says what is wrong
	if r.task.ctx.Err() != nil || inode != nil && !inode.IsDir() && (!inode.IsRegular() || inode.Size > maxFileAhead) {
		return r.task.InTurn()
	}
	return nil
}

func (r aheadReader) ReadDir(path string) ([]fs.DirEntry, error) {
	if r.task.ctx.Err() != nil {
		return nil, r.task.InTurn()
	}
	return r.Reader.ReadDir(path)
}

func (r aheadReader) ReadFile(path string) (string, error) {
	if err := r.mayOpen(path); err != nil {
		return "", err
	}
	return r.Reader.ReadFile(path)
}

func (r aheadReader) Open(path string) (inspect.File, error) {
	if err := r.mayOpen(path); err != nil {
		return nil, err
	}
	return r.Reader.Open(path)
}

func (r aheadReader) Query(c process.Cmd) (process.Output, error) {
	if c.InTurn {
		return process.Output{Cmd: c}, r.task.InTurn()
	}
	return r.Reader.Query(c)
}
