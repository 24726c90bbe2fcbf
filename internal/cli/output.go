package cli

import (
	"bytes"
	"context"
	"errors"
	"os"
	"sync"

	"github.com/muster/muster/internal/interrupt"
)

// output is a stream that a command writes to: standard output, standard error or the log. No failure to write goes
// unnoticed, and a reader that has stopped cannot keep an interrupted command from ending.
type output struct {
	file *os.File
	// ctx ends when the command is interrupted.
	ctx  context.Context
	lost func(error)
	// mayBlock is false for a plain file.
	mayBlock bool

	mu        sync.Mutex
	abandoned bool
}

var errNobodyReads = errors.New("nothing reads the output")

func newOutput(ctx context.Context, file *os.File, lost func(error)) *output {
	info, err := file.Stat()
	return &output{file: file, ctx: ctx, lost: lost, mayBlock: err != nil || !info.Mode().IsRegular()}
}

func (o *output) Write(p []byte) (n int, err error) {
	if o.mayBlock {
		n, err = o.writeAside(p)
	} else {
		n, err = o.file.Write(p)
	}
	if err != nil {
		o.lost(err)
	}
	return n, err
}

// writeAside leaves the write to another goroutine, since nothing can interrupt it. Making the stream non-blocking
// instead would do so for every process that shares it.
func (o *output) writeAside(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.abandoned {
		return 0, errNobodyReads
	}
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
