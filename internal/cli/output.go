package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/muster/muster/internal/base/interrupt"
)

// output is a stream that a command writes to: standard output, standard error or the log. No failure to write goes
// unnoticed, and a reader that has stopped cannot keep an interrupted command from ending.
type output struct {
	file *os.File
	// ctx ends when the command is interrupted.
	ctx  context.Context
	lost func(error)
	// mayBlock is false for a plain file, and terminal is true for one that can be stopped at any moment.
	mayBlock, terminal bool

	mu        sync.Mutex
	abandoned bool
}

var errNobodyReads = errors.New("nothing reads the output")

func newOutput(ctx context.Context, file *os.File, lost func(error)) *output {
	info, err := file.Stat()
	return &output{file: file, ctx: ctx, lost: lost, mayBlock: err != nil || !info.Mode().IsRegular(), terminal: term.IsTerminal(int(file.Fd()))}
}

func (o *output) Write(p []byte) (n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.abandoned:
		err = errNobodyReads
	case o.mayBlock && !o.hasRoomFor(p):
		n, err = o.writeAside(p)
	default:
		n, err = o.file.Write(p)
	}
	if err != nil {
		o.lost(err)
	}
	return n, err
}

// pipeRoom is the least that POSIX lets a pipe take at once when it is ready for writing.
const pipeRoom = 512

// hasRoomFor spares the usual short line a goroutine.
func (o *output) hasRoomFor(p []byte) bool {
	if o.terminal || len(p) > pipeRoom {
		return false
	}
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(o.file.Fd()), Events: unix.POLLOUT}}, 0)
	return err == nil && ready > 0
}

// writeAside leaves the write to another goroutine, since nothing can interrupt it. Making the stream non-blocking
// instead would do so for every process that shares it.
func (o *output) writeAside(p []byte) (int, error) {
	ctx, cancel := interrupt.Lingering(o.ctx)
	defer cancel()
	var n int
	done, kept := make(chan error, 1), bytes.Clone(p)
	go func() {
		var err error
		n, err = o.file.Write(kept)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-ctx.Done():
		o.abandoned = true
		return 0, errNobodyReads
	}
}
