package connection

import (
	"context"
	"io"
	"slices"
)

// loginSlots keeps the logins within [Options.MaxStreams]. A login has one from before its process starts until that has
// gone, so with more forks than slots some wait their turn. No task holds one while it asks for another.
type loginSlots struct {
	taken   int
	leaving int // of those taken, the ones whose logins are ending
	queue   []chan struct{}
}

// withSlot has start wait for a slot, which a login that fails gives back.
func (p *Pool) withSlot(start starter) starter {
	return func(ctx context.Context, listening func(io.Writer)) (remoteHelper, error) {
		if err := p.takeSlot(ctx); err != nil {
			return remoteHelper{}, err
		}
		helper, err := start(ctx, listening)
		if err != nil {
			p.freeSlot(false)
		}
		return helper, err
	}
}

// takeSlot waits for a slot.
func (p *Pool) takeSlot(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots.taken < p.options.MaxStreams {
		p.slots.taken++
		return nil
	}
	turn := make(chan struct{})
	p.slots.queue = append(p.slots.queue, turn)
	p.makeRoom()
	p.mu.Unlock()
	select {
	case <-turn:
	case <-ctx.Done():
	}
	p.mu.Lock()
	if at := slices.Index(p.slots.queue, turn); at >= 0 {
		p.slots.queue = slices.Delete(p.slots.queue, at, at+1)
		return ctx.Err()
	}
	return nil
}

// freeSlot hands a slot to whoever has waited longest. Promised says that it was counted as leaving.
func (p *Pool) freeSlot(promised bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if promised {
		p.slots.leaving--
	}
	if len(p.slots.queue) == 0 {
		p.slots.taken--
		return
	}
	close(p.slots.queue[0])
	p.slots.queue = p.slots.queue[1:]
}

// makeRoom ends an idle login for each that waits. It takes the one used last: tasks go round the hosts, so that one is
// needed latest.
func (p *Pool) makeRoom() {
	for !p.closed && len(p.slots.queue) > p.slots.leaving {
		var last *link
		for l := range p.open {
			if l.users == 0 && (last == nil || l.used.After(last.used)) {
				last = l
			}
		}
		if last == nil {
			return
		}
		p.retire(last)
	}
}
