package launch

import (
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/shell"
)

// script runs a line with SIZE bytes of the input, and ends all that the line started if the input ends first. It asks
// no more than POSIX gives: head counts bytes on most systems, and dd, far more slowly, on all. The braces make the
// shell read all of it before it runs any.
const script = `{
echo MARKER; echo MARKER >&2
{
  if [ SIZE = 0 ]; then :; elif head -c 1 </dev/null >/dev/null 2>&1; then head -c SIZE; else dd bs=1 count=SIZE 2>/dev/null; fi
  { cat <&3; kill -0 $$ && kill 0; } >/dev/null 2>&1 &
} 3<&0 | (eval LINE)
exit
}
`

// Script is a line of shell that has started, and waits for its input.
type Script struct {
	process *Process
	marker  string
	stdin   []byte
}

// StartScript runs a command that ends in a POSIX shell, and hands that a line on its input. So the line is among the
// arguments of no process, on either machine. After an error it has not begun.
func StartScript(ctx context.Context, spec *Spec, line string, stdin []byte) (*Script, error) {
	marker := "muster-script-" + random()
	p, err := begin(ctx, spec, func(p *Process, _ func()) error {
		if err := p.escalate(spec); err != nil {
			return err
		}
		fill := strings.NewReplacer("MARKER", marker, "SIZE", strconv.Itoa(len(stdin)), "LINE", shell.Quote(line))
		_, _ = fill.WriteString(p, script) // if no one reads it, no marker comes
		_, err := p.await(marker)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Script{p, marker, stdin}, nil
}

// Wait gives the line its input, and copies its output until it has ended.
func (s *Script) Wait(ctx context.Context, stdout io.Writer) (*Exit, error) {
	return s.process.finish(ctx, s.stdin, true, stdout)
}

// OwnErrors returns the line's part of the command's standard error, without the banners and prompts before it.
func (s *Script) OwnErrors(stderr string) string {
	if _, own, found := strings.Cut(stderr, s.marker+"\n"); found {
		return own
	}
	return stderr
}
