package wire

import (
	"context"
	"errors"
	"io"
	"sync"
)

// A module that pulls one payload after another is probably filling a tree, so the next few are asked for at once.
const (
	maxReadAhead     = 64 // payloads
	maxReadAheadSize = 128 << 10
)

// tickets pairs a helper's requests for payloads with the channels on which they arrive.
type tickets struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]*pull
}

// A pull is one payload that has been asked for.
type pull struct {
	ticket  uint64
	arrived chan struct{}
	content *Channel
}

func (t *tickets) issue() *pull {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		t.waiting = map[uint64]*pull{}
	}
	t.last++
	p := &pull{ticket: t.last, arrived: make(chan struct{})}
	t.waiting[p.ticket] = p
	return p
}

func (t *tickets) redeem(ticket uint64, content *Channel) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.waiting[ticket]
	if p == nil {
		return errors.New("the content is no longer wanted")
	}
	delete(t.waiting, ticket)
	p.content = content
	close(p.arrived)
	return nil
}

// void drops a pull, whether or not its content has begun to arrive.
func (t *tickets) void(p *pull) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.waiting, p.ticket)
	if p.content != nil {
		p.content.Close()
	}
}

// A puller opens the payloads of one call.
type puller struct {
	ctx      context.Context
	call     *Channel
	tickets  *tickets
	payloads []Payload
	remote   []int // the payloads that did not ride along

	mu     sync.Mutex
	all    []*pull
	ahead  map[int]*pull // asked for and not yet opened, by place in remote
	next   int           // the place that would continue a run
	streak int
}

// newPuller gives an Open to each payload that has none.
func newPuller(ctx context.Context, call *Channel, t *tickets, payloads []Payload) *puller {
	p := &puller{ctx: ctx, call: call, tickets: t, payloads: payloads, ahead: map[int]*pull{}}
	for i := range payloads {
		if payloads[i].Open == nil {
			place := len(p.remote)
			p.remote = append(p.remote, i)
			payloads[i].Open = func() (io.ReadCloser, error) { return p.open(place) }
		}
	}
	return p
}

func (p *puller) open(place int) (io.ReadCloser, error) {
	wanted, err := p.request(place)
	if err != nil {
		return nil, err
	}
	select {
	case <-wanted.arrived:
		return wanted.content, nil
	case <-p.ctx.Done():
		return nil, p.ctx.Err()
	}
}

func (p *puller) request(place int) (*pull, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if place != p.next {
		p.streak = 0
	}
	last := min(place+p.streak, len(p.remote)-1)
	p.next, p.streak = place+1, min(2*p.streak+1, maxReadAhead)
	for i := place; i <= last; i++ {
		if p.ahead[i] != nil || i > place && p.payloads[p.remote[i]].Size > maxReadAheadSize {
			continue
		}
		p.ahead[i] = p.tickets.issue()
		p.all = append(p.all, p.ahead[i])
		e := newMessage(kindWant)
		e.count(p.remote[i])
		e.uint(p.ahead[i].ticket)
		if err := e.sendTo(p.call); err != nil {
			return nil, err
		}
	}
	wanted := p.ahead[place]
	delete(p.ahead, place)
	return wanted, nil
}

// close drops what was asked for and not read to its end.
func (p *puller) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pull := range p.all {
		p.tickets.void(pull)
	}
}
