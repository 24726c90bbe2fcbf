package launch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
)

const (
	// exitGrace is how long a process has to end once its input has: a little more than a helper gives its calls.
	exitGrace = 3 * time.Second
	// lastWords is how long to go on reading what a process said, which something that it started may hold open.
	lastWords = 200 * time.Millisecond
	// keptNoise is how much of that is kept, from the end.
	keptNoise = 4 << 10
)

// Exit is how a process ended.
type Exit struct {
	// Code is its exit status, or -1 where it had none.
	Code int
	// Status is that in words, and Said the end of what it wrote outside the protocol.
	Status, Said string
}

func (e *Exit) Error() string {
	if e.Said == "" {
		return e.Status
	}
	return e.Said
}

// A Process is a running command, whose input and output are a stream.
type Process struct {
	// Host is what the host said of itself, where it had to be asked.
	Host Host
	// Greeting is the helper's first line.
	Greeting string

	cmd                        *exec.Cmd
	stdin, stdout, stderr, tty *os.File
	in                         *Pipe
	out                        *bufio.Reader
	listeners                  sync.WaitGroup
	gone                       func() <-chan struct{}
	end                        func() *Exit

	parked atomic.Bool

	mu      sync.Mutex
	said    []byte
	dialog  *dialog // nil once nothing more is to be asked
	failure error
}

// spawn starts a command on pipes, which every security module lets through sudo, as some do not let sockets.
func spawn(spec *Spec) (p *Process, err error) {
	cmd := exec.Command(spec.Argv[0], spec.Argv[1:]...)
	cmd.Dir, cmd.Env = spec.Dir, spec.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: spec.Terminal != Shared}
	if spec.Role == "" {
		tie(cmd.SysProcAttr)
	}
	p = &Process{cmd: cmd}
	if spec.Become.Method != "" {
		p.dialog = &dialog{Escalation: spec.Become}
	}
	var theirs [4]*os.File
	defer func() {
		closeAll(theirs[:]...)
		if err != nil {
			closeAll(p.stdin, p.stdout, p.stderr, p.tty)
		}
	}()
	if theirs[0], p.stdin, err = os.Pipe(); err != nil {
		return p, err
	}
	if p.stdout, theirs[1], err = os.Pipe(); err != nil {
		return p, err
	}
	if p.stderr, theirs[2], err = os.Pipe(); err != nil {
		return p, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	answers := p.stdin
	if spec.Terminal == Private || spec.Terminal == AsInput {
		// A host with no terminal to spare can still run a sudo that wants none.
		if p.tty, theirs[3], _ = pty.Open(); p.tty != nil {
			cmd.ExtraFiles = theirs[3:]
			cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = true, 3
		}
	}
	if spec.Terminal == AsInput && p.tty != nil {
		cmd.Stdin, cmd.ExtraFiles, cmd.SysProcAttr.Ctty, answers = theirs[3], theirs[:1], 0, p.tty
	}
	if err = cmd.Start(); err != nil {
		return p, err
	}
	// The terminal reads as ended whenever no one has it open, and sudo closes what it inherits.
	terminal := theirs[3]
	theirs[3] = nil
	p.in, p.out = NewPipe(p.stdin), bufio.NewReader(NewPipe(p.stdout))
	p.gone = sync.OnceValue(p.reap)
	p.end = sync.OnceValue(func() *Exit { return p.wait(terminal) })
	p.listeners.Go(func() { p.listen(p.stderr, answers, spec.Stderr) })
	if p.tty != nil {
		p.listeners.Go(func() { p.listen(p.tty, p.tty, nil) })
	}
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close() // a nil file only returns an error
	}
}

// listen keeps what the process says on one of its side outputs, and answers a password prompt where it belongs.
func (p *Process) listen(from io.Reader, answers, also io.Writer) {
	buf := make([]byte, 1024)
	for {
		n, err := from.Read(buf)
		if n > 0 {
			if also != nil {
				_, _ = also.Write(buf[:n]) // it is a buffer or a log
			}
			p.hear(buf[:n], answers)
		}
		if err != nil {
			return
		}
	}
}

func (p *Process) hear(text []byte, answers io.Writer) {
	p.mu.Lock()
	p.said = append(p.said, text...)
	p.said = p.said[max(0, len(p.said)-keptNoise):]
	var err error
	if p.dialog != nil {
		p.said, err = p.dialog.respond(p.said, answers)
	}
	p.mu.Unlock()
	if err != nil {
		p.Abort(err)
	}
}

// Abort ends the process without waiting for its goodwill. Whatever then fails reports the cause.
func (p *Process) Abort(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure == nil {
		p.failure = cause
		p.signal(syscall.SIGTERM)
		closeAll(p.stdin, p.stdout)
	}
}

// signal reaches the whole group where there is one, and so a proxy command too. It cannot reach another user's.
func (p *Process) signal(sig syscall.Signal) {
	if p.cmd.Process.Signal(sig) == nil && p.cmd.SysProcAttr.Setsid {
		_ = syscall.Kill(-p.cmd.Process.Pid, sig)
	}
}

// Read returns an [*Exit], or the cause of an abort, at the end of the stream.
func (p *Process) Read(b []byte) (int, error) {
	n, err := p.out.Read(b)
	if err != nil {
		err = p.explain()
	}
	return n, err
}

func (p *Process) Write(b []byte) (int, error) { return p.in.Write(b) }

// Close ends the input and waits, for a bounded time, until the process has gone.
func (p *Process) Close() error {
	_ = p.end() // how it ended matters only to a reader
	return nil
}

// Detach is for a process that is to outlive its stream. It returns the stream, and a function that ends only that.
func (p *Process) Detach() (stream io.ReadWriter, hangUp func()) {
	stream = struct {
		io.Reader
		io.Writer
	}{p.out, p.stdin}
	return stream, func() {
		closeAll(p.stdin, p.stdout, p.stderr)
		p.gone() // so that it leaves no zombie
	}
}

// explain says why the stream broke.
func (p *Process) explain() error {
	exit := p.end()
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.failure != nil:
		return p.failure
	case p.dialog != nil:
		return p.dialog.refusal(exit)
	}
	return exit
}

// reap returns a channel that is closed once the process has gone. It is called late, because a wait holds a thread,
// and there may be thousands.
func (p *Process) reap() <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		_ = p.cmd.Wait() // the state says it all
		close(gone)
	}()
	return gone
}

// wait ends the process and frees all that belongs to it.
func (p *Process) wait(terminal *os.File) *Exit {
	if p.parked.Load() {
		return &Exit{Code: -1, Status: "it waits for another run"}
	}
	p.stdin.Close()
	exit := &Exit{Code: -1, Status: "it did not end when asked to"}
	if within(p.gone(), exitGrace) {
		exit.Code, exit.Status = p.cmd.ProcessState.ExitCode(), p.cmd.ProcessState.String()
	} else {
		p.signal(syscall.SIGKILL)
	}
	terminal.Close()
	heard := make(chan struct{})
	go func() {
		p.listeners.Wait()
		close(heard)
	}()
	within(heard, lastWords)
	closeAll(p.stdout, p.stderr, p.tty)
	exit.Said = p.noise()
	return exit
}

func within(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *Process) noise() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.TrimSpace(strings.ReplaceAll(string(p.said), "\r\n", "\n"))
}

// await skips what a login prints until a line that holds the marker, and returns the rest of that line.
func (p *Process) await(marker string) (string, error) {
	for {
		line, err := p.out.ReadSlice('\n')
		if _, rest, found := bytes.Cut(line, []byte(marker)); found && err == nil {
			p.mu.Lock()
			p.dialog = nil
			p.mu.Unlock()
			return strings.TrimSpace(string(rest)), nil
		}
		p.hear(line, io.Discard)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", p.explain()
		}
	}
}
