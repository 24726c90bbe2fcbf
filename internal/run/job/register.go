package job

import (
	"fmt"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/secret/mask"
)

// progress is what a task can see of its own results while it runs. As a layer of variables it gives _task, and from
// the first result on the variables of register, each evaluated only if it is read.
type progress struct {
	projections []playbook.Projection
	looped      bool
	// named is true once something has read _task.
	named   bool
	secrets *mask.Secrets
	// done holds the results of the loop's finished items, and current the one that is being judged.
	done     []*Result
	current  *Result
	finished *Result
	// pipeline, if set, holds items that have begun and are not done.
	pipeline *pipeline
}

func (p *progress) latest() *Result {
	switch {
	case p.current != nil:
		return p.current
	case len(p.done) > 0:
		return p.done[len(p.done)-1]
	}
	return p.finished
}

// whole returns what a plain register holds: the latest result, and in the end that of the whole task.
func (p *progress) whole() *Result {
	if p.finished != nil {
		return p.finished
	}
	return p.latest()
}

func (p *progress) Get(name string) (any, bool) {
	if name == "_task" {
		p.pipeline.settle()
		p.named = true
		return taskObject{p}, true
	}
	for _, projection := range p.projections {
		if projection.Name != name {
			continue
		}
		switch p.pipeline.settle(); {
		case p.whole() == nil:
		case projection.Expr == "":
			return p.whole().Values, true
		default:
			return &value.Template{Text: "{{ " + projection.Expr + " }}", Pos: projection.Pos}, true
		}
	}
	return nil, false
}

func (p *progress) Find(name string) (any, *value.Origin, bool) {
	v, ok := p.Get(name)
	if !ok || p.whole() == nil {
		return v, nil, ok
	}
	return v, p.whole().Origin(p.secrets), true
}

func (p *progress) Names() []string {
	var names []string
	p.pipeline.settle()
	for _, projection := range p.projections {
		if p.whole() != nil {
			names = append(names, projection.Name)
		}
	}
	return names
}

// evaluate returns the variables of register once the task has finished.
func (p *progress) evaluate(templar *template.Templar) (*value.Dict, error) {
	var vars *value.Dict
	for _, projection := range p.projections {
		e := value.Entry{Key: projection.Name, Value: p.finished.Values}
		if projection.Expr == "" {
			e.Origin = p.finished.Origin(p.secrets)
		} else {
			var err error
			if e.Value, e.Origin, err = templar.Expr(projection.Expr, projection.Pos); err != nil {
				return vars, diag.Locate(fmt.Errorf("Error while registering '%s': %w", projection.Name, err), diag.Evaluation, projection.Pos)
			}
		}
		if vars == nil {
			vars = &value.Dict{}
		}
		vars.Put(e)
	}
	return vars, nil
}

// taskObject is the variable _task.
type taskObject struct{ progress *progress }

func (t taskObject) Get(name string) (any, bool) {
	var r *Result
	p := t.progress
	switch {
	case name == "result":
		r = p.latest()
	case name == "polymorphic_result":
		r = p.whole()
	case name != "loop_result" || !p.looped:
	case p.finished != nil:
		r = p.finished
	case p.current != nil:
		r = summed(append(p.done[:len(p.done):len(p.done)], p.current))
	default:
		r = summed(p.done)
	}
	if r == nil {
		return nil, false
	}
	if p.finished != nil {
		return r.Values, true
	}
	// While the task runs, its conditions can count its warnings without asking whether there are any.
	values := value.DictOf(warningKeys[0], []any{}, warningKeys[1], []any{})
	values.Update(r.Values)
	return values, true
}

func (t taskObject) Names() []string {
	var names []string
	for _, name := range []string{"result", "loop_result", "polymorphic_result"} {
		if _, ok := t.Get(name); ok {
			names = append(names, name)
		}
	}
	return names
}
