package job

import (
	"bytes"
	"io"
	"strings"

	"github.com/muster/muster/internal/output/event"
)

// maxLiveLine is where a line of live output that does not end is broken.
const maxLiveLine = 16 << 10

// liveOutput turns what a command prints into events, a line each.
type liveOutput struct {
	job     *Job
	partial []byte
}

// liveOutput returns where a command's output is to go while it runs, or nil, and what to call once it has ended.
func (to *remote) liveOutput() (io.Writer, func()) {
	if !to.attempt.runner.Live || to.noLog || !to.action.RunsCommand {
		return nil, func() {}
	}
	output := &liveOutput{job: to.attempt.job}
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
		o.job.runner.Emit(&event.Output{Task: o.job.assigned.Start, Host: o.job.Host, Line: strings.TrimRight(string(o.partial), "\r\n")})
		o.partial = o.partial[:0]
	}
}
