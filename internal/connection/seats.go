package connection

import (
	"context"
	"slices"
)

// seats keeps the logins within [Options.MaxStreams]. A login has one from before its process starts until that has
// gone, so with more forks than seats some wait their turn. No task holds one while it asks for another.
type seats struct {
	taken   int
	leaving int // of those taken, the ones whose logins are ending
	queue   []chan struct{}
}

// seated has start wait for a seat, which a login that fails gives back.
func (p *Pool) seated(start func(context.Context) (far, error)) func(context.Context) (far, error) {
	return func(ctx context.Context) (far, error) {
		if err := p.admit(ctx); err != nil {
			return far{}, err
		}
		helper, err := start(ctx)
		if err != nil {
			p.vacate(false)
		}
		return helper, err
	}
}

// admit waits for a seat.
func (p *Pool) admit(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.seats.taken < p.options.MaxStreams {
		p.seats.taken++
		return nil
	}
	turn := make(chan struct{})
	p.seats.queue = append(p.seats.queue, turn)
	p.makeRoom()
	p.mu.Unlock()
	select {
	case <-turn:
	case <-ctx.Done():
	}
	p.mu.Lock()
	if at := slices.Index(p.seats.queue, turn); at >= 0 {
		p.seats.queue = slices.Delete(p.seats.queue, at, at+1)
		return ctx.Err()
	}
	return nil
}

// vacate hands a seat to whoever has waited longest. Promised says that it was counted as leaving.
func (p *Pool) vacate(promised bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if promised {
		p.seats.leaving--
	}
	if len(p.seats.queue) == 0 {
		p.seats.taken--
		return
	}
	close(p.seats.queue[0])
	p.seats.queue = p.seats.queue[1:]
}

// makeRoom ends an idle login for each that waits. It takes the one used last: tasks go round the hosts, so that one is
// needed latest.
func (p *Pool) makeRoom() {
	for !p.closed && len(p.seats.queue) > p.seats.leaving {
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
