package engine

import (
	"errors"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/wire/taskresult"
)

// includeRequest is what an include asks for, on one host for one item.
type includeRequest struct {
	playbook.Inclusion
	target string
	item   *event.Item
}

// includeKey is equal for the requests that bring in the same steps with the same variables.
type includeKey struct {
	task    *playbook.Task
	request string
}

// inclusion is steps that were included, with the hosts that take them together.
type inclusion struct {
	*includeRequest
	key   includeKey
	hosts []*host
	unit  *playbook.Unit
}

func (a *attempt) requestInclude() *result {
	written := a.task.Args.Clone()
	written.Delete("apply")
	layers := jinja.Map(a.task.ArgSources, func(source *value.Template) any { return source })
	args, err := a.evaluateArgs(append(layers, written), nil)
	if err != nil {
		return failedWith(err, diag.Template, a.task.Pos)
	}
	applied, err := a.appliedVars()
	if err != nil {
		return failedWith(err, diag.Template, a.task.Pos)
	}
	r := newResult("changed", false, "include_args", args)
	r.include = &includeRequest{
		Inclusion: playbook.Inclusion{Args: args, Applied: applied, LoopVars: a.loopVars},
		target:    a.task.Target(args),
	}
	if file, ok := args.Get(playbook.FreeForm); ok {
		r.Values.Set("include", file)
	}
	return r
}

// appliedVars evaluates the variables under an include's apply. They see what the include sees, and not each other.
func (a *attempt) appliedVars() (*value.Dict, error) {
	written := a.task.Args.Dict("apply").Dict("vars")
	if written == nil {
		return nil, nil
	}
	return a.evaluateArgs([]any{written}, nil)
}

// load reads what an include has asked for, once for all the hosts that asked for the same.
func (r *round) load(hosts []*host, results []*result) []*inclusion {
	var all []*inclusion
	byKey := map[includeKey][]*inclusion{}
	for i, h := range hosts {
		if h.failing || r.halted() {
			continue
		}
		repeats := map[includeKey]int{}
		for _, part := range results[i].parts() {
			if part.include == nil {
				continue
			}
			key := includeKey{r.task, value.Repr(value.Tuple{part.include.Args, part.include.Applied, part.include.LoopVars})}
			if repeats[key] == len(byKey[key]) {
				in := &inclusion{includeRequest: part.include, key: key}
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
	if in.unit = r.units[in.key]; in.unit == nil {
		unit, err := r.loader.Include(r.task, in.Inclusion)
		if err != nil {
			r.includeFailed(in, err)
			return false
		}
		in.unit, r.units[in.key] = unit, unit
		r.handlers.add(unit.Handlers)
		if len(unit.Roles) > 0 {
			r.scope.AddRoles(unit.Roles)
		}
	}
	for _, h := range in.hosts {
		n := r.stats[h.name]
		n.OK++
		r.stats[h.name] = n
	}
	r.emit(&event.Included{Task: r.start, Target: in.target, Hosts: names(in.hosts), Item: in.item})
	return true
}

// includeFailed fails the hosts that asked for something which is not there. Something that is there and wrong ends
// the run.
func (r *round) includeFailed(in *inclusion, err error) {
	_, missing := errors.AsType[playbook.MissingError](err)
	if rescuable, given := value.Bool(in.Args.At("rescuable")); !missing || given && !rescuable {
		r.abort(diag.Locate(err, diag.Playbook, r.task.Pos))
		return
	}
	for _, h := range r.active(in.hosts) {
		res := newResult("changed", false, "failed", true, "msg", err.Error())
		if r.task.Builtin() == "include_tasks" {
			res.Values.Set("reason", err.Error())
		}
		res.failure, res.noLog, res.Evidence = diag.Locate(err, diag.Playbook, r.task.Pos), r.start.NoLog, taskresult.None
		r.apply(h, &job{result: res})
	}
}
