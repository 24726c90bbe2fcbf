package engine

import (
	"slices"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/run/job"
)

// dispatch runs the task on up to forks hosts at once, and applies each result as it comes. The results of a task that
// stays on the controller are applied in the order of the hosts, so that its output is the same every time.
func (r *round) dispatch(hosts []*host) []*job.Job {
	workers, inOrder := min(r.engine.Forks, len(hosts)), r.action == nil || r.action.Local
	if r.action != nil && r.action.ChangesInventory {
		workers = 1
	}
	var unscout func()
	r.ctx, unscout = r.scouted(hosts)
	defer unscout()
	assigned, jobs := r.assignment(), make([]*job.Job, len(hosts))
	assigned.Hold = inOrder && workers > 1
	for i, h := range hosts {
		jobs[i] = r.engine.jobs.New(assigned, h.name)
	}
	adoptDraft := func(j *job.Job) {
		if !j.Draft.Empty() && !j.Result.Failed() {
			assigned.Draft.Adopt(&j.Draft)
		}
	}
	if workers > 1 {
		r.sideBySide(jobs, workers, inOrder, func(i int) { r.finish(hosts[i], jobs[i]) })
		for _, j := range jobs {
			adoptDraft(j)
		}
	} else {
		// A new goroutine would have to grow its stack all over again, and could start a host before the last was applied.
		for i, j := range jobs {
			r.batch.yield(func() {
				r.scout.begin(i)
				r.runJob(j)
			})
			r.finish(hosts[i], j)
			adoptDraft(j)
		}
	}
	// The inventory changes at the end of the round, so that all hosts see the same one, and a group lists them in their order.
	if err := assigned.Draft.Apply(); err != nil {
		r.batch.abort(diag.Locate(err, diag.Inventory, r.task.Pos))
	}
	return jobs
}

func (r *round) assignment() *job.Assignment {
	return &job.Assignment{
		Task: r.task, Frame: r.frame, Start: r.start, Action: r.action, Dir: r.batch.play.Dir, Rescuable: r.at.rescuable,
		Search: slices.Clip(r.task.SearchPath()), Draft: r.engine.Vars.Inventory.Draft(),
	}
}

// runJob runs a job once throttle and forks have room for it. It needs no turn.
func (r *round) runJob(j *job.Job) {
	for _, limit := range [...]chan struct{}{r.throttle, r.batch.forks[j.Host]} {
		if limit != nil {
			limit <- struct{}{}
			defer func() { <-limit }()
		}
	}
	j.Run(r.ctx)
}

// finish applies a job's result, and tells of it.
func (r *round) finish(h *host, j *job.Job) {
	shown := r.debug(j)
	if r.batch.ctx.Err() != nil {
		return // the job was cut short, so its result says nothing about the host
	}
	j.Flush()
	r.engine.Ahead.Judge(h.name, j.Result.Changed() && j.Result.Acted)
	if e := r.apply(h, j.Result); !shown {
		e.Duration = j.Took
		r.engine.emit(e)
	}
}

// sideBySide has workers do the jobs, and calls finish for each that is done.
func (r *round) sideBySide(jobs []*job.Job, workers int, inOrder bool, finish func(job int)) {
	done := make(chan int, len(jobs))
	for _, lane := range r.engine.inLanes(jobs, r.action != nil && r.action.Local || r.throttle != nil) {
		var next atomic.Int64
		for range min(workers, len(lane)) {
			go func() {
				for i := int(next.Add(1) - 1); i < len(lane); i = int(next.Add(1) - 1) {
					r.scout.begin(lane[i])
					r.runJob(jobs[lane[i]])
					done <- lane[i]
				}
			}()
		}
	}
	ready, applied := make([]bool, len(jobs)), 0
	for range jobs {
		var i int
		r.batch.yield(func() { i = <-done })
		if ready[i] = true; !inOrder {
			finish(i)
		}
		for ; inOrder && applied < len(jobs) && ready[applied]; applied++ {
			finish(applied)
		}
	}
}
