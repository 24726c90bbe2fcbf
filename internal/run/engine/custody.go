package engine

import (
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Custody lets an engine take over the run of one that was lost. The later engine goes through the same plays and batches,
// in which the hosts that an earlier one has begun take no step, and count as what they came to. Plays go by their keys.
type Custody interface {
	// Earlier says what became of a host in a play, before this engine had the run.
	Earlier(play, host string) HostEnd
	// Meet comes before each task. An error fails it and takes its hosts out of the run, whatever its keywords say.
	Meet(play string, t *playbook.Task, a *action.Action) error
	// Ended is told of the hosts that have no step left in a play.
	Ended(play string, hosts []HostEnd)
}

// HostEnd is how a play has ended for a host, with its counts so far.
type HostEnd struct {
	Host   string
	Fate   Fate
	Counts taskresult.Counts
}

// Fate is what a play has made of a host.
type Fate uint8

// The fates.
const (
	// Unstarted is that of a host which has the play before it.
	Unstarted Fate = iota
	Through
	Failed
	Unreachable
	// Lost is that of a host whose variables, or whose task, went with a worker. It counts against every limit of failures.
	Lost
)

// takeOver gives the hosts their earlier fates, and returns those that are left to this engine.
func (b *batch) takeOver() []*host {
	e := b.engine
	if e.Custody == nil {
		return b.hosts
	}
	var own []*host
	for _, h := range b.hosts {
		end := e.Custody.Earlier(e.playKeys[b.play], h.name)
		if end.Fate == Unstarted {
			own = append(own, h)
			continue
		}
		if end.Counts != (taskresult.Counts{}) {
			e.counts[h.name] = end.Counts
		}
		if h.through = end.Fate == Through; h.through || h.gone() {
			continue
		}
		if b.setState(h, leftFailed); end.Fate != Failed {
			e.unreachable[h.name] = true
		}
		if end.Fate == Unreachable {
			h.state = left
		}
	}
	return own
}

// tellEnds reports hosts whose interpreter has come to its end.
func (b *batch) tellEnds(hosts []*host) {
	e := b.engine
	if e.Custody == nil || b.err != nil || b.ctx.Err() != nil {
		return
	}
	var ends []HostEnd
	for _, h := range hosts {
		end := HostEnd{Host: h.name, Counts: e.counts[h.name]}
		switch {
		case e.unreachable[h.name]:
			end.Fate = Unreachable
		case e.failed[h.name] || h.failing():
			end.Fate = Failed
		case h.finished():
			end.Fate = Through
		default:
			continue
		}
		ends = append(ends, end)
	}
	e.Custody.Ended(e.playKeys[b.play], ends)
}

// refused asks whether the round's task may run, and fails its hosts if not.
func (r *round) refused(hosts []*host) bool {
	e := r.engine
	if e.Custody == nil {
		return false
	}
	err := e.Custody.Meet(e.playKeys[r.batch.play], r.task, r.action)
	if err == nil {
		return false
	}
	e.emit(r.start)
	r.at.rescuable, r.shared = false, false
	for _, h := range hosts {
		e.emit(r.apply(h, job.Refused(err, r.task.Pos)))
		e.failed[h.name] = true
	}
	r.batch.endFor(hosts)
	r.batch.checkMaxFailed(place{})
	return true
}
