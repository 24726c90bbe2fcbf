package engine

import (
	"bytes"
	"io"
	"strings"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
)

// maxLiveLine is where a line of live output that does not end is broken.
const maxLiveLine = 16 << 10

// liveOutput turns what a command prints into events, a line each.
type liveOutput struct {
	*attempt
	partial []byte
}

// liveOutput returns where a command's output is to go while it runs, or nil, and what to call once it has ended.
func (to *remote) liveOutput() (io.Writer, func()) {
	if !to.Live || to.noLog || !playbook.TakesCommand(to.act.Name) {
		return nil, func() {}
	}
	output := &liveOutput{attempt: to.attempt}
	return output, output.flush
}

func (o *liveOutput) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if o.partial = append(o.partial, line...); bytes.HasSuffix(line, []byte("\n")) || len(o.partial) >= maxLiveLine {
			o.flush()
		}
	}
	return len(p), nil
}

func (o *liveOutput) flush() {
	if len(o.partial) > 0 {
		o.emit(&event.Output{Task: o.start, Host: o.host, Line: strings.TrimRight(string(o.partial), "\r\n")})
		o.partial = o.partial[:0]
	}
}
