package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/launch"
	"github.com/muster/muster/internal/wire"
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
	// Patience is how long a host may leave pings unanswered. The default is two minutes.
	Patience time.Duration
}

// Pool holds the streams of a run. Its methods, and those of its connections, may be called at the same time.
type Pool struct {
	options  Options
	shelf    shelf
	terminal func() bool
	ending   sync.WaitGroup

	mu     sync.Mutex // also guards the bookkeeping of every link
	logins links
	open   map[*link]struct{} // the logins that have not been ended, retired ones too
	closed bool
}

// links finds a login by its Endpoint, and a helper that another started by its Become or by fullHelper.
type links map[any]*link

// A link is the stream to one helper.
type link struct {
	ready  chan struct{} // closed when the next four are set
	client *wire.Client
	far
	err error

	cancel   context.CancelFunc
	home     links
	key      any
	children links
	users    int
	used     time.Time
	retired  bool
	gone     chan struct{}
}

// far is a helper that has started.
type far struct {
	stream  io.ReadWriteCloser
	host    launch.Host
	modules []string
	sum     string // of its program, where the host has a cache
}

// NewPool returns a pool that has connected to nothing.
func NewPool(options Options) *Pool {
	options.Patience = cmp.Or(options.Patience, 2*time.Minute)
	options.MaxStreams = cmp.Or(options.MaxStreams, affordableStreams())
	return &Pool{
		options: options, shelf: shelf{self: options.Self, images: map[imageKey]*launch.Image{}},
		terminal: sync.OnceValue(hasTerminal), logins: links{}, open: map[*link]struct{}{},
	}
}

// affordableStreams leaves half of each limit for other uses. A login takes four descriptors, and two processes if it
// goes through a jump host.
func affordableStreams() int {
	streams := uint64(1 << 20)
	for resource, cost := range map[int]uint64{unix.RLIMIT_NOFILE: 4, unix.RLIMIT_NPROC: 2} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			streams = min(streams, limit.Cur/2/cost)
		}
	}
	return max(1, int(streams))
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	tty.Close()
	return err == nil
}

// Close ends every stream at once, and waits a bounded time for the processes to go.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for l := range p.open {
		p.end(l)
	}
	p.mu.Unlock()
	p.ending.Wait()
	p.shelf.close()
}

func (p *Pool) trace(host, format string, args ...any) {
	if p.options.Trace != nil {
		p.options.Trace(host, fmt.Sprintf(format, args...))
	}
}

// acquire returns the link under a key, which start makes if there is none. The caller must release it.
func (p *Pool) acquire(ctx context.Context, home links, key any, start func(context.Context) (far, error)) (*link, error) {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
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
	p.mu.Unlock()
	var err error
	select {
	case <-l.ready:
		err = l.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		p.release(l, false)
		return nil, err
	}
	return l, nil
}

// begin starts a link on nobody's context, since other tasks may come to wait for it.
func (p *Pool) begin(home links, key any, start func(context.Context) (far, error)) *link {
	ctx, cancel := context.WithCancel(context.Background())
	l := &link{ready: make(chan struct{}), gone: make(chan struct{}), cancel: cancel, home: home, key: key, children: links{}}
	var evicted *link
	if _, isLogin := key.(Endpoint); isLogin {
		evicted = p.evict()
		p.open[l] = struct{}{}
	}
	home[key] = l
	go func() {
		defer close(l.ready)
		if evicted != nil {
			<-evicted.gone
		}
		if l.far, l.err = start(ctx); l.err == nil {
			l.client = wire.NewClient(l.stream, p.options.Patience)
		}
	}()
	return l
}

// evict makes room by ending the idle login that was used last: tasks go round the hosts, so it is needed latest.
func (p *Pool) evict() *link {
	if len(p.open) < p.options.MaxStreams {
		return nil
	}
	idle := slices.DeleteFunc(slices.Collect(maps.Keys(p.open)), func(l *link) bool { return l.users > 0 })
	if len(idle) == 0 {
		return nil
	}
	last := slices.MaxFunc(idle, func(a, b *link) int { return a.used.Compare(b.used) })
	p.retire(last)
	return last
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
}

// retire keeps new tasks from a link, and ends it once it is idle.
func (p *Pool) retire(l *link) {
	if !l.retired {
		l.retired = true
		delete(l.home, l.key)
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
	p.ending.Go(func() {
		defer close(l.gone)
		if <-l.ready; l.err != nil {
			return
		}
		if process, ok := l.stream.(*launch.Process); ok && (l.client.Err() != nil || l.client.Overdue()) {
			process.Abort(errors.New("the host stopped answering"))
		}
		l.stream.Close()
	})
}
