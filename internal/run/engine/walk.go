package engine

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/ahead"
	"github.com/muster/muster/internal/run/job"
	"github.com/muster/muster/internal/run/keyword"
	"github.com/muster/muster/internal/run/vars"
	"github.com/muster/muster/internal/wire/taskresult"
)

// remaining is the steps that follow a place in a play, if nothing fails and no handler runs.
type remaining struct {
	steps []playbook.Step
	then  *remaining
}

// walk takes one host through its next steps before their turn, on copies of its variables, supposing that nothing
// changes. It need not be exact, since it only guesses calls. It needs no turn.
//
// Its methods return [ahead.ErrEnough] where it is to end.
type walk struct {
	ctx   context.Context
	batch *batch
	host  *host
	scan  *ahead.Scan
	jobs  *job.Runner
	scope *vars.Play
	known *vars.Host
	// done has, by identity, whether the host has been through a role.
	done map[string]bool
}

func (w *walk) steps(steps []playbook.Step) error {
	for _, step := range steps {
		var err error
		switch step := step.(type) {
		case *playbook.Task:
			if !w.isThrough(step.Role) {
				err = w.task(step)
			}
		case *playbook.Block:
			if err = w.steps(step.Steps); err == nil {
				err = w.steps(step.Always)
			}
			if step.Role != nil {
				w.done[step.Role.Identity] = true
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) isThrough(role *playbook.Role) bool {
	if role == nil || role.Repeatable {
		return false
	}
	done, known := w.done[role.Identity]
	if !known {
		w.batch.turn.Lock()
		defer w.batch.turn.Unlock()
		done = w.host.roles[role.Identity] == roleDone
		w.done[role.Identity] = done
	}
	return done
}

func (w *walk) task(t *playbook.Task) error {
	if !w.scan.Step() {
		return ahead.ErrEnough
	}
	frame := w.scope.At(&t.Context, t.SearchPath)
	tags, err := tagsOf(t.Keywords[playbook.Tags], frame, w.jobs.Templates)
	if err != nil {
		return ahead.ErrEnough
	} else if !t.Handler && !w.batch.engine.lets(tags) {
		return nil
	}
	if t.IsMeta() {
		return w.meta(t, frame)
	}
	var act *action.Action
	if !t.Includes() {
		act = w.jobs.Router.Native.Find(t.Action)
	}
	var result *job.Result
	if t.Keywords[playbook.RunOnce] != nil || t.Keywords[playbook.Throttle] != nil {
		err = value.Unknown("it is not for every host at once")
	} else {
		assigned := &job.Assignment{Task: t, Frame: frame, Start: &event.TaskStart{}, Action: act, Dir: w.batch.play.Dir, Search: slices.Clip(t.SearchPath())}
		result, err = w.jobs.Guess(w.ctx, assigned, w.host.name, w.known, w.scan)
	}
	if unknown, ok := errors.AsType[value.Unknown](err); ok {
		return w.suppose(t, act, unknown)
	} else if err != nil || result.Failed() && !result.Policy.IgnoreErrors {
		return ahead.ErrEnough
	}
	return w.apply(t, result)
}

// suppose goes on past a task whose result is not known, unless the next may well depend on it in ways that would not show.
func (w *walk) suppose(t *playbook.Task, act *action.Action, why value.Unknown) error {
	unknown := &value.Dict{}
	switch {
	case act == nil && !t.Includes(), act != nil && (act.SetsFacts || act.GathersFacts || act.Guards || act.Name == "include_vars"):
		return ahead.ErrEnough
	case act != nil && act.SetsVars:
		for _, name := range t.Args.Names() {
			unknown.Set(name, &value.Failure{Err: why})
		}
	}
	for _, projection := range t.Register {
		unknown.Set(projection.Name, &value.Failure{Err: why})
	}
	w.known.Set(unknown)
	return nil
}

func (w *walk) apply(t *playbook.Task, result *job.Result) error {
	for _, part := range result.Parts() {
		if part.State() == taskresult.Skipped || part.Failed() || part.DelegateFacts {
			continue
		}
		if part.Facts.Len() > 0 {
			w.known.SupposeFacts(part.Facts)
		}
		w.known.Set(part.Effects.SetVars)
		if part.Effects.IncludeVars != nil {
			w.known.Include(part.Effects.IncludeVars)
		}
		if part.Include != nil {
			unit := w.batch.unseenUnit(t, part.Include.Inclusion)
			if unit == nil {
				return ahead.ErrEnough
			}
			if len(unit.Roles) > 0 {
				w.scope.AddRoles(unit.Roles)
			}
			if err := w.steps(unit.Steps); err != nil {
				return err
			}
		}
	}
	w.known.Set(result.Registered)
	return nil
}

// meta goes on past what does nothing where nothing has changed, and past what is sure to be skipped.
func (w *walk) meta(t *playbook.Task, frame *vars.Frame) error {
	m, err := metaActionOf(t)
	if err == nil && (m.name == "noop" || m.name == "flush_handlers") {
		return nil
	}
	if stack, err := frame.For(w.known); err == nil && !m.unconditional {
		if holds, _, err := keyword.Holds(w.jobs.Templates.With(stack), "when", t.Keywords[playbook.When]); err == nil && !holds {
			return nil
		}
	}
	return ahead.ErrEnough
}

// unseenUnit reads what an include will ask for, once for all hosts, and without a trace in the run. It returns nil if
// that fails.
func (b *batch) unseenUnit(t *playbook.Task, asked playbook.Inclusion) *playbook.Unit {
	jobs, loader := b.engine.unseenJobs, *b.engine.loader
	loader.Files, loader.Entered, loader.Warn = jobs.Files, nil, nil
	loader.Evaluate = func(_ *playbook.Context, v any) (any, error) {
		if names, _ := template.Reads(v, false); len(names) > 0 {
			return nil, value.Unknown("it imports by a variable")
		}
		return jobs.Templates.With(nil).Value(v)
	}
	read, _ := b.unseenUnits.LoadOrStore(keyOf(t, asked), sync.OnceValue(func() *playbook.Unit {
		if unit, err := loader.Include(t, asked); err == nil {
			return unit
		}
		return nil
	}))
	return read.(func() *playbook.Unit)()
}
