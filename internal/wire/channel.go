package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
)

// Aborted is the reason that the far end gave for dropping a channel.
type Aborted string

func (a Aborted) Error() string { return string(a) }

// A Channel is a stream of bytes in both directions, with flow control of its own.
type Channel struct {
	mux     *mux
	id      uint32
	writing sync.Mutex // keeps each Write in one piece

	changed  sync.Cond
	inbox    [][]byte
	taken    int // how much of the first of them has been read
	unpaid   int // received, and not yet granted again
	consumed int // the part of that which has been read
	credit   int
	ended    bool // the far end will send no more
	err      error
}

// Read returns what has arrived, even after the channel has failed, and then why there is no more.
func (ch *Channel) Read(p []byte) (int, error) {
	ch.mux.mu.Lock()
	defer ch.mux.mu.Unlock()
	for len(ch.inbox) == 0 {
		if ch.ended {
			return 0, io.EOF
		}
		if ch.err != nil {
			return 0, ch.err
		}
		ch.changed.Wait()
	}
	n := copy(p, ch.inbox[0][ch.taken:])
	if ch.taken += n; ch.taken == len(ch.inbox[0]) {
		recycleBody(ch.inbox[0])
		ch.inbox[0], ch.inbox, ch.taken = nil, ch.inbox[1:], 0
	}
	if ch.consumed += n; ch.consumed >= window/8 {
		ch.mux.send(frameCredit, ch.id, binary.BigEndian.AppendUint32(nil, uint32(ch.consumed)))
		ch.unpaid, ch.consumed = ch.unpaid-ch.consumed, 0
	}
	return n, nil
}

// Write waits while the far end has not read enough of what it was sent.
func (ch *Channel) Write(p []byte) (n int, err error) {
	ch.writing.Lock()
	defer ch.writing.Unlock()
	m := ch.mux
	m.mu.Lock()
	defer m.mu.Unlock()
	for n < len(p) {
		switch {
		case ch.err != nil:
			return n, ch.err
		case ch.credit == 0:
			ch.changed.Wait()
		case len(m.queue) >= maxQueue:
			m.flush()
			m.drained.Wait()
		default:
			size := min(len(p)-n, ch.credit, maxFrame)
			m.send(frameData, ch.id, p[n:n+size])
			ch.credit -= size
			n += size
		}
	}
	return n, nil
}

// Close drops the channel at both ends.
func (ch *Channel) Close() error {
	ch.abort(io.ErrClosedPipe)
	return nil
}

// end tells the far end that nothing more will be written.
func (ch *Channel) end() {
	ch.mux.mu.Lock()
	defer ch.mux.mu.Unlock()
	if ch.err == nil {
		ch.mux.send(frameEnd, ch.id, nil)
	}
}

// abort drops the channel, and tells the far end why.
func (ch *Channel) abort(cause error) {
	ch.mux.mu.Lock()
	defer ch.mux.mu.Unlock()
	if ch.err == nil {
		reason := cause.Error()
		ch.mux.send(frameAbort, ch.id, []byte(reason[:min(len(reason), maxFrame)]))
		ch.stop(cause)
	}
}

// release drops a channel that both ends know to be finished, which takes no frame.
func (ch *Channel) release() {
	ch.mux.mu.Lock()
	defer ch.mux.mu.Unlock()
	ch.stop(errReleased)
}

var errReleased = errors.New("the call has ended")

func (ch *Channel) stop(err error) {
	if ch.err == nil {
		ch.err = err
		delete(ch.mux.channels, ch.id)
		ch.changed.Broadcast()
		ch.mux.drained.Broadcast()
	}
}

func (ch *Channel) receive(frame byte, body []byte) error {
	switch frame {
	case frameData:
		if ch.unpaid += len(body); ch.unpaid > window || len(body) == 0 {
			return fmt.Errorf("%w: data outside its window", ErrProtocol)
		}
		ch.inbox = append(ch.inbox, body)
	case frameCredit:
		if len(body) != 4 || binary.BigEndian.Uint32(body) > uint32(window-ch.credit) {
			return fmt.Errorf("%w: credit for data that was never sent", ErrProtocol)
		}
		ch.credit += int(binary.BigEndian.Uint32(body))
	case frameEnd:
		ch.ended = true
	case frameAbort:
		ch.stop(Aborted(body))
	}
	ch.changed.Broadcast()
	return nil
}
