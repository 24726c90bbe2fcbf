package terminal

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

// Stream is what a command writes to: standard output, standard error or the log. No failure to write goes
// unnoticed, and a reader that has stopped cannot keep an interrupted command from ending.
type Stream struct {
	File *os.File
	// ctx ends when the command is interrupted.
	ctx  context.Context
	lost func(error)
	// mayBlock is false for a plain file, and terminal is true for one that can be stopped at any moment.
	mayBlock, terminal bool

	mu        sync.Mutex
	abandoned bool
}

var errNobodyReads = errors.New("nothing reads the output")

func newStream(ctx context.Context, file *os.File, lost func(error)) *Stream {
	info, err := file.Stat()
	return &Stream{File: file, ctx: ctx, lost: lost, mayBlock: err != nil || !info.Mode().IsRegular(), terminal: term.IsTerminal(int(file.Fd()))}
}

func (s *Stream) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.abandoned:
		err = errNobodyReads
	case s.mayBlock && !s.hasRoomFor(p):
		n, err = s.writeAside(p)
	default:
		n, err = s.File.Write(p)
	}
	if err != nil {
		s.lost(err)
	}
	return n, err
}

// pipeRoom is the least that POSIX lets a pipe take at once when it is ready for writing.
const pipeRoom = 512

// hasRoomFor spares the usual short line a goroutine.
func (s *Stream) hasRoomFor(p []byte) bool {
	if s.terminal || len(p) > pipeRoom {
		return false
	}
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(s.File.Fd()), Events: unix.POLLOUT}}, 0)
	return err == nil && ready > 0
}

// writeAside leaves the write to another goroutine, since nothing can interrupt it. Making the stream non-blocking
// instead would do so for every process that shares it.
func (s *Stream) writeAside(p []byte) (int, error) {
	ctx, cancel := interrupt.Lingering(s.ctx)
	defer cancel()
	var n int
	done, kept := make(chan error, 1), bytes.Clone(p)
	go func() {
		var err error
		n, err = s.File.Write(kept)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-ctx.Done():
		s.abandoned = true
		return 0, errNobodyReads
	}
}
