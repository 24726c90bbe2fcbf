package engine

import "github.com/muster/muster/internal/run/job"

// A lane is the hosts that share one limit of forks. There is only one, but for [Options.Lane].

func (e *Engine) lane(host string) any {
	if e.Lane == nil || e.Forks == 1 { // one at a time is an order, which playbooks rely on
		return nil
	}
	return e.Lane(host)
}

// inLanes returns the places of the jobs of each lane, in order.
func (e *Engine) inLanes(jobs []*job.Job, together bool) map[any][]int {
	lanes := map[any][]int{}
	for i, j := range jobs {
		var lane any
		if !together {
			lane = e.lane(j.Host)
		}
		lanes[lane] = append(lanes[lane], i)
	}
	return lanes
}

// shareForks gives each host the forks of its lane, where each has its own interpreter.
func (b *batch) shareForks() {
	lanes := map[any]chan struct{}{}
	b.forks = make(map[string]chan struct{}, len(b.hosts))
	for _, h := range b.hosts {
		lane := b.engine.lane(h.name)
		if lanes[lane] == nil {
			lanes[lane] = make(chan struct{}, b.engine.Forks)
		}
		b.forks[h.name] = lanes[lane]
	}
}
