package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection/warm"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// Options is what all connections of a run have in common. The zero value works.
type Options struct {
	// Dir is the folder in which local tasks start.
	Dir string
	// Trace, if set, is told what is being started, from any goroutine. No line holds a secret.
	Trace func(host, line string)
	// Self is muster's own file, beside which the helpers lie. The default is the running program.
	Self string
	// MaxStreams is how many logins stay open. The default follows the limits on files and processes.
	MaxStreams int
	// SilenceLimit is how long a host may leave pings unanswered. The default is two minutes.
	SilenceLimit time.Duration
	// Wide says that more logins may begin at once than the user has asked for. No server then gets more than it bears by default.
	Wide bool
	// Warm is how long logins stay open for the next run. With it, a run also takes those of the last.
	Warm time.Duration
	Warn diag.Warner
	// Presence, if set, makes the run known on its targets.
	Presence *Presence
}

// Pool holds the streams of a run. Its methods, and those of its connections, may be called at the same time.
type Pool struct {
	options  Options
	helpers  helperFiles
	terminal func() bool
	ending   sync.WaitGroup
	met      sync.Map // the ids of the other runs that have been told of
	dialing  dialAttempts
	masters  controlMasters
	sshFiles singleflight.Group

	mu       sync.Mutex // also guards the bookkeeping of every link
	logins   links
	open     map[*link]struct{} // the logins that have not been ended, retired ones too
	machines map[machine]*machineState
	accepted map[Endpoint]bool // the passwords that have worked
	slots    loginSlots
	closed   bool
}

// links finds a login by its Endpoint, and a helper that another started by its Become, by fullHelper or by newShell.
type links map[any]*link

// A link is the stream to one helper.
type link struct {
	client *wire.Client
	ready  chan struct{} // closed when the next two are set
	remoteHelper
	err error

	cancel    context.CancelFunc
	home      links
	key       any
	children  links
	outdated  atomic.Bool // a login whose helper has declared itself stale, and now only carries another
	announced atomic.Bool // a login through which the run is known on the host
	locking   sync.Mutex
	users     int
	used      time.Time
	retired   bool
	gone      chan struct{}
}

// remoteHelper is a helper that has started.
type remoteHelper struct {
	stream   io.ReadWriteCloser
	host     launch.Host
	modules  []string
	sum      string    // of its program, where the host has a cache
	warmKeys warm.Keys // of a login that may be kept for the next run
}

// NewPool returns a pool that has connected to nothing.
func NewPool(options Options) *Pool {
	options.SilenceLimit = cmp.Or(options.SilenceLimit, 2*time.Minute)
	options.MaxStreams = cmp.Or(options.MaxStreams, launch.Affordable())
	return &Pool{
		options: options, helpers: helperFiles{self: options.Self, images: map[imageKey]*launch.Image{}},
		terminal: sync.OnceValue(hasTerminal), logins: links{}, open: map[*link]struct{}{},
		machines: map[machine]*machineState{}, accepted: map[Endpoint]bool{}, dialing: dialAttempts{attempts: map[*attempt]struct{}{}},
	}
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	tty.Close()
	return err == nil
}

// Close ends every stream at once, and waits a bounded time for the processes to go.
func (p *Pool) Close() {
	p.keepWarm()
	p.mu.Lock()
	p.closed = true
	for l := range p.open {
		p.end(l)
	}
	p.mu.Unlock()
	p.ending.Wait()
	p.masters.close()
	p.helpers.close()
}

func (p *Pool) trace(host, format string, args ...any) {
	if p.options.Trace != nil {
		p.options.Trace(host, fmt.Sprintf(format, args...))
	}
}

// A starter starts a helper. It may give listening the helper's input before that has greeted.
type starter func(ctx context.Context, listening func(io.Writer)) (remoteHelper, error)

// hold returns the link under a key, which start makes if there is none. It may not be ready yet. The caller must release it.
func (p *Pool) hold(home links, key any, start starter) (*link, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, errors.New("the run has ended")
	}
	l := home[key]
	if l != nil && l.broken() {
		p.retire(l)
		l = nil
	}
	if l == nil {
		l = p.begin(home, key, start)
	}
	l.users++
	return l, nil
}

// await returns once the link's helper has started, or why it has not.
func (l *link) await(ctx context.Context) error {
	if l.started() {
		return l.err
	}
	select {
	case <-l.ready:
		return l.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// begin starts a link on nobody's context, since other tasks may come to wait for it.
func (p *Pool) begin(home links, key any, start starter) *link {
	ctx, cancel := context.WithCancel(context.Background())
	l := &link{ready: make(chan struct{}), gone: make(chan struct{}), cancel: cancel, home: home, key: key, children: links{}}
	if l.isLogin() {
		p.open[l], p.stateOf(key.(Endpoint).machine()).logins[l] = struct{}{}, struct{}{}
		start = p.withSlot(start)
	}
	home[key] = l
	var early *wire.Early
	l.client, early = wire.NewEarlyClient(p.options.SilenceLimit)
	go func() {
		defer close(l.ready)
		if l.remoteHelper, l.err = start(ctx, early.Attach); l.err == nil {
			early.Open(l.stream)
		} else {
			early.Fail(l.err)
		}
	}()
	return l
}

func (l *link) isLogin() bool {
	_, ok := l.key.(Endpoint)
	return ok
}

func (l *link) started() bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

func (l *link) broken() bool { return l.started() && (l.err != nil || l.client.Err() != nil) }

// release ends one use of a link. A spent link gets no new ones.
func (p *Pool) release(l *link, spent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.users--
	l.used = time.Now()
	if spent || l.retired || l.broken() || l.users == 0 && !l.started() {
		p.retire(l)
	}
	p.makeRoom()
}

// outdate sends a login's later calls through a new helper, and retires those that came of the old one.
func (p *Pool) outdate(login *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	login.outdated.Store(true)
	for _, child := range login.children {
		p.retire(child)
	}
}

// retire keeps new tasks from a link, and ends it once it is idle.
func (p *Pool) retire(l *link) {
	if !l.retired {
		l.retired = true
		delete(l.home, l.key)
		if e, ok := l.key.(Endpoint); ok {
			delete(p.stateOf(e.machine()).logins, l)
		}
	}
	if l.users == 0 && !p.closed {
		p.end(l)
	}
}

// end closes a link's stream, which ends its helper and all that the helper started.
func (p *Pool) end(l *link) {
	if l.cancel == nil {
		return
	}
	l.cancel()
	l.cancel = nil
	delete(p.open, l)
	promised := l.isLogin() && l.started() && l.err == nil
	if promised {
		p.slots.leaving++
	}
	p.ending.Go(func() {
		defer close(l.gone)
		if <-l.ready; l.err != nil {
			return
		}
		if l.isLogin() {
			defer p.freeSlot(promised)
		}
		if process, ok := l.stream.(*launch.Process); ok && (l.client.Err() != nil || l.client.Overdue()) {
			process.Abort(errors.New("the host stopped answering"))
		}
		if channel, ok := l.stream.(*wire.Channel); ok {
			l.client.Dismiss(channel)
		}
		l.stream.Close()
	})
}
