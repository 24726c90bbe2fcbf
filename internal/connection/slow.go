package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// Slow says that a host goes the slow way: it gets no helper, and its tasks run Ansible's own action plugins and
// modules. The zero value stands for a host with a helper.
type Slow struct {
	// Why is the reason, in a few words.
	Why string
	// ByPlugin says that Ansible's own connection, shell and become plugins reach the host, and this package does not.
	ByPlugin bool
	// Scripted has [Conn.Raw] take the host for a POSIX system, whose shell reads the line from its input.
	Scripted bool
}

// Slowly returns the settings of the same host on the slow way.
func (s Settings) Slowly(why string) Settings {
	// su and doas read a password only from a terminal, which it takes a helper to give them.
	needsTerminal := s.Become.Password != "" && s.Become.Method != "sudo"
	s.Slow.Why, s.Slow.ByPlugin = cmp.Or(s.Slow.Why, why), s.Slow.ByPlugin || s.usesPlugin() || needsTerminal
	return s
}

// NoHelper reports whether an error says that a host was reached, and that the helper for a call cannot run there.
func NoHelper(err error) bool { return errors.Is(err, launch.ErrCannotRun) }

// NeedsTerminal reports whether an error is the refusal of a sudo under requiretty.
func NeedsTerminal(err error) bool {
	refusal, ok := errors.AsType[launch.Refusal](err)
	return ok && strings.Contains(string(refusal), "must have a tty")
}

func (s Slow) refusal() error {
	return cannotRun(fmt.Errorf("%w: %s", launch.ErrCannotRun, s.Why), nil)
}

// runScript is [Conn.Raw] on the slow way.
func (c *Conn) runScript(ctx context.Context, line string, stdin []byte) (Output, error) {
	var (
		talk           wire.Escalation
		script         *launch.Script
		stdout, stderr process.Capture
	)
	start := shell.Quote(c.settings.Shell)
	if become := c.settings.Become; become != (Become{}) {
		var argv []string
		argv, talk = become.command(c.settings.Shell, "exec "+start)
		start = shell.Join(argv)
	}
	if err := c.pool.takeSlot(ctx); err != nil {
		return Output{}, err
	}
	defer c.pool.freeSlot(false)
	shared := *c
	shared.settings.Endpoint = c.pool.masters.share(ctx, c.settings.Endpoint)
	err := shared.dial(ctx, start, func(spec *launch.Spec) (err error) {
		spec.Become, spec.Stderr = talk, &stderr
		script, err = launch.StartScript(ctx, spec, line, stdin)
		return err
	})
	switch _, refused := errors.AsType[launch.Refusal](err); {
	case ctx.Err() != nil && err != nil:
		return Output{}, ctx.Err()
	case refused:
		return Output{}, &diag.Error{Stage: diag.Become, Err: err}
	case err != nil:
		return Output{}, c.unreachable(notReached{err})
	}
	exit, err := script.Wait(ctx, &stdout)
	if err == nil && c.settings.Connection == SSH && exit.Code == launch.ExitUnreachable {
		err = errors.New(script.OwnErrors(exit.Error() + "\n"))
	}
	if ctx.Err() != nil {
		return Output{}, ctx.Err()
	} else if err != nil {
		return Output{}, diag.Errorf(diag.Connection, diag.Pos{}, "The connection was lost while the task ran, so it may have acted: %w", sshError{err})
	}
	printed, lost := stdout.Text()
	complained, alsoLost := stderr.Text()
	return Output{exit.Code, printed, script.OwnErrors(complained)}, cmp.Or(lost, alsoLost)
}

// controlMasters let the commands of a host without a helper share one ssh login.
type controlMasters struct {
	mu   sync.Mutex
	dir  string
	made int
	// shared has, for an endpoint, the same with the arguments that lead to its master.
	shared map[Endpoint]func() Endpoint
}

// share returns the endpoint with a control master: muster's own, unless the user's settings give it one.
func (m *controlMasters) share(ctx context.Context, e Endpoint) Endpoint {
	if e.Connection != SSH {
		return e
	}
	m.mu.Lock()
	if m.shared == nil {
		m.shared = map[Endpoint]func() Endpoint{}
		m.dir, _ = os.MkdirTemp("/tmp", "muster-") // a socket's path must be short; without one each command logs in
	}
	if m.shared[e] == nil {
		m.made++
		socket := filepath.Join(m.dir, strconv.Itoa(m.made))
		m.shared[e] = sync.OnceValue(func() Endpoint {
			with := e
			if config, _ := e.askSSH(context.WithoutCancel(ctx), "-G"); filepath.IsAbs(socket) && !strings.Contains(config, "\ncontrolpath ") {
				with.Args = "-o ControlMaster=auto -o ControlPersist=60 -o ControlPath=" + socket + " " + e.Args
			}
			return with
		})
	}
	with := m.shared[e]
	m.mu.Unlock()
	return with()
}

// end gives an order to muster's own masters on some machines: to stop lets their commands finish, and to exit does not.
func (m *controlMasters) end(order string, wanted func(machine) bool) {
	var ending sync.WaitGroup
	m.mu.Lock()
	for e, shared := range m.shared {
		if wanted(e.machine()) {
			ending.Go(func() {
				if with := shared(); with != e {
					_, _ = with.askSSH(context.Background(), "-O", order) // it may have ended by itself
				}
			})
		}
	}
	m.mu.Unlock()
	ending.Wait()
}

func (m *controlMasters) close() {
	if m.end("exit", func(machine) bool { return true }); m.dir != "" {
		os.RemoveAll(m.dir)
	}
}
