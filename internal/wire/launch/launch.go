// Package launch starts a helper at the far end of a command. The controller uses it with ssh and container engines,
// and a helper uses it with sudo, so that there is one way in which a program reaches a host.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/wire"
)

const (
	// Flag is the first argument of a program that is to be a helper. Its role follows.
	Flag = "--muster-helper"
	// Greeting starts a helper's first line.
	Greeting = "muster-helper-ready"
	// ExitUnreachable is the status with which ssh reports a failure of its own. The stub never uses it.
	ExitUnreachable = 255
)

// Role is what a helper is started for.
type Role string

// The roles.
const (
	Serve  Role = "serve"
	Become Role = "become" // serves until the files that shaped its session change
	Job    Role = "job"    // runs one call, and outlives its stream
)

// Terminal is the controlling terminal that a command gets. Its output is never one.
type Terminal int

// The kinds of terminal.
const (
	None    Terminal = iota
	Shared           // the caller's, on which ssh can ask about a host key
	Private          // a new one, for programs that insist on it
	AsInput          // a new one that is the input too, until the command runs [ReclaimInput]
)

// ReclaimInput is the shell that goes back to the real input, where [AsInput] has moved that aside.
const ReclaimInput = "[ -t 0 ] && exec <&3 3<&- ; "

// Spec describes a command.
type Spec struct {
	Argv, Env []string
	Dir       string
	Terminal  Terminal
	// Stderr, if set, gets a copy of the command's standard error.
	Stderr io.Writer
	Become wire.Escalation
	// Timeout is how long the command may take to answer, and then to make any progress.
	Timeout time.Duration
	// Tethered says that the command's line came from [Tether].
	Tethered bool

	Role Role
	// Folders are tried in order for one in which a program can run. Each is a word of shell.
	Folders []string
	// Image is the helper to send, unless Choose picks one for the host.
	Image  *Image
	Choose func(Host) (*Image, error)
	// Lend says that Image is the caller's own program, and has no name, so the command may run it without a copy.
	Lend bool
	// Cache says where the host keeps helpers, if it does. Without a Sum, that of the image counts.
	Cache wire.Cache
	// Opening is set where the command's line may have come from it.
	Opening Opening
	// Listening, if set, may be given the helper's input before that has greeted.
	Listening func(io.Writer)
}

// Host is what decides which helper a host is sent.
type Host struct {
	// System and Machine are as uname prints them.
	System, Machine string
	// Packing is what it can undo for less than that saves.
	Packing wire.Packing

	// far says that it lies across a network, and exact that its dd can take a piece of its input and leave the rest.
	far, exact bool
}

// ErrCannotRun marks the failures of a host that was reached.
var ErrCannotRun = errors.New("the helper cannot run on the host")

// ErrNotCached says that a helper which was to come from the cache is not there.
var ErrNotCached = errors.New("the helper is not in the cache")

// fullFolder is a folder without room for the helper.
type fullFolder string

func (f fullFolder) Error() string { return "there is no room in " + string(f) }

// Start runs a command that ends in a shell, and turns that shell into a helper.
func Start(ctx context.Context, spec *Spec) (*Process, error) {
	var avoid []string
	for {
		p, err := begin(ctx, spec, func(p *Process, progress func()) error { return p.bootstrap(spec, avoid, progress) })
		if _, early := errors.AsType[unasked](err); early && spec.Become.Method == "su" && spec.Terminal == Private {
			// shadow's su reads only from a terminal. That is not the first choice, since "sudo su" would lose the input.
			again := *spec
			again.Terminal = AsInput
			p, second := Start(ctx, &again)
			if _, early := errors.AsType[unasked](second); early && second.Error() != err.Error() {
				second = errors.Join(err, second)
			}
			return p, second
		}
		full, ok := errors.AsType[fullFolder](err)
		if !ok || len(avoid) == len(spec.Folders) {
			return p, err
		}
		avoid = append(avoid, shell.Quote(string(full)))
	}
}

// Exec starts a helper whose file is on this machine.
func Exec(ctx context.Context, path string, spec Spec) (*Process, error) {
	spec.Argv = []string{path, Flag, string(spec.Role)}
	return begin(ctx, &spec, func(p *Process, _ func()) (err error) {
		p.Greeting, err = p.await(Greeting)
		return err
	})
}

// Run runs a command that needs no helper, with no limit of time once any escalation has let it in. Its standard
// output goes to stdout. The input of a tethered command stays open; see [Tether].
func Run(ctx context.Context, spec *Spec, stdin []byte, stdout io.Writer) (*Exit, error) {
	p, err := begin(ctx, spec, func(p *Process, _ func()) error { return p.escalate(spec) })
	if err != nil {
		return nil, err
	}
	return p.finish(ctx, stdin, spec.Tethered, stdout)
}

// finish gives a command its input, and copies its output until it has ended.
func (p *Process) finish(ctx context.Context, stdin []byte, tethered bool, stdout io.Writer) (*Exit, error) {
	defer context.AfterFunc(ctx, func() { p.Abort(ctx.Err()) })()
	go func() {
		_, _ = p.Write(stdin) // a command need not read its input
		if !tethered {
			p.stdin.Close()
		}
	}()
	_, _ = io.Copy(stdout, p.out) // why it ended is asked below
	select {
	case <-p.gone(): // a script may send its output elsewhere, and go on
	case <-ctx.Done():
	}
	err := p.explain()
	if exit, ok := errors.AsType[*Exit](err); ok {
		return exit, nil
	}
	return nil, err
}

// begin starts a command and takes it through a handshake, which the context or a lack of progress cuts short.
func begin(ctx context.Context, spec *Spec, handshake func(p *Process, progress func()) error) (*Process, error) {
	p, err := spawn(spec)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { p.Abort(ctx.Err()) })()
	watchdog := time.AfterFunc(spec.Timeout, func() { p.Abort(p.timedOut(spec)) })
	defer watchdog.Stop()
	if err := handshake(p, func() { watchdog.Reset(spec.Timeout) }); err != nil {
		p.Abort(err)
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) timedOut(spec *Spec) error {
	if spec.Become.Method != "" {
		text := fmt.Sprintf("Timeout (%.0fs) waiting for privilege escalation prompt: %s", spec.Timeout.Seconds(), p.noise())
		return Refusal(strings.TrimSpace(text)) // playbooks look for the colon too
	}
	return errors.New(strings.TrimSuffix(fmt.Sprintf("no shell answered within %s: %s", spec.Timeout, p.noise()), ": "))
}

// escalate waits until sudo or the like has stopped reading the input that it shares with what it starts.
func (p *Process) escalate(spec *Spec) (err error) {
	if spec.Become.Method != "" {
		_, err = p.await(spec.Become.Success)
	}
	return err
}

// forgetNoise drops a login's banners, which explain nothing that happens later.
func (p *Process) forgetNoise() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.said = nil
}
