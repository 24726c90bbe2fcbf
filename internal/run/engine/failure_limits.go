package engine

import (
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/wire/taskresult"
)

// checkFailureLimits holds the round's failures against any_errors_fatal and max_fail_percentage.
func (r *round) checkFailureLimits(hosts []*host, jobs []*job.Job) {
	b := r.batch
	if b.outline.strategy != linear || b.halted() {
		return
	}
	anyFailed := false
	for i, h := range hosts {
		// As in Ansible, ignore_errors does not save a host that is unreachable, but does save the others from it.
		res := jobs[i].Result
		anyFailed = anyFailed || h.failing() || h.gone() && res.State() == taskresult.Unreachable && !res.Policy.IgnoreErrors
	}
	if !anyFailed {
		return
	}
	if r.fatal {
		r.failOthers()
	}
	b.checkMaxFailed(r.at)
}

// failOthers makes one host's failure that of the whole batch.
func (r *round) failOthers() {
	for _, h := range r.batch.hosts {
		switch {
		case h.state == running:
			if r.batch.fail(h, r.at.rescuable); r.shared && r.at.rescuable {
				h.state = failedByRunOnce
			}
		case h.state == left && !r.engine.unreachable[h.name] && !r.at.rescuable:
			r.batch.fail(h, false) // or it would go on with the next play
		}
	}
}

// checkMaxFailed ends the run if more of the batch has failed than max_fail_percentage allows. It lets the always sections
// and the forced handlers around a failure finish first.
func (b *batch) checkMaxFailed(at place) {
	allowed := func(lost int) bool { return float64(lost)/float64(len(b.hosts)) <= b.outline.maxFailed }
	atMost := len(b.lists.failed) + len(b.lists.changed) // spares most checks a look at every host
	if at.beforeAlways || b.outline.strategy != linear || b.halted() || allowed(atMost) || allowed(len(filter(b.hosts, (*host).lost))) {
		return
	}
	for _, h := range filter(b.hosts, func(h *host) bool { return h.state == running || h.state == awaitingRescue }) {
		b.fail(h, false)
	}
	if at.beforeHandlers {
		return
	}
	for range 2 { // as Ansible says it
		b.engine.emit(&event.NoHostsLeft{})
	}
	b.end = endRun
}
