package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// ErrProtocol marks a stream that ended because the far end broke the rules.
var ErrProtocol = errors.New("the helper sent something that is not muster's protocol")

// The types of frame.
const (
	frameOpen byte = iota + 1
	frameData
	frameCredit
	frameEnd
	frameAbort
	framePing
	framePong
	frameRest
)

const (
	frameHeader = 9 // the type, the channel and the length
	maxFrame    = 64 << 10
	// window is how much may be on its way to the reader of one channel.
	window = 2 << 20
	// maxQueue is how much may wait for the stream before writers do, whatever credit the far end has granted.
	maxQueue = 256 << 10
)

// rest is the end of a run on a stream that stays open, with how long the helper is to wait for the next.
type rest time.Duration

func (rest) Error() string { return "the run has ended" }

// A mux carries channels over one stream. Its reader never waits for a channel, so none can hold up another.
type mux struct {
	// stream is read a few bytes at a time, so it should have a buffer.
	stream io.ReadWriter
	// accept serves a channel that the far end opened. It is nil on the controller, which allows none.
	accept func(*Channel)
	done   chan struct{}

	mu       sync.Mutex // also guards every channel
	channels map[uint32]*Channel
	lastID   uint32
	queue    []byte
	due      bool      // the queue has a frame that must not wait for another
	queued   sync.Cond // the queue is due
	drained  sync.Cond // the queue has room
	heard    time.Time
	pong     chan struct{} // closed by the next pong
	resting  bool          // the last frame has been queued
	err      error
}

func newMux(stream io.ReadWriter, accept func(*Channel)) *mux {
	m := &mux{stream: stream, accept: accept, done: make(chan struct{}), channels: map[uint32]*Channel{}, heard: time.Now()}
	m.queued.L, m.drained.L = &m.mu, &m.mu
	return m
}

// fail ends the mux and all its channels. The first cause counts.
func (m *mux) fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err != nil {
		return
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF // a channel's reader must not take this for the end of its content
	}
	m.err = err
	for _, ch := range m.channels {
		ch.stop(err)
	}
	m.queued.Signal()
	close(m.done)
}

// open starts a channel. The frame that says so waits to travel with the first data.
func (m *mux) open() *Channel {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastID++
	ch := m.add(m.lastID)
	if m.err != nil {
		ch.stop(m.err)
	} else {
		m.enqueue(frameOpen, ch.id, nil)
	}
	return ch
}

func (m *mux) add(id uint32) *Channel {
	ch := &Channel{mux: m, id: id, credit: window}
	ch.changed.L = &m.mu
	m.channels[id] = ch
	return ch
}

func (m *mux) enqueue(frame byte, id uint32, body []byte) {
	if len(body) > maxFrame/2 && cap(m.queue) < queueSize {
		m.queue = append(queues.Get().(*[queueSize]byte)[:0], m.queue...)
	}
	m.queue = append(m.queue, frame)
	m.queue = binary.BigEndian.AppendUint32(m.queue, id)
	m.queue = binary.BigEndian.AppendUint32(m.queue, uint32(len(body)))
	m.queue = append(m.queue, body...)
}

// send queues a frame. The caller holds the lock.
func (m *mux) send(frame byte, id uint32, body []byte) {
	if m.err == nil && !m.resting {
		m.enqueue(frame, id, body)
		m.flush()
	}
}

// flush wakes the writer. The caller holds the lock.
func (m *mux) flush() {
	m.due = true
	m.queued.Signal()
}

// ping returns a channel that is closed when the far end has answered.
func (m *mux) ping() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pong == nil {
		m.pong = make(chan struct{})
		m.send(framePing, 0, nil)
	}
	return m.pong
}

// writeFrames stops at an error and leaves it to the reader to say why the stream ended, which it knows better.
func (m *mux) writeFrames() {
	var batch []byte
	for {
		m.mu.Lock()
		for !m.due && m.err == nil {
			if len(m.queue) == 0 && cap(batch)+cap(m.queue) > maxFrame {
				recycleQueue(batch)
				recycleQueue(m.queue)
				batch, m.queue = nil, nil // an idle stream keeps no large buffers
			}
			m.queued.Wait()
		}
		batch, m.queue, m.due = m.queue, batch[:0], false
		last := m.resting
		m.drained.Broadcast()
		m.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		if _, err := m.stream.Write(batch); err != nil {
			time.AfterFunc(time.Second, func() { m.fail(err) })
			return
		}
		if last {
			m.fail(rest(0))
		}
	}
}

func (m *mux) readFrames() error {
	var header [frameHeader]byte
	for {
		if _, err := io.ReadFull(m.stream, header[:]); err != nil {
			return err
		}
		size := binary.BigEndian.Uint32(header[5:])
		if header[0] < frameOpen || header[0] > frameRest || size > maxFrame {
			return fmt.Errorf("%w: %q", ErrProtocol, header[:])
		}
		body := newBody(int(size))
		if _, err := io.ReadFull(m.stream, body); err != nil {
			return err
		}
		if err := m.receive(header[0], binary.BigEndian.Uint32(header[1:]), body); err != nil {
			return err
		}
	}
}

func (m *mux) receive(frame byte, id uint32, body []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.heard = time.Now()
	switch ch := m.channels[id]; {
	case m.err != nil:
		return m.err
	case (frame == frameOpen || frame == framePing || frame == frameRest) && m.accept == nil:
		return fmt.Errorf("%w: a frame that only a controller may send", ErrProtocol)
	case frame == frameOpen:
		m.accept(m.add(id))
	case frame == frameRest && len(body) == 8:
		return rest(binary.BigEndian.Uint64(body))
	case frame == framePing:
		m.send(framePong, 0, nil)
	case frame == framePong && m.pong != nil:
		close(m.pong)
		m.pong = nil
	case ch != nil: // frames may still arrive for a channel that this end is done with
		return ch.receive(frame, body)
	}
	return nil
}
