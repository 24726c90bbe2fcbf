package engine

import (
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
)

// dispatch runs the task on up to forks hosts at once, and applies each result as it comes. The results of a task that
// stays on the controller are applied in the order of the hosts, so that its output is the same every time.
func (r *round) dispatch(hosts []*host) []*result {
	workers := min(r.Forks, len(hosts))
	inOrder, shared := r.action == nil || r.action.Local, r.assignment()
	jobs, results := make([]*job, len(hosts)), make([]*result, len(hosts))
	for i, h := range hosts {
		jobs[i] = &job{assignment: shared, host: h.name, state: r.vars.Host(h.name), held: inOrder && workers > 1}
	}
	defer r.regroup(jobs)
	apply := func(i int) {
		r.debug(jobs[i])
		results[i] = jobs[i].result
		r.apply(hosts[i], jobs[i])
	}
	if workers > 1 {
		r.sideBySide(jobs, workers, inOrder, apply)
		return results
	}
	// A new goroutine would have to grow its stack all over again, and could start a host before the last was applied.
	for i, j := range jobs {
		r.turn.Unlock()
		j.work()
		r.turn.Lock()
		apply(i)
	}
	return results
}

// regroup makes the changes that add_host and group_by have asked for. They wait for the end of the round, so that all
// hosts see the same inventory, and a group lists them in their order.
func (r *round) regroup(jobs []*job) {
	for _, j := range jobs {
		if j.draft.Empty() || j.result.failed() {
			continue
		}
		if err := j.draft.Apply(); err != nil {
			r.abort(diag.Locate(err, diag.Inventory, r.task.Pos))
		}
	}
}

// sideBySide has workers do the jobs, and calls apply for each that is done.
func (r *round) sideBySide(jobs []*job, workers int, inOrder bool, apply func(job int)) {
	var next atomic.Int64
	done := make(chan int, len(jobs))
	for range workers {
		go func() {
			for i := int(next.Add(1) - 1); i < len(jobs); i = int(next.Add(1) - 1) {
				jobs[i].work()
				done <- i
			}
		}()
	}
	ready, applied := make([]bool, len(jobs)), 0
	for range jobs {
		r.turn.Unlock()
		i := <-done
		r.turn.Lock()
		if ready[i] = true; !inOrder {
			apply(i)
		}
		for ; inOrder && applied < len(jobs) && ready[applied]; applied++ {
			apply(applied)
		}
	}
}
