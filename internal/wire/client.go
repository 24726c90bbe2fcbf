package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/muster/muster/internal/base/diag"
)

var (
	// ErrStale says that a helper declined a request, without acting, because a new one would start differently.
	ErrStale = errors.New("the helper's environment is out of date")
	// ErrStuck comes with a context's error where the helper did not confirm that the call had stopped.
	ErrStuck = errors.New("the helper did not confirm that the task has stopped")
)

const (
	// cancelGrace is how long a cancelled call has to stop.
	cancelGrace = 2 * time.Second
	// maxSending bounds the payloads that one request can have the controller hold open.
	maxSending = 2 * maxReadAhead
)

// Client is the controller's end of a stream. Its methods may be called at the same time.
type Client struct {
	mux      *mux
	interval time.Duration // between pings
}

// pings is how many times a silent helper is asked before it is given up.
const pings = 24

// NewClient talks to the helper on a stream until the stream ends, or the helper has left pings unanswered for as
// long as silenceLimit. Closing the stream is the caller's job.
func NewClient(stream io.ReadWriter, silenceLimit time.Duration) *Client {
	c, early := NewEarlyClient(silenceLimit)
	early.Open(stream)
	return c
}

func (c *Client) listen() {
	c.mux.mu.Lock()
	c.mux.heard = time.Now()
	c.mux.mu.Unlock()
	go func() { c.mux.fail(c.mux.readFrames()) }()
	go c.watch()
}

// watch counts ticks and not time, so that a controller that was suspended does not blame its hosts.
func (c *Client) watch() {
	ticker := time.NewTicker(c.interval)
	defer ticker.Stop()
	for silent := 0; silent < pings; silent++ {
		select {
		case <-c.mux.done:
			return
		case <-ticker.C:
		}
		if !c.Overdue() {
			silent = 0
		}
		c.mux.ping()
	}
	c.mux.fail(fmt.Errorf("the host has been silent for %s", (pings * c.interval).Round(time.Second)))
}

// Err returns why the stream ended, or nil while it has not.
func (c *Client) Err() error {
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	return c.mux.err
}

// Overdue reports whether the helper should have been heard from by now.
func (c *Client) Overdue() bool {
	c.mux.mu.Lock()
	defer c.mux.mu.Unlock()
	return time.Since(c.mux.heard) > c.interval*3/2
}

// Ping waits for a sign of life.
func (c *Client) Ping(ctx context.Context) error {
	select {
	case <-c.mux.ping():
		return nil
	case <-c.mux.done:
		return c.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Rest ends the client, and has the helper wait so long for another. It reports whether that has been asked. No call may
// be under way.
func (c *Client) Rest(limit time.Duration) bool {
	c.mux.mu.Lock()
	c.mux.send(frameRest, 0, binary.BigEndian.AppendUint64(nil, uint64(limit)))
	c.mux.resting = true
	c.mux.mu.Unlock()
	select {
	case <-c.mux.done:
	case <-time.After(cancelGrace):
	}
	return errors.Is(c.Err(), rest(0))
}

// Run sends calls in one message. The helper runs them in order, and each result goes to deliver as it arrives.
// An error that lies with the controller is a [diag.Error].
func (c *Client) Run(ctx context.Context, calls []*Call, deliver func(*Result)) error {
	return c.RunOnceStarted(ctx, calls, func() error { return nil }, deliver)
}

// RunOnceStarted is [Client.Run] for a helper that may still be starting. The calls leave first, and then started waits for
// it. An error of that is returned as it is.
func (c *Client) RunOnceStarted(ctx context.Context, calls []*Call, started func() error, deliver func(*Result)) error {
	e := newMessage(kindCalls)
	e.calls(calls)
	message, err := e.seal()
	if err != nil {
		return diag.Errorf(diag.Payload, diag.Pos{}, "the task's arguments cannot be sent: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ch := c.mux.open()
	defer ch.Close()
	defer context.AfterFunc(ctx, func() {
		ch.end()
		time.AfterFunc(cancelGrace, func() { ch.abort(ErrStuck) })
	})()
	_, err = ch.Write(message)
	if err := started(); err != nil {
		return err
	}
	if err == nil {
		err = c.collect(ctx, ch, calls, deliver)
	}
	switch {
	case err == nil:
		ch.release()
	case errors.Is(err, ErrStuck):
		return errors.Join(ctx.Err(), err)
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, ErrProtocol):
		c.mux.fail(err)
	}
	return err
}

// collect reads a channel until every call has its result.
func (c *Client) collect(ctx context.Context, ch *Channel, calls []*Call, deliver func(*Result)) error {
	sending := make(chan struct{}, maxSending)
	for len(calls) > 0 {
		k, d, err := readMessage(ch)
		if errors.Is(err, io.EOF) {
			return fmt.Errorf("%w: a call ended without a result", ErrProtocol)
		} else if err != nil {
			return err
		}
		switch call := calls[0]; {
		case k == kindStale:
			return ErrStale
		case k == kindResult:
			result := d.result()
			if err := d.finish(); err != nil {
				return fmt.Errorf("%w: a result that cannot be read, because %w", ErrProtocol, err)
			}
			deliver(result)
			calls = calls[1:]
		case k == kindWant:
			index, ticket := d.uint(), d.uint()
			if d.finish() != nil || index >= uint64(len(call.Payloads)) {
				return fmt.Errorf("%w: a request for content that was not offered", ErrProtocol)
			}
			c.offer(ctx, call.Payloads[index], ticket, sending)
		case k == kindDownload && call.Download != nil:
			if _, err := call.Download.Write(d.buf); err != nil {
				return &diag.Error{Stage: diag.Result, Err: err}
			}
		case k == kindLive && call.Live != nil:
			_, _ = call.Live.Write(d.buf) // a viewer that has left does not fail the task
		default:
			return fmt.Errorf("%w: a message of kind %d", ErrProtocol, k)
		}
	}
	return nil
}

// offer sends a payload on a channel of its own, once there is a free slot.
func (c *Client) offer(ctx context.Context, p Payload, ticket uint64, slots chan struct{}) {
	select {
	case slots <- struct{}{}:
	case <-ctx.Done():
		return
	}
	go func() {
		defer func() { <-slots }()
		ch := c.mux.open()
		defer context.AfterFunc(ctx, func() { ch.abort(ctx.Err()) })()
		if err := sendPayload(ch, p, ticket); err != nil {
			ch.abort(err)
		}
		ch.end()
		ch.release()
	}()
}

func sendPayload(ch *Channel, p Payload, ticket uint64) error {
	e := newMessage(kindPayload)
	e.uint(ticket)
	if err := e.sendTo(ch); err != nil {
		return err
	}
	content, err := p.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	// Hiding WriteTo keeps a file from bringing a buffer of its own, of one size for all.
	_, err = io.CopyBuffer(ch, struct{ io.Reader }{content}, make([]byte, min(max(p.Size, 512), maxFrame)))
	return err
}

// Launch has the helper start another. It returns the new helper's stream and its greeting. Where that helper could
// not start, the error is [Aborted]. Listening, if set, is given the stream as soon as the request has left.
func (c *Client) Launch(ctx context.Context, l *Launch, listening func(io.Writer)) (*Channel, string, error) {
	ch := c.mux.open()
	defer context.AfterFunc(ctx, func() { ch.abort(ctx.Err()) })()
	greeting, err := requestLaunch(ch, l, listening)
	if err != nil {
		ch.Close()
		return nil, "", err
	}
	return ch, greeting, nil
}

// Dismiss ends the helper that this client talks to over a stream from [Client.Launch], and waits a bounded time until
// its process has gone.
func (c *Client) Dismiss(stream *Channel) {
	stream.end()
	select {
	case <-c.mux.done:
	case <-time.After(2 * cancelGrace):
	}
}

func requestLaunch(ch *Channel, l *Launch, listening func(io.Writer)) (string, error) {
	e := newMessage(kindLaunch)
	e.launch(l)
	if err := e.sendTo(ch); err != nil {
		return "", err
	}
	if listening != nil {
		go listening(ch) // it may have more to send than the channel holds
	}
	switch k, d, err := readMessage(ch); {
	case err != nil:
		return "", err
	case k == kindStale:
		return "", ErrStale
	case k == kindLaunched:
		return string(d.buf), nil
	default:
		return "", fmt.Errorf("%w: a message of kind %d", ErrProtocol, k)
	}
}
