package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/vars"
)

// Reviewed is one task as it looks before the run.
type Reviewed struct {
	*playbook.Task
	// Tags are those of every level, and Selected is whether they let the task run.
	Tags     []string
	Selected bool
	// Frame has the variables that do not depend on a host.
	Frame *vars.Frame
	// Reached is true where no include's condition, notification, failure or early end stands in front of the task.
	// Certain is true if it also has no condition, and no loop that may be empty.
	Reached, Certain bool
	// Conditional is true if the task has a condition, or an include on the way to it has.
	Conditional bool
	// Rescuable is true where a failure would be ignored or rescued.
	Rescuable bool
	// Recovery is true of a task in a rescue or an always section.
	Recovery bool
	// Included is true of a task that an include will bring in.
	Included bool
	// Opaque is true of an include whose target only the run can tell.
	Opaque bool
	// Roles are those that an include brings in.
	Roles []*playbook.Role
	// Action is nil for meta, for an include, and where the name is a template or routes to nothing.
	Action *action.Action
	// Problems are what would go wrong if the task were reached.
	Problems []error
}

// reviewer walks a play without running it.
type reviewer struct {
	engine *Engine
	scope  *vars.Play
	visit  func(*Reviewed)
	// seen holds the included files and roles that have been looked into.
	seen map[string]bool
	// mayEnd is true once a task has been passed that can end the play, or a role, early.
	mayEnd bool
}

// Review calls visit for each task and handler of a play, in order. It also looks into each include whose target is
// fixed. It contacts no host.
func (e *Engine) Review(play *playbook.Play, visit func(*Reviewed)) error {
	scope, err := e.Vars.Play(play, nil)
	if err != nil {
		return err
	}
	r := &reviewer{engine: e, scope: scope, visit: visit, seen: map[string]bool{}}
	for _, handler := range play.Handlers { // any of them may run between two tasks
		if handler.IsMeta() {
			m, _ := metaActionOf(handler)
			r.mayEnd = r.mayEnd || m.ends
		}
	}
	outer := Reviewed{Certain: e.StartAt == "" && !e.Step, Selected: true}
	if err := r.steps(slices.Concat(play.Prelude, play.Sections[0], play.Sections[1], play.Sections[2]), outer); err != nil {
		return err
	}
	return r.handlers(play.Handlers, outer)
}

func (r *reviewer) handlers(handlers []*playbook.Task, outer Reviewed) error {
	outer.Certain = false
	for _, handler := range handlers {
		if err := r.task(handler, outer); err != nil {
			return err
		}
	}
	return nil
}

func (r *reviewer) steps(steps []playbook.Step, outer Reviewed) error {
	for _, step := range steps {
		var err error
		switch step := step.(type) {
		case *playbook.Task:
			err = r.task(step, outer)
		case *playbook.Block:
			guarded, always := outer, outer
			guarded.Rescuable, always.Recovery = outer.Rescuable || len(step.Rescue) > 0, true
			rescue := always
			rescue.Certain = false
			err = errors.Join(r.steps(step.Steps, guarded), r.steps(step.Rescue, rescue), r.steps(step.Always, always))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reviewer) task(t *playbook.Task, outer Reviewed) error {
	seen := outer
	seen.Task, seen.Action, seen.Roles = t, nil, nil
	seen.Frame = r.scope.At(&t.Context, t.SearchPath)
	var err error
	if seen.Tags, err = r.engine.tags(t.Keywords[playbook.Tags], seen.Frame); err != nil && !outer.Included {
		return err
	}
	seen.Selected = outer.Selected && (t.Handler || r.engine.selects(seen.Tags))
	seen.Reached = outer.Certain && !r.mayEnd && seen.Selected && err == nil
	seen.Certain = seen.Reached && t.Keywords[playbook.When] == nil && (t.Keywords[playbook.Loop] == nil || len(t.WrittenItems()) > 0)
	seen.Conditional = outer.Conditional || t.Keywords[playbook.When] != nil
	seen.Rescuable = outer.Rescuable || t.Keywords[playbook.IgnoreErrors].MayHold() || t.Keywords[playbook.IgnoreUnreachable].MayHold()
	seen.Opaque = t.Includes() && (t.ArgSources != nil || value.HasMarkup(value.Repr(includeOptions(t))))
	seen.Problems = r.checkAction(&seen)
	seen.Problems = append(seen.Problems, r.checkKeywords(t, seen.Action != nil && !seen.Action.Local)...)
	if seen.Certain && seen.Action != nil && seen.Action.Name == "fail" && !t.Keywords[playbook.IgnoreErrors].MayHold() {
		r.mayEnd = true
	}
	unit, err := r.peek(&seen)
	if err != nil {
		seen.Problems = append(seen.Problems, UnreadInclude{err})
	} else if unit != nil {
		seen.Roles = unit.Roles
	}
	if r.visit(&seen); unit == nil {
		return nil
	}
	seen.Included, seen.Rescuable = true, outer.Rescuable
	return errors.Join(r.steps(unit.Steps, seen), r.handlers(unit.Handlers, seen))
}

func includeOptions(t *playbook.Task) *value.Dict {
	args := t.Args.Clone()
	args.Delete("apply")
	return args
}

// UnreadInclude is why an include could not be read before the run. An earlier task may yet write its file.
type UnreadInclude struct{ error }

func (u UnreadInclude) Unwrap() error { return u.error }

// peek reads what an include would bring in, if that is fixed and has not been seen yet.
func (r *reviewer) peek(seen *Reviewed) (*playbook.Unit, error) {
	t := seen.Task
	if !t.Includes() || seen.Opaque {
		return nil, nil
	}
	args := includeOptions(t)
	key := fmt.Sprint(t.Target(args), value.Repr(args), seen.Selected) // tags may let in only the second of two
	if r.seen[key] {
		return nil, nil
	}
	r.seen[key] = true
	loader := *r.engine.loader
	if r.engine.Foreign != nil {
		loader.Entered = r.engine.Foreign.PeekDir
	}
	unit, err := loader.Include(t, playbook.Inclusion{Args: args})
	if err != nil {
		return nil, err
	}
	return unit, nil
}

// checkAction finds the task's action.
func (r *reviewer) checkAction(seen *Reviewed) []error {
	t := seen.Task
	if t.IsMeta() {
		m, err := metaActionOf(t)
		if err != nil {
			return []error{err}
		}
		r.mayEnd = r.mayEnd || m.ends
	}
	if structural(t) || t.ActionTemplate != nil {
		return nil
	}
	var err error
	if seen.Action, err = r.engine.router.Resolve(t, t.Action); err != nil {
		return []error{err}
	}
	return nil
}

// checkKeywords finds the fixed values of keywords that ask for something which muster lacks.
func (r *reviewer) checkKeywords(t *playbook.Task, connects bool) []error {
	checks := map[playbook.Keyword]func(string) error{
		playbook.Debugger: func(when string) error {
			if slices.Contains(debuggerModes, when) {
				return nil
			}
			return errors.New("'" + when + "' is not a valid value for debugger. Must be one of " + strings.Join(debuggerModes, ", "))
		},
	}
	if connects {
		for keyword, kind := range map[playbook.Keyword]string{playbook.Connection: "connection", playbook.BecomeMethod: "become"} {
			checks[keyword] = func(name string) error {
				_, err := r.engine.Resolver().Check(kind, name)
				return err
			}
		}
	}
	var problems []error
	for _, keyword := range slices.Sorted(maps.Keys(checks)) {
		if setting := t.Keywords[keyword]; setting != nil && !value.HasMarkup(setting.Text()) {
			if err := checks[keyword](setting.Text()); err != nil {
				problems = append(problems, &diag.Error{Stage: diag.Playbook, Pos: setting.Pos, Err: errors.New(err.Error())})
			}
		}
	}
	return problems
}

// CheckStrategy refuses a play whose strategy muster lacks, unless that is a template.
func (e *Engine) CheckStrategy(play *playbook.Play) (err error) {
	if setting := play.Keywords[playbook.Strategy]; setting == nil {
		_, err = strategyNamed(e.settings.strategy, diag.Pos{})
	} else if !value.HasMarkup(setting.Text()) {
		_, err = strategyNamed(setting.Text(), setting.Pos)
	}
	return err
}

// Warn has the run's outputs show a warning.
func (e *Engine) Warn(w diag.Warning) { e.warn(w) }
