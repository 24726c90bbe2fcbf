package wire

import (
	"io"
	"sync"
	"time"
)

// Early is the stream of a helper that is still starting. What its client writes is kept, and sent on as soon as the helper
// would be the one to read it, so that the first answers cost no round trip of their own.
type Early struct {
	client *Client

	mu   sync.Mutex
	to   io.Writer
	kept []byte
	// from is nil until the helper has started.
	from io.Reader
}

// NewEarlyClient is [NewClient] for a helper that has not started yet. What the client is given before that may reach a
// helper whose start is then reported as failed, or reach two, so it must be nothing that acts.
func NewEarlyClient(silenceLimit time.Duration) (*Client, *Early) {
	e := &Early{}
	e.client = &Client{newMux(e, nil), silenceLimit / pings}
	go e.client.mux.writeFrames()
	return e.client, e
}

// Attach sends all that has been written, and will be, to the input of a helper that is about to start. If that one fails
// to, another may take its place.
func (e *Early) Attach(input io.Writer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.to != input && len(e.kept) > 0 {
		_, _ = input.Write(e.kept) // if no one reads it, no helper starts
	}
	e.to = input
}

// Open says that the helper has started.
func (e *Early) Open(stream io.ReadWriter) {
	e.Attach(stream)
	e.mu.Lock()
	e.from, e.kept = stream, nil
	e.mu.Unlock()
	e.client.listen()
}

// Fail says that no helper will start.
func (e *Early) Fail(err error) { e.client.mux.fail(err) }

func (e *Early) Read(p []byte) (int, error) { return e.from.Read(p) }

func (e *Early) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.from != nil {
		return e.to.Write(p)
	}
	if e.kept = append(e.kept, p...); e.to != nil {
		_, _ = e.to.Write(p) // as in Attach
	}
	return len(p), nil
}
