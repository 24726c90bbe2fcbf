package playbook

import (
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/userfile"
)

// actionReader fills in a task's action and arguments.
type actionReader struct {
	*Task
	files *userfile.Loader
}

// written is a value of the task, with its origin.
type written struct {
	value  any
	origin *value.Origin
}

// readAction finds the one key that names the action, and gathers the arguments from all the forms that they can take.
func (t actionReader) readAction(d *value.Dict, keys []string, on level) error {
	switch len(keys) {
	case 0:
		return errorf(t.Pos, "no module/action detected in task.")
	case 1:
	default:
		err := errorf(t.Pos, "conflicting action statements: %s, %s", keys[0], keys[1]).
			WithHint("A task has one action. Check the indentation of its arguments.")
		for _, key := range keys {
			if hint := diag.DidYouMean(key, keywordNames(on, taskStructure)); hint != "" {
				err.Pos, err.Hint = d.Where(key).Key, hint
			}
		}
		return err
	}
	key := keys[0]
	given, pos := written{d.At(key), d.Origin(key)}, d.Where(key).Value
	t.Action, t.Args = key, &value.Dict{Pos: d.Where(key).Key}
	if key == "local_action" {
		t.Set(DelegateTo, "localhost", pos)
	}
	if err := t.readArgsKeyword(d.At("args"), d.Where("args").Value); err != nil {
		return err
	}
	if key == "action" || key == "local_action" {
		var err error
		if given, err = t.readLongAction(given, pos); err != nil {
			return err
		}
	}
	return t.addArgs(given, pos)
}

// readLongAction reads "action: NAME ARGS" or "action: {module: NAME ARGS, …}", and returns the arguments.
func (t actionReader) readLongAction(given written, pos diag.Pos) (written, error) {
	if d, ok := given.value.(*value.Dict); ok {
		rest := d.Clone()
		module, found := rest.Delete("module")
		if !found {
			return written{}, errorf(pos, "no module/action detected in task.").WithHint("Name it under the key 'module'.")
		}
		inner, _ := rest.Delete("args")
		inline, err := t.readLongAction(written{module, d.Origin("module")}, pos)
		for _, args := range []written{{value: rest}, inline} {
			if err == nil {
				err = t.addArgs(args, pos)
			}
		}
		return written{inner, d.Origin("args")}, err
	}
	text, isText := value.Text(given.value)
	text = strings.TrimSpace(text)
	end, balanced := wordEnd(text)
	if !isText || !balanced || end == 0 {
		return written{}, errorf(pos, "The action must be a module's name, followed by its arguments.")
	}
	t.Action = text[:end]
	name, _ := pieceOf(given.value, given.origin, pos, t.Action)
	t.ActionTemplate, _ = name.(*value.Template)
	rest, origin := pieceOf(given.value, given.origin, pos, strings.TrimLeft(text[end:], " \n"))
	return written{rest, origin}, nil
}

func (t actionReader) readArgsKeyword(v any, pos diag.Pos) error {
	switch v := v.(type) {
	case nil:
	case *value.Dict:
		t.Args.Update(v)
	case *value.Template:
		t.ArgSources = append(t.ArgSources, v)
	default:
		return errorf(pos, "The value of the task `args` keyword is invalid.").
			WithHint("A mapping or template which resolves to a mapping is required.")
	}
	return nil
}

func (t actionReader) addArgs(given written, pos diag.Pos) error {
	switch v := given.value.(type) {
	case nil:
	case *value.Dict:
		t.Args.Update(v)
	case string, *value.Template:
		args, err := KeyValues(v, given.origin, TakesCommand(t.Action), pos)
		if err != nil {
			return err
		}
		for _, e := range args.Entries() {
			if e.Origin.IsSecret() {
				t.files.Secrets.AddValue(e.Value)
			}
			e.Where = &value.Span{Key: pos, Value: pos}
			t.Args.Put(e)
		}
	default:
		return errorf(pos, "unexpected parameter type in action: %s", value.TypeName(v)).
			WithHint("Give the arguments as a mapping or as key=value text, and quote a command such as 'true'.")
	}
	return nil
}
