package engine

import (
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

// weighFailures holds the round's failures against any_errors_fatal and max_fail_percentage.
func (r *round) weighFailures(hosts []*host, results []*result) {
	if r.plan.strategy != linear || r.halted() {
		return
	}
	broke := false
	for i, h := range hosts {
		// As in Ansible, ignore_errors does not save a host that is unreachable, but does save the others from it.
		broke = broke || h.failing || results[i].state() == taskresult.Unreachable && h.gone && !results[i].ignoreErrors
	}
	if !broke {
		return
	}
	if r.fatal {
		for _, h := range r.hosts {
			// One that has ended its play fails too, or it would go on with the next.
			if ended := h.gone && !r.unreachable[h.name]; !h.failing && (!h.gone || ended && !r.at.rescuable) {
				h.bystander = r.shared && r.at.rescuable
				r.fail(h, place{rescuable: r.at.rescuable && !h.bystander})
			}
		}
	}
	r.weighShare(r.at)
}

// weighShare ends the run if more of the batch has failed than max_fail_percentage allows. It lets the always sections
// and the forced handlers around a failure finish first.
func (b *batch) weighShare(at place) {
	tolerable := func(lost int) bool { return float64(lost)/float64(len(b.hosts)) <= b.plan.maxFailed }
	if at.beforeAlways || b.plan.strategy != linear || b.halted() || tolerable(len(b.failures)+len(b.moved)) || // the most that can be lost
		tolerable(len(filter(b.hosts, (*host).lost))) {
		return
	}
	for _, h := range filter(b.hosts, func(h *host) bool { return !h.gone }) {
		b.fail(h, place{})
	}
	if at.beforeHandlers {
		return
	}
	for range 2 { // as Ansible says it
		b.emit(&event.NoHostsLeft{})
	}
	b.end = endRun
}
