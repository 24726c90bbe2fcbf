package relay

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// grace is how long a relay has to confirm that it has stopped a call, or ended its logins.
const grace = 5 * time.Second

// relayed is a fleet whose hosts other workers reach. The one that it embeds takes the local calls.
type relayed struct {
	fleet.Fleet
	router  *Router
	options connection.Options
	number  int

	mu    sync.Mutex
	links []*link
}

func (f *relayed) opened(l *link) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.links = append(f.links, l)
}

func isLocal(to *fleet.Target) bool { return to.Settings.Connection == connection.Local }

// startsHere reports whether a request stays on the controller, and if so says that it is about to start.
func (f *relayed) startsHere(to *fleet.Target, mayAct bool) bool {
	if isLocal(to) && mayAct {
		f.router.Starting(to.Host, true)
	}
	return isLocal(to)
}

// request is something for a relay to do.
type request struct {
	frame
	calls   []*wire.Call
	deliver func(int, *wire.Result)
	live    io.Writer
	// harmless is true where it changes nothing, so that its loss leaves no doubt about the host.
	harmless bool
	// output is what a raw command has left.
	output connection.Output
}

func (f *relayed) Call(ctx context.Context, to *fleet.Target, calls []*wire.Call, deliver func(int, *wire.Result)) error {
	mayAct := slices.ContainsFunc(calls, func(call *wire.Call) bool { return !call.Ahead })
	if f.startsHere(to, mayAct) {
		return f.Fleet.Call(ctx, to, calls, deliver)
	}
	return f.carry(ctx, to, &request{frame: frame{Kind: kindCall}, calls: calls, deliver: deliver, harmless: !mayAct})
}

func (f *relayed) Start(ctx context.Context, to *fleet.Target, call *wire.Call, limit time.Duration) (result *wire.Result, err error) {
	if f.startsHere(to, true) {
		return f.Fleet.Start(ctx, to, call, limit)
	}
	err = f.carry(ctx, to, &request{frame: frame{Kind: kindStart, Limit: limit}, calls: []*wire.Call{call}, deliver: func(_ int, r *wire.Result) { result = r }})
	return result, err
}

func (f *relayed) Raw(ctx context.Context, to *fleet.Target, line string, stdin []byte, live io.Writer) (connection.Output, error) {
	if f.startsHere(to, true) {
		return f.Fleet.Raw(ctx, to, line, stdin, live)
	}
	r := &request{frame: frame{Kind: kindRaw, Text: line, Data: stdin, Live: live != nil}, live: live}
	err := f.carry(ctx, to, r)
	return r.output, err
}

func (f *relayed) Reset(ctx context.Context, to *fleet.Target) {
	if isLocal(to) {
		f.Fleet.Reset(ctx, to)
		return
	}
	_ = f.carry(ctx, to, &request{frame: frame{Kind: kindReset}, harmless: true}) // without a relay there is no login
}

func (f *relayed) Close() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	f.mu.Lock()
	links := f.links
	f.mu.Unlock()
	var closing sync.WaitGroup
	for _, l := range links {
		closing.Go(func() { _ = f.through(ended, l, &request{frame: frame{Kind: kindClose}}) }) // a relay ends with its run anyway
	}
	f.Fleet.Close()
	closing.Wait()
}

// The ways in which the end of a relay ends a request.
var (
	errUnstarted = errors.New("the relay never had it")
	errLost      = errors.New("the relay may have begun it")
)

// carry has a request done at most once, by whichever relay of the zone gets to it.
func (f *relayed) carry(ctx context.Context, to *fleet.Target, r *request) (err error) {
	if r.calls != nil {
		if r.Data, err = wire.EncodeCalls(r.calls); err != nil {
			return diag.Errorf(diag.Payload, diag.Pos{}, "the task's arguments cannot be sent: %w", err)
		}
	}
	s := to.Settings
	if s.KeyInAgent {
		return diag.Errorf(diag.Variables, diag.Pos{}, "ansible_private_key stays in the controller's agent, which a cluster's relays cannot ask").
			WithHint("Give the zone's workers the key as a file.")
	}
	r.Target = &target{to.Host, to.Machine, s.Endpoint, s.Become, s.AsyncDir}
	for ctx.Err() == nil {
		l, err := f.router.linkTo(ctx, to)
		if err != nil {
			return err
		}
		if !r.harmless {
			f.router.Starting(to.Host, false)
		}
		switch err = f.through(ctx, l, r); {
		case errors.Is(err, errUnstarted):
		case errors.Is(err, errLost):
			if !r.harmless {
				f.router.lose(to.Host)
			}
			return diag.Errorf(diag.Connection, diag.Pos{}, "The worker %s was lost while the task ran, so it may have acted.", l.worker.Name)
		default:
			return err
		}
	}
	return ctx.Err()
}

// through gives a request to one relay, and follows it to its end.
func (f *relayed) through(ctx context.Context, l *link, r *request) error {
	id, in, forget := l.expect()
	defer forget()
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.ID = id
	end := l.send(f, &r.frame)
	var giveUp <-chan time.Time
	for stopped := running.Done(); ; {
		alive := l.alive()
		for _, answer := range in.take() {
			if answer.Kind == kindDone {
				return r.done(running, answer)
			} else if err := f.take(running, l, r, answer); err != nil {
				stop(err)
			}
		}
		if !alive && end > l.taken {
			return errUnstarted
		} else if !alive {
			return errLost
		}
		select {
		case <-in.filled:
		case <-l.gone:
		case <-stopped:
			l.send(f, &frame{Kind: kindCancel, ID: id})
			stopped, giveUp = nil, time.After(grace)
		case <-giveUp:
			if !r.harmless && r.Target != nil { // for all that is known, it runs on
				f.router.lose(r.Target.Host)
			}
			return causeOf(running)
		}
	}
}

// causeOf returns the context's own error, unless the request has failed here.
func causeOf(running context.Context) error {
	if local, ok := errors.AsType[*diag.Error](context.Cause(running)); ok {
		return local
	}
	return running.Err()
}

func (r *request) done(running context.Context, answer *frame) error {
	if running.Err() != nil {
		return causeOf(running)
	}
	if answer.Output != nil {
		r.output = *answer.Output
	}
	return answer.Failure.Err()
}

// take acts on something that a relay says while a request is under way.
func (f *relayed) take(running context.Context, l *link, r *request, answer *frame) error {
	if running.Err() != nil && answer.Kind != kindWant {
		return nil
	}
	switch answer.Kind {
	case kindResult:
		result, err := wire.DecodeResult(answer.Data)
		if err != nil {
			return &diag.Error{Stage: diag.Result, Err: err}
		}
		r.deliver(answer.Call, result)
	case kindWant:
		go f.offer(running, l, r.calls[answer.Call].Payloads[answer.Payload], answer.Ticket)
	case kindDownload:
		if _, err := r.calls[answer.Call].Download.Write(answer.Data); err != nil {
			return &diag.Error{Stage: diag.Result, Err: err}
		}
	case kindLive:
		live := r.live
		if live == nil {
			live = r.calls[answer.Call].Live
		}
		_, _ = live.Write(answer.Data) // a viewer that has left does not fail the task
	}
	return nil
}

// offer sends a payload, for as long as the request that it belongs to is under way.
func (f *relayed) offer(running context.Context, l *link, p wire.Payload, ticket int) {
	err := p.CopyTo(writerFunc(func(data []byte) (int, error) {
		l.send(f, &frame{Kind: kindContent, ID: ticket, Data: data})
		return len(data), running.Err()
	}))
	l.send(f, &frame{Kind: kindContentEnd, ID: ticket, Failure: connection.FailureOf(err)})
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }
