package playbook

import (
	"cmp"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Unit is what reading a play's section, an included file or an included role gives.
type Unit struct {
	Steps []Step
	// Handlers and Roles are those of the roles that it brought in.
	Handlers []*Task
	Roles    []*Role
}

// reader gathers the roles that tasks bring in while steps are read, and their handlers.
type reader struct {
	*Loader
	Unit
	// importing holds the files whose static import is under way.
	importing map[string]bool
}

// steps reads a list of tasks and blocks. What names the list in errors.
func (r *reader) steps(v any, pos diag.Pos, what string, outer Context) ([]Step, error) {
	list, ok := v.(*value.List)
	if v == nil {
		return nil, nil
	} else if !ok {
		return nil, errorf(pos, "A malformed block was encountered while loading %s: %s should be a list or None but is a %s",
			what, brief(v), value.TypeName(v))
	}
	steps := make([]Step, 0, len(list.Items))
	for i, item := range list.Items {
		d, ok := item.(*value.Dict)
		if item == nil {
			continue
		} else if !ok {
			return nil, errorf(list.Pos(i).Or(pos), "A malformed block was encountered while loading %s: %s should be a dict but is a %s",
				what, brief(item), value.TypeName(item))
		}
		step, err := r.step(d, outer)
		if r.skips(outer.Play, err, d.Pos) {
			continue
		} else if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// brief prints a scalar, and only names a container, which may hold secrets.
func brief(v any) string {
	if _, isDict := v.(*value.Dict); isDict || isList(v) {
		return "this"
	}
	return value.Str(v)
}

func isBlock(d *value.Dict) bool { return slices.ContainsFunc(blockStructure, d.Has) }

func (r *reader) step(d *value.Dict, outer Context) (Step, error) {
	if isBlock(d) {
		return r.block(d, outer)
	}
	t, err := r.task(d, outer)
	if err != nil {
		return nil, err
	}
	WarnReserved(d.Dict("vars"), r.Warn)
	r.warnReservedTags(d)
	switch t.Builtin() {
	case importTasks:
		return r.importTasks(t)
	case importRole:
		return r.importRole(t)
	case "meta":
		return t, checkMeta(t)
	case "import_playbook":
		return nil, errorf(t.Pos, "import_playbook is not a task: it stands beside the plays of a playbook.")
	}
	if t.Includes() {
		t.Params = pushed(t.Params, d.Dict("vars"))
		t.outer = &outer
	}
	return t, nil
}

func checkMeta(t *Task) error {
	switch what := t.Args.At(FreeForm); {
	case what == "flush_handlers" && t.Handler:
		return errorf(t.Pos, "flush_handlers cannot be used as a handler")
	case what == "end_role" && t.Handler:
		return errorf(t.Pos, "Cannot execute 'end_role' from a handler")
	case what == "end_role" && t.Role == nil:
		return errorf(t.Pos, "Cannot execute 'end_role' from outside of a role")
	}
	return nil
}

func (r *reader) block(d *value.Dict, outer Context) (*Block, error) {
	inner, err := r.blockContext(d, outer)
	if err != nil {
		return nil, err
	}
	b := &Block{}
	for i, section := range []*[]Step{&b.Steps, &b.Rescue, &b.Always} {
		name := blockStructure[i]
		if *section, err = r.steps(d.At(name), d.Where(name).Value, name, inner); err != nil {
			return nil, err
		}
		if i > 0 && len(*section) > 0 && len(b.Steps) == 0 {
			return nil, errorf(d.Where(name).Key, "'%s' keyword cannot be used without 'block'", name)
		}
		for _, item := range value.Items(d.At(name)) {
			if nested, _ := item.(*value.Dict); outer.Handler && isBlock(nested) {
				return nil, errorf(nested.Pos, "Using a block as a handler is not supported.")
			}
		}
	}
	return b, nil
}

// blockContext adds the keywords of a block, or those under an include's apply, to outer.
func (r *reader) blockContext(d *value.Dict, outer Context) (Context, error) {
	inner := outer.Inner()
	others, err := inner.read(d, onBlock)
	if err != nil {
		return inner, err
	}
	WarnReserved(d.Dict("vars"), r.Warn)
	r.warnReservedTags(d)
	return inner, refuseOthers(d, others, blockStructure, onBlock, "Block")
}

// handlers reads a list of handlers, in which blocks and imports only hand down their keywords.
func (r *reader) handlers(v any, pos diag.Pos, outer Context) ([]*Task, error) {
	outer.Handler = true
	steps, err := r.steps(v, pos, "handlers", outer)
	var handlers []*Task
	var group *Task
	for _, step := range steps {
		if _, isBlock := step.(*Block); isBlock {
			group = nil
		}
		Walk([]Step{step}, func(t *Task) {
			group = cmp.Or(group, t)
			t.Group, handlers = group, append(handlers, t)
		})
		if _, isBlock := step.(*Block); isBlock {
			group = nil
		}
	}
	return handlers, err
}

func (l *Loader) warnReservedTags(d *value.Dict) {
	for _, tag := range value.Items(d.At("tags")) {
		if tag == "all" || tag == "tagged" || tag == "untagged" {
			l.Warn.Warnf(d.Where("tags").Value, "Found reserved tagnames in tags: ['%s'], which select tasks and should not mark them.", tag)
			return
		}
	}
}
