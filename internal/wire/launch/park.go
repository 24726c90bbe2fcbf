package launch

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A Parker is the stream of a helper that can rest between two runs.
type Parker interface {
	io.ReadWriteCloser
	// Park returns the two ends, for another process to hold. Closing the stream then leaves the helper alone.
	Park() (input, output *os.File, err error)
}

// Park implements [Parker].
func (p *Process) Park() (input, output *os.File, err error) {
	if input, output, err = copyEnds(p.stdin, p.stdout); err == nil {
		p.parked.Store(true)
		closeAll(p.stdin, p.stdout, p.stderr)
		p.gone() // so that it leaves no zombie
	}
	return input, output, err
}

func copyEnds(input, output *os.File) (_, _ *os.File, err error) {
	var copies [2]*os.File
	for i, end := range []*os.File{input, output} {
		err = os.ErrClosed
		NewPipe(end).control(func(fd uintptr) {
			var other int
			if other, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 3); err == nil {
				copies[i] = os.NewFile(uintptr(other), end.Name())
			}
		})
		if err != nil {
			closeAll(copies[:]...)
			return nil, nil, err
		}
	}
	return copies[0], copies[1], nil
}

// woken is the stream of a helper that an earlier run started.
type woken struct {
	*bufio.Reader
	*Pipe
	input, output *os.File
}

func (w *woken) Read(p []byte) (int, error) { return w.Reader.Read(p) }

func (w *woken) Close() error {
	closeAll(w.input, w.output)
	return nil
}

func (w *woken) Park() (input, output *os.File, err error) { return copyEnds(w.input, w.output) }

// Wake has a helper that rests greet again, and returns its stream and its greeting. Listening is as in a [Spec].
func Wake(ctx context.Context, input, output *os.File, timeout time.Duration, listening func(io.Writer)) (Parker, string, error) {
	w := &woken{bufio.NewReader(NewPipe(output)), NewPipe(input), input, output}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { w.Close() })
	_, err := w.Write([]byte{'\n'})
	if err == nil {
		listening(w)
	}
	for err == nil { // the last frames of the run before may come first
		var line string
		line, err = w.ReadString('\n')
		if _, greeting, found := strings.Cut(line, Greeting); found && err == nil && stop() {
			return w, strings.TrimSpace(greeting), nil
		}
	}
	w.Close()
	return nil, "", err
}
