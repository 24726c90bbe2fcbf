package relay

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/muster/muster/internal/wire"
)

const (
	// inMemory is the size past which a payload goes into a file.
	inMemory = 256 << 10
	// maxKept and maxKeptBytes bound the payloads that wait for the next host. The latest stays whatever its size.
	maxKept      = 256
	maxKeptBytes = 1 << 30
)

// payloads are the contents that a relay has asked for. Each travels once for all the hosts that want it.
type payloads struct {
	mu         sync.Mutex
	lastTicket int
	arriving   map[int]*content
	// kept are those with a checksum, the oldest first.
	kept []*content
}

type content struct {
	sha1 string
	size int64
	// whole is closed once the rest is set.
	whole    chan struct{}
	received int64
	data     []byte
	// file has no name, and is closed once nothing refers to it.
	file *os.File
	err  error
}

// open returns a payload, for which it asks with want unless another call has.
func (p *payloads) open(ctx context.Context, payload wire.Payload, want func(ticket int)) (io.ReadCloser, error) {
	for {
		c, ticket := p.find(payload)
		if ticket != 0 {
			want(ticket)
		}
		select {
		case <-c.whole:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		switch {
		case c.err != nil && ticket == 0: // the call that asked for it may have been cancelled
		case c.err != nil:
			return nil, c.err
		case c.file != nil:
			return io.NopCloser(io.NewSectionReader(c.file, 0, c.received)), nil
		default:
			return io.NopCloser(bytes.NewReader(c.data)), nil
		}
	}
}

// find returns a payload's content, with a ticket if that is still to be asked for.
func (p *payloads) find(payload wire.Payload) (c *content, ticket int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.kept, func(c *content) bool { return c.sha1 == payload.SHA1 && c.size == payload.Size }); i >= 0 {
		return p.kept[i], 0
	}
	c = &content{sha1: payload.SHA1, size: payload.Size, whole: make(chan struct{})}
	if p.lastTicket++; p.arriving == nil {
		p.arriving = map[int]*content{}
	}
	if p.arriving[p.lastTicket] = c; c.sha1 != "" {
		total := c.size
		for i, older := range slices.Backward(p.kept) {
			if total += older.size; total > maxKeptBytes || len(p.kept)-i == maxKept {
				p.kept = slices.Delete(p.kept, 0, i+1)
				break
			}
		}
		p.kept = append(p.kept, c)
	}
	return c, p.lastTicket
}

// receive takes a piece of content, or its end. It is called from one goroutine.
func (p *payloads) receive(message *frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.arriving[message.ID]
	if message.Kind == kindContent {
		if c.err == nil {
			c.err = c.add(message.Data)
		}
		return
	}
	if c.err = cmp.Or(c.err, message.Failure.Err()); c.err != nil {
		p.kept = slices.DeleteFunc(p.kept, func(other *content) bool { return other == c })
	}
	delete(p.arriving, message.ID)
	close(c.whole)
}

func (c *content) add(data []byte) (err error) {
	if c.received += int64(len(data)); c.received <= inMemory {
		c.data = append(c.data, data...)
		return nil
	}
	if c.file == nil {
		if c.file, err = os.CreateTemp("", "muster-"); err != nil {
			return err
		}
		if err := os.Remove(c.file.Name()); err != nil {
			return err
		}
		data, c.data = append(c.data, data...), nil
	}
	_, err = c.file.Write(data)
	return err
}
