package playbook

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// The actions that shape a playbook and run nothing themselves.
const (
	importTasks  = "import_tasks"
	importRole   = "import_role"
	includeTasks = "include_tasks"
	includeRole  = "include_role"
)

// task reads one task that stands directly in outer.
func (l *Loader) task(d *value.Dict, outer Context) (*Task, error) {
	t := &Task{Context: outer.Inner(), Pos: d.Pos, ownVars: d.Dict("vars")}
	on, what := onTask, "Task"
	if t.Handler {
		on, what = onHandler, "Handler"
	}
	if l.Lenient {
		d = l.withoutInvalid(d, t.Handler)
	}
	others, err := t.read(d, on)
	if err != nil {
		return nil, err
	}
	var actions []string
	for _, name := range others {
		switch {
		case name == Listen.String():
			err = refuseOthers(d, []string{name}, nil, on, what)
		case strings.HasPrefix(name, "with_"):
			err = t.readWith(d, name)
		case name == "loop_control":
			err = t.readLoopControl(d.At(name), d.Where(name).Value)
		case name == "register":
			err = t.readRegister(d.At(name), d.Where(name).Value)
		case name != "args":
			actions = append(actions, name)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := (actionReader{t, l.Files}).readAction(d, actions, on); err != nil {
		return nil, err
	}
	return t, t.checkStructural(d)
}

func (t *Task) readWith(d *value.Dict, name string) error {
	where := d.Where(name)
	if t.Keywords[Loop] != nil {
		return errorf(where.Key, "duplicate loop in task: %s", strings.TrimPrefix(name, "with_"))
	}
	if d.At(name) == nil {
		return errorf(where.Key, "you must specify a value when using %s", name)
	}
	t.LoopLookup = strings.TrimPrefix(name, "with_")
	t.Set(Loop, d.At(name), where.Value)
	t.Keywords[Loop].Origin = d.Origin(name)
	return nil
}

func (t *Task) readLoopControl(v any, pos diag.Pos) error {
	d, ok := v.(*value.Dict)
	if !ok {
		return errorf(pos, "the `loop_control` value must be specified as a dictionary and cannot be a variable itself "+
			"(though it can contain variables)")
	}
	c := &t.LoopControl
	names := []string{"loop_var", "index_var", "label", "pause", "extended", "extended_allitems", "break_when"}
	fields := []**Setting{&c.LoopVar, &c.IndexVar, &c.Label, &c.Pause, &c.Extended, &c.ExtendedAllItems, &c.BreakWhen}
	for name, v := range d.All() {
		i := slices.Index(names, name)
		if i < 0 {
			return errorf(d.Where(name).Key, "'%s' is not a valid attribute for a LoopControl", name).
				WithHint(diag.DidYouMean(name, names))
		}
		if v != nil {
			*fields[i] = &Setting{Value: v, Pos: d.Where(name).Value, Origin: d.Origin(name)}
		}
	}
	return nil
}

func (t *Task) readRegister(v any, pos diag.Pos) error {
	d, isMapping := v.(*value.Dict)
	if !isMapping {
		if v == nil {
			return nil
		}
		t.Register = []Projection{{Name: value.Str(v), Pos: pos}}
		if template, ok := v.(*value.Template); ok {
			v = template.Text
		}
		return CheckVariableName(v, pos)
	}
	for _, e := range d.Entries() {
		where := d.Where(value.Str(e.Key))
		if err := CheckVariableName(e.Key, where.Key); err != nil {
			return err
		}
		expr := value.Str(e.Value)
		if _, isDict := e.Value.(*value.Dict); isDict || isList(e.Value) || e.Value == nil || expr == "" {
			return errorf(where.Value, "The value of '%s' under register must be an expression.", e.Key)
		}
		t.Register = append(t.Register, Projection{Name: value.Str(e.Key), Expr: expr, Pos: where.Value})
	}
	return nil
}

// suitsInclude reports whether include_tasks or include_role can have a keyword.
func suitsInclude(action string, keyword Keyword) bool {
	return keywordTable[keyword].on&onInclude != 0 || keyword == Listen || action == includeRole && (keyword == DelegateTo || keyword == DelegateFacts)
}

// withoutInvalid leaves out, with a warning, the keywords that are not for this kind of task.
func (l *Loader) withoutInvalid(d *value.Dict, handler bool) *value.Dict {
	include := ""
	for _, name := range d.Names() {
		if action := (&Task{Action: name}).Builtin(); action == includeTasks || action == includeRole {
			include = action
		}
	}
	valid := d.Clone()
	for _, name := range d.Names() {
		if keyword, ok := keywordsByName()[name]; ok && (keyword == Listen && !handler || include != "" && !suitsInclude(include, keyword)) {
			l.Warn.Warnf(d.Where(name).Key, "Ignoring invalid attribute: %s", name)
			valid.Delete(name)
		}
	}
	return valid
}

// checkStructural holds imports and includes to their own keywords and options.
func (t *Task) checkStructural(d *value.Dict) error {
	name := t.Builtin()
	if t.Includes() {
		what := map[string]string{includeTasks: "TaskInclude", includeRole: "IncludeRole"}[name]
		for _, key := range d.Names() {
			if keyword, ok := keywordsByName()[key]; ok && !suitsInclude(name, keyword) {
				return errorf(d.Where(key).Key, "'%s' is not a valid attribute for a %s", key, what).
					WithHint("To give a keyword to the included tasks, put it under the option 'apply'.")
			}
		}
	}
	switch name {
	case importTasks, includeTasks:
		if first(t.Args, "file", FreeForm) == nil && t.ArgSources == nil {
			return errorf(t.Pos, "No file specified for %s", t.Action)
		}
		return t.checkOptions("file", FreeForm)
	case importRole, includeRole:
		if t.Handler {
			return errorf(t.Pos, "Using '%s' as a handler is not supported.", t.Action)
		}
		if first(t.Args, "name", "role") == nil {
			return errorf(t.Pos, "'name' is a required field for %s.", t.Action)
		}
		for _, key := range []string{"tasks_from", "vars_from", "defaults_from", "handlers_from"} {
			if v, ok := t.Args.Get(key); ok && value.TypeName(v) != "str" {
				return errorf(t.Pos, "Expected a string for %s but got %s instead", key, value.TypeName(v))
			}
		}
		return t.checkOptions("name", "role", "tasks_from", "vars_from", "defaults_from", "handlers_from", "public",
			"allow_duplicates", "rolespec_validate", "rescuable")
	}
	return nil
}

func (t *Task) checkOptions(allowed ...string) error {
	if t.Includes() {
		allowed = append(allowed, "apply")
	} else if t.Keywords[Loop] != nil {
		return errorf(t.Pos, "You cannot use loops on '%s' statements. You should use '%s' instead.",
			t.Builtin(), strings.Replace(t.Builtin(), "import", "include", 1))
	}
	for name, v := range t.Args.All() {
		if !slices.Contains(allowed, name) {
			return errorf(t.Args.Where(name).Key, "Invalid options for %s: %s", t.Action, name).
				WithHint(diag.DidYouMean(name, allowed))
		}
		if _, isDict := v.(*value.Dict); name == "apply" && !isDict {
			return errorf(t.Args.Where(name).Value, "Expected a dict for apply but got %s instead", value.TypeName(v))
		}
	}
	return nil
}
