package wire

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Handler is what a helper does for the controller. Its methods are called at the same time.
type Handler interface {
	// Run carries out a call. It must stop, with its children, when ctx ends, and then needs no result.
	Run(ctx context.Context, call *Call) *Result
	// Launch starts another helper, and returns its stream and its greeting. Closing the stream ends that helper.
	Launch(ctx context.Context, l *Launch) (io.ReadWriteCloser, string, error)
	// Stale is asked before each launch, and each call but one behind a call that only read. If it is true, the controller takes them to a new helper.
	Stale() bool
}

type server struct {
	handler Handler
	busy    sync.WaitGroup
	tickets tickets
}

// Serve answers the controller on a stream until the stream or ctx ends. It then cancels what is still running, and
// gives it a moment to clean up. Where it ends with [Client.Rest], it returns for how long.
func Serve(ctx context.Context, stream io.ReadWriter, handler Handler) time.Duration {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{handler: handler}
	m := newMux(stream, func(ch *Channel) { s.busy.Go(func() { s.serve(ctx, ch) }) })
	go func() { m.fail(m.readFrames()) }()
	go m.writeFrames()
	select {
	case <-m.done:
	case <-ctx.Done():
		m.fail(ctx.Err())
	}
	cancel()
	idle := make(chan struct{})
	go func() {
		s.busy.Wait()
		close(idle)
	}()
	select {
	case <-idle:
		limit, _ := m.err.(rest) //nolint:errorlint // nothing wraps it
		return time.Duration(limit)
	case <-time.After(cancelGrace):
		return 0
	}
}

func (s *server) serve(ctx context.Context, ch *Channel) {
	k, d, err := readMessage(ch)
	switch {
	case err != nil:
	case k == kindCalls:
		err = s.run(ctx, ch, d)
	case k == kindLaunch:
		err = s.launch(ctx, ch, d)
	case k == kindPayload:
		err = s.tickets.redeem(d.uint(), ch)
	default:
		err = errMalformed
	}
	if err != nil {
		ch.abort(err)
	}
}

// maxAnswersAhead is the size of the answers to one message past which no more of its calls are read ahead.
const maxAnswersAhead = 1 << 20

func (s *server) run(ctx context.Context, ch *Channel, d *decoder) error {
	var calls []*Call
	d.each(func() { calls = append(calls, d.call(ch)) })
	if err := d.finish(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = ch.Read(make([]byte, 1)) // the controller has nothing more to say but "stop"
		cancel()
	}()
	room, gaveWay := maxAnswersAhead, false
	for i, call := range calls {
		result := Declined()
		if !gaveWay && (!call.Ahead || room > 0) {
			if (i == 0 || !calls[i-1].Ahead) && s.handler.Stale() {
				return sayStale(ch)
			}
			pulls := newPuller(ctx, ch, &s.tickets, call.Payloads)
			result = s.handler.Run(ctx, call)
			pulls.close()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		message := resultMessage(result)
		if _, err := ch.Write(message); err != nil {
			return err
		}
		// After an action the later answers would be thrown away, and after a failure their tasks may never come.
		if room -= len(message); result.Declined || value.Truth(result.Values.At("failed")) {
			room = 0
		}
		gaveWay = gaveWay || result.Values.Has(NotNativeKey) // Ansible's module must have done that task before the next begins
	}
	ch.release()
	return nil
}

func sayStale(ch *Channel) error {
	defer ch.release()
	return newMessage(kindStale).sendTo(ch)
}

func resultMessage(r *Result) []byte {
	e := newMessage(kindResult)
	e.result(r)
	message, err := e.seal()
	if err != nil {
		changed := value.Truth(r.Values.At("changed"))
		values := value.DictOf("changed", changed, "failed", true, "msg", "The module's result cannot be sent: "+err.Error())
		return resultMessage(&Result{Values: values, Stage: diag.Result})
	}
	return message
}

// launch starts a helper and relays its stream. The error, which is never nil once it runs, says how it ended.
func (s *server) launch(ctx context.Context, ch *Channel, d *decoder) error {
	l := d.launch()
	if err := d.finish(); err != nil {
		return err
	}
	if s.handler.Stale() {
		return sayStale(ch)
	}
	child, greeting, err := s.handler.Launch(ctx, l)
	if err != nil {
		return err
	}
	defer child.Close()
	go func() {
		_, _ = io.CopyBuffer(child, ch, make([]byte, maxFrame)) // either way, the child is to end
		child.Close()
	}()
	if _, err := io.WriteString(chunkWriter{ch, kindLaunched}, greeting); err != nil {
		return err
	}
	_, err = io.CopyBuffer(ch, child, make([]byte, maxFrame))
	if err == nil {
		err = errors.New("the helper ended")
	}
	return err
}
