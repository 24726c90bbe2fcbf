package job

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
)

// Include is what an include asks for, on one host for one item.
type Include struct {
	Inclusion playbook.Inclusion
	Target    string
	Item      *event.Item
}

func (a *attempt) requestInclude() *Result {
	written := a.task.Args.Clone()
	written.Delete("apply")
	layers := jinja.Map(a.task.ArgSources, func(source *value.Template) any { return source })
	args, err := a.evaluateArgs(append(layers, written), nil)
	if err != nil {
		return failedWith(err, diag.Template, a.task.Pos)
	}
	applied, err := a.applied()
	if err != nil {
		return failedWith(err, diag.Template, a.task.Pos)
	}
	r := newResult("changed", false, "failed", false)
	r.Include = &Include{
		Inclusion: playbook.Inclusion{Args: args, Applied: applied, LoopVars: a.loopVars},
		Target:    a.task.Target(args),
	}
	return r
}

// applied evaluates the keywords under an include's apply. They see what the include sees, and not each other.
func (a *attempt) applied() (*value.Dict, error) {
	written := a.task.Args.Dict("apply")
	if written == nil {
		return nil, nil
	}
	applied := written.Clone()
	for _, e := range written.Entries() {
		var err error
		if variables, isDict := e.Value.(*value.Dict); isDict && e.Key == "vars" {
			e.Value, err = a.evaluateArgs([]any{variables}, nil)
		} else if e.Value, e.Origin, err = a.templar.Evaluate(e.Value, e.Origin); err == nil && e.Origin != nil && e.Origin.Secret {
			continue // a task learns that a keyword holds a secret only by evaluating it itself
		}
		if err != nil {
			return nil, err
		}
		if applied.Put(e); e.Value == value.Omit {
			applied.Delete(e.Key)
		}
	}
	return applied, nil
}

// IncludeFailed returns the result of an include whose file or role is not there.
func IncludeFailed(t *playbook.Task, start *event.TaskStart, err error) *Result {
	r := newResult("changed", false, "failed", true, "msg", err.Error())
	if t.Builtin() == "include_tasks" {
		r.Values.Set("reason", err.Error())
	}
	r.failure, r.Policy.NoLog = diag.Locate(err, diag.Playbook, t.Pos), start.NoLog
	return r
}
