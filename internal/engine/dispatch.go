package engine

import (
	"sync/atomic"
)

// dispatch runs the task on up to forks hosts at once, and applies each result as it comes. The results of a task that
// stays on the controller are applied in the order of the hosts, so that its output is the same every time.
func (r *round) dispatch(hosts []*host) []*result {
	inOrder := r.action == nil || r.action.Local
	jobs, done, shared := make([]*job, len(hosts)), make(chan int, len(hosts)), r.assignment()
	for i, h := range hosts {
		jobs[i] = &job{assignment: shared, host: h.name, state: r.vars.Host(h.name), held: inOrder && len(hosts) > 1}
	}
	workers := min(r.Forks, len(hosts))
	if r.action != nil && r.action.Name == "group_by" {
		workers = 1 // a group lists its hosts in the order in which they joined
	}
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1) - 1); i < len(jobs); i = int(next.Add(1) - 1) {
			jobs[i].work()
			done <- i
		}
	}
	if len(jobs) == 1 { // a new goroutine would have to grow its stack all over again
		r.turn.Unlock()
		work()
		r.turn.Lock()
	} else {
		for range workers {
			go work()
		}
	}
	results, ready, applied := make([]*result, len(hosts)), make([]bool, len(hosts)), 0
	apply := func(i int) {
		r.debug(jobs[i])
		results[i] = jobs[i].result
		r.apply(hosts[i], jobs[i])
	}
	for range hosts {
		r.turn.Unlock()
		i := <-done
		r.turn.Lock()
		if ready[i] = true; !inOrder {
			apply(i)
		}
		for ; inOrder && applied < len(hosts) && ready[applied]; applied++ {
			apply(applied)
		}
	}
	return results
}
