package engine

import (
	"errors"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/job"
)

// includeKey is equal for the requests that bring in the same steps with the same variables.
type includeKey struct {
	task    *playbook.Task
	request string
}

func keyOf(t *playbook.Task, asked playbook.Inclusion) includeKey {
	return includeKey{t, value.Repr(value.Tuple{asked.Args, asked.Applied, asked.LoopVars})}
}

// inclusion is steps that were included, with the hosts that take them together.
type inclusion struct {
	request *job.Include
	key     includeKey
	hosts   []*host
	unit    *playbook.Unit
}

// load reads what an include has asked for, once for all the hosts that asked for the same.
func (r *round) load(hosts []*host, jobs []*job.Job) []*inclusion {
	var all []*inclusion
	byKey := map[includeKey][]*inclusion{}
	for i, h := range hosts {
		if h.failing() || r.batch.halted() {
			continue
		}
		repeats := map[includeKey]int{}
		for _, part := range jobs[i].Result.Parts() {
			if part.Include == nil {
				continue
			}
			key := keyOf(r.task, part.Include.Inclusion)
			if repeats[key] == len(byKey[key]) {
				in := &inclusion{request: part.Include, key: key}
				all, byKey[key] = append(all, in), append(byKey[key], in)
			}
			in := byKey[key][repeats[key]]
			in.hosts = append(in.hosts, h)
			repeats[key]++
		}
	}
	return slices.DeleteFunc(all, func(in *inclusion) bool { return !r.read(in) })
}

// read loads one inclusion and counts it, and reports whether there is anything to run.
func (r *round) read(in *inclusion) bool {
	in.unit = r.batch.units[in.key]
	first := in.unit == nil
	if first {
		unit, err := r.engine.loader.Include(r.task, in.request.Inclusion)
		if err != nil {
			r.includeFailed(in, err)
			return false
		}
		in.unit, r.batch.units[in.key] = unit, unit
		r.batch.handlers.add(unit.Handlers)
	}
	// Each inclusion lists its roles again, unless hosts only come to the same one at their own pace.
	if len(in.unit.Roles) > 0 && (first || r.batch.outline.strategy == linear) {
		r.batch.scope.AddRoles(in.unit.Roles)
	}
	for _, h := range in.hosts {
		n := r.engine.counts[h.name]
		n.OK++
		r.engine.counts[h.name] = n
	}
	r.engine.emit(&event.Included{Task: r.start, Target: in.request.Target, Hosts: names(in.hosts), Item: in.request.Item})
	return true
}

// includeFailed fails the hosts that asked for something which is not there. Something that is there and wrong ends
// the run.
func (r *round) includeFailed(in *inclusion, err error) {
	_, missing := errors.AsType[playbook.MissingError](err)
	if rescuable, given := value.Bool(in.request.Inclusion.Args.At("rescuable")); !missing || given && !rescuable {
		r.batch.abort(diag.Locate(err, diag.Playbook, r.task.Pos))
		return
	}
	for _, h := range r.batch.active(in.hosts) {
		r.engine.emit(r.apply(h, job.IncludeFailed(r.task, r.start, err)))
	}
}
