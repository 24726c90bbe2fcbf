package connection

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/native/async"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// Conn is a way to one host as one user. It costs nothing to make, and connects when it is first used.
//
// Its errors are the context's, or a [diag.Error] whose stage is Connection for an unreachable host, Become for a
// refused escalation, Payload where no helper can run, and Execution where a helper died on a host that is still there.
type Conn struct {
	pool     *Pool
	settings Settings
	// target is empty for a delegate.
	target string
}

// Conn returns a connection with the given settings.
func (p *Pool) Conn(settings Settings) *Conn { return &Conn{pool: p, settings: settings} }

// Settings returns what the connection was made with.
func (c *Conn) Settings() Settings { return c.settings }

// Unreachable reports whether an error means that the host could not be reached, or was lost.
func Unreachable(err error) bool {
	return err != nil && diag.Locate(err, "", diag.Pos{}).Stage == diag.Connection
}

// notReached is the cause of a failure that came before a task could have acted.
type notReached struct{ error }

func (n notReached) Unwrap() error { return n.error }

// NeverReached reports whether an error is sure to have come before the call got to the host.
func NeverReached(err error) bool {
	_, ok := errors.AsType[notReached](err)
	return ok
}

// Call runs one module. If ctx ends first, the module and its children are killed.
func (c *Conn) Call(ctx context.Context, call *wire.Call) (result *wire.Result, err error) {
	err = c.CallAll(ctx, []*wire.Call{call}, func(_ int, r *wire.Result) { result = r })
	return result, err
}

// Start runs a module in the background, for no longer than limit. The result names the job for async_status.
func (c *Conn) Start(ctx context.Context, call *wire.Call, limit time.Duration) (*wire.Result, error) {
	job := *call
	job.Job = &wire.Job{Dir: c.settings.AsyncDir, Limit: limit, Folders: c.folders(), Timeout: c.startLimit()}
	return c.Call(ctx, &job)
}

// CallAll runs modules in order, in one round trip, whether or not some fail. Each result is delivered as it arrives,
// on the caller's goroutine. No call is ever sent again once it may have run.
func (c *Conn) CallAll(ctx context.Context, calls []*wire.Call, deliver func(i int, result *wire.Result)) error {
	const maxRestarts = 8 // with nothing run in between
	calls = c.withSettings(calls)
	if len(calls) > 0 && calls[0].Ahead { // nothing is in the way of reading
		c.pool.trace(c.settings.Host, "READ AHEAD %d calls", len(calls))
	} else if len(calls) > 0 {
		c.pool.trace(c.settings.Host, "CALL %s", calls[0].Module)
		c.makeWay(ctx, calls)
	}
	for done, restarts := 0, 0; done < len(calls); restarts++ {
		err := c.attempt(ctx, calls[done:], func(result *wire.Result) {
			deliver(done, result)
			done, restarts = done+1, 0
		})
		if err != nil && (!errors.Is(err, wire.ErrStale) || restarts == maxRestarts) {
			return err
		}
	}
	return nil
}

// withSettings tells async_status where the jobs are.
func (c *Conn) withSettings(calls []*wire.Call) []*wire.Call {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if call.Module == "async_status" {
			told := *call
			told.Args = call.Args.Clone()
			told.Args.Set(async.DirArg, c.settings.AsyncDir)
			calls[i] = &told
		}
	}
	return calls
}

// endpoint is the key of the login. Every local host is the same one.
func (c *Conn) endpoint() Endpoint {
	e := c.settings.Endpoint
	if e.Connection == Local {
		e.Host = "localhost"
	}
	return e
}

// startLimit is how long a shell may take to answer, or the helper's bytes to move.
func (c *Conn) startLimit() time.Duration { return 6 * c.settings.Timeout }

func (c *Conn) become(ctx context.Context, parent *link, listening func(io.Writer)) (remoteHelper, error) {
	s := c.settings
	argv, talk := s.Become.command(s.Shell, "exec "+shell.Quote(s.Shell))
	c.pool.trace(s.Host, "BECOME %s", shell.Join(argv))
	child, err := parent.launch(ctx, &wire.Launch{
		Argv: argv, Become: talk, Folders: c.folders(), Timeout: s.Timeout + 2*time.Second, Cache: parent.cache(s.Endpoint),
	}, listening)
	if err != nil {
		hint := fmt.Sprintf("muster needs the right to run %s as %s. A password comes from -K or ansible_become_password.", s.Shell, s.Become.User)
		err = &diag.Error{Stage: diag.Become, Err: err, Hint: hint}
	}
	return child, err
}

// newShell is the key of the helper that takes the place of a stale login's.
const newShell = "new shell"

// renew starts a helper as a new login would, but without authenticating again, which the play may have made impossible.
func (c *Conn) renew(ctx context.Context, parent *link, listening func(io.Writer)) (remoteHelper, error) {
	s := c.settings
	argv := []string{s.Shell}
	if s.Connection == SSH { // bash reads its rc files for sshd only as the outermost shell
		argv = []string{s.Shell, "-c", `exec env SHLVL=0 "${SHELL:-$0}" -c "$0"`, s.Shell}
	}
	c.pool.trace(s.Host, "RENEW %s", shell.Join(argv))
	child, err := parent.launch(ctx, &wire.Launch{Argv: argv, Folders: c.folders(), Timeout: c.startLimit(), Cache: parent.cache(s.Endpoint)}, listening)
	if err != nil {
		err = cannotRun(err, nil)
	}
	return child, err
}

// upgrade starts the helper that has the heavy and rare modules.
func (c *Conn) upgrade(ctx context.Context, parent *link, listening func(io.Writer)) (child remoteHelper, err error) {
	s := c.settings
	image, err := c.pool.helpers.image(fullHelper, parent.host, s.CacheDir != "")
	if err != nil {
		return remoteHelper{}, cannotRun(fmt.Errorf("%w: %w", launch.ErrCannotRun, err), nil)
	}
	request := wire.Launch{Argv: []string{s.Shell}, Folders: c.folders(), Timeout: c.startLimit(), Cache: s.cache(image.Sum)}
	if s.CacheDir != "" {
		ask := request
		ask.Cache.Only = true
		if child, err = parent.launch(ctx, &ask, nil); err == nil || errors.Is(err, wire.ErrStale) {
			return child, err
		}
	}
	request.Packing = image.Packing
	if request.Image, err = image.Bytes(); err == nil {
		c.pool.trace(s.Host, "SEND %s, %d bytes", fullHelper, len(request.Image))
		child, err = parent.launch(ctx, &request, listening)
	}
	if err != nil {
		err = cannotRun(err, image)
	}
	return child, err
}

func (l *link) launch(ctx context.Context, request *wire.Launch, listening func(io.Writer)) (remoteHelper, error) {
	stream, greeting, err := l.client.Launch(ctx, request, listening)
	if err != nil {
		return remoteHelper{}, err
	}
	<-l.ready // it has answered
	child, err := greeted(stream, greeting, l.host)
	child.sum = request.Cache.Sum
	return child, err
}

// cache says where the host keeps this link's helper. If it keeps any, the link has started.
func (l *link) cache(e Endpoint) wire.Cache {
	if e.CacheDir == "" {
		return wire.Cache{}
	}
	return e.cache(l.sum)
}

func greeted(stream io.ReadWriteCloser, greeting string, host launch.Host) (remoteHelper, error) {
	modules, err := wire.ReadGreeting(greeting)
	if err != nil {
		stream.Close()
		return remoteHelper{}, fmt.Errorf("%w: %w", launch.ErrCannotRun, err)
	}
	return remoteHelper{stream: stream, host: host, modules: modules}, nil
}

func cannotRun(err error, image *launch.Image) error {
	e := &diag.Error{Stage: diag.Payload, Err: err}
	if image != nil && image.Dynamic {
		e.Hint = "This helper needs the C library that it was built with. Build it with CGO_ENABLED=0, or use a release."
	}
	return e
}

// Reset ends every login to the host, and the ssh control master if there is one, so that the next task logs in anew.
// Tasks of other hosts that are using one of them finish first.
func (c *Conn) Reset(ctx context.Context) {
	e, p := c.endpoint(), c.pool
	var idle []*link
	p.mu.Lock()
	for l := range p.stateOf(e.machine()).logins {
		if p.retire(l); l.users == 0 {
			idle = append(idle, l)
		}
	}
	p.mu.Unlock()
	for _, l := range idle {
		<-l.gone
	}
	if e.Connection == SSH {
		p.dropWarm(e)
		p.masters.end("stop", func(m machine) bool { return m == e.machine() })
		_, _ = e.askSSH(ctx, "-O", "stop") // it fails where there is no master, as is usual
	}
}
