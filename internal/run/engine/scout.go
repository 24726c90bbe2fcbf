package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/muster/muster/internal/run/ahead"
	"github.com/muster/muster/internal/wire/launch"
)

// scout has a round's hosts read ahead. It implements [ahead.Scout].
type scout struct {
	round *round
	hosts []*host
	// ctx ends with the round.
	ctx context.Context
	// begun is done for each host once its job may start. Until then, the host may be prepared.
	begun  []sync.Once
	byName func() map[string]*host
	widen  sync.Once
}

// scouted returns the context in which the round's jobs run, and what to call once they have.
func (r *round) scouted(hosts []*host) (context.Context, context.CancelFunc) {
	if r.engine.Ahead == nil || r.action == nil || r.action.Local || !r.action.Harmless || r.throttle != nil {
		return r.batch.ctx, func() {}
	}
	ctx, cancel := context.WithCancel(r.batch.ctx)
	r.scout = &scout{round: r, hosts: hosts, ctx: ctx, begun: make([]sync.Once, len(hosts))}
	r.scout.byName = sync.OnceValue(func() map[string]*host {
		byName := make(map[string]*host, len(hosts))
		for _, h := range hosts {
			byName[h.name] = h
		}
		return byName
	})
	return ahead.With(r.batch.ctx, r.scout), cancel
}

// begin is called before the job of one of the hosts runs.
func (s *scout) begin(i int) {
	if s != nil {
		s.begun[i].Do(func() {})
	}
}

func (s *scout) Hosts() int { return len(s.round.batch.hosts) }

// Travelling starts to prepare the hosts that are waiting for a fork, unless their logins could not all stay open.
func (s *scout) Travelling() {
	e := s.round.engine
	if !e.Wide || len(s.hosts) <= e.Forks {
		return
	}
	s.widen.Do(func() {
		if len(s.hosts) > launch.Affordable() {
			return
		}
		go func() {
			for i := e.Forks; i < len(s.hosts) && s.ctx.Err() == nil; i++ {
				e.Ahead.Prepare(s.ctx, s, s.hosts[i].name, s.begun[i].Do)
			}
		}()
	})
}

func (s *scout) Explore(ctx context.Context, name string, scan *ahead.Scan) {
	defer func() { _ = recover() }() // what has crashed does so again at its turn, and is reported there
	r, jobs := s.round, s.round.engine.unseenJobs
	w := &walk{
		ctx: ctx, batch: r.batch, host: s.byName()[name], scan: scan, jobs: jobs, done: map[string]bool{},
		scope: r.frame.Unseen(jobs.Files, jobs.Templates), known: r.engine.Vars.Host(name).Unseen(),
	}
	// A current task that makes no call must not lead to a login.
	if err := w.task(r.task); errors.Is(err, ahead.ErrEnough) || !scan.UnderWay() {
		return
	}
	for rest := r.at.rest; rest != nil && w.steps(rest.steps) == nil; {
		rest = rest.then
	}
}
