package playbook

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// roleArgumentCheck returns the task that validates a role's arguments, or nil where its entry point has no spec.
func (r *reader) roleArgumentCheck(use roleUse, meta *value.Dict, inner Context) (*Task, error) {
	if path := firstFile(filepath.Join(use.Path, "meta", "argument_specs")); path != "" {
		var err error
		if meta, err = r.dictFile(path); err != nil {
			return nil, err
		}
	}
	entry := "main"
	if v := use.options.At("tasks_from"); v != nil {
		entry = value.Str(v)
	}
	spec := meta.Dict("argument_specs").Dict(entry)
	if spec.Len() == 0 {
		return nil, nil
	}
	context := value.DictOf("type", "role", "name", use.Name, "argument_spec_name", entry, "path", use.Path)
	t := argumentCheck(inner, "'"+entry+"'", spec, context)
	t.Args.Set("provided_arguments", use.Params.Clone())
	t.Set(Tags, "always", spec.Pos)
	return t, nil
}

// playArgumentCheck returns the task that the play keyword validate_argspec asks for, or nil.
func (r *reader) playArgumentCheck(p *Play) (*Task, error) {
	setting := p.Keywords[ValidateArgspec]
	if setting == nil {
		return nil, nil
	}
	evaluate := func(keyword Keyword) (any, error) {
		written := p.Keywords[keyword]
		if written == nil {
			return nil, nil
		}
		v, err := r.Evaluate(&p.Context, written.Value)
		if err != nil {
			return nil, diag.Locate(fmt.Errorf("Error processing keyword '%s': %w", keyword, err), diag.Playbook, written.Pos)
		}
		return v, nil
	}
	wanted, err := evaluate(ValidateArgspec)
	if err != nil {
		return nil, err
	}
	name := value.Str(wanted)
	switch wanted {
	case false, nil, value.Omit:
		return nil, nil
	case true:
		title, err := evaluate(Name)
		if err != nil {
			return nil, err
		}
		if name = value.Str(title); title == nil || title == value.Omit || name == "" {
			return nil, errorf(setting.Pos, "A play name is required when validate_argspec is True.").
				WithHint("Name the play, or give the name of a spec.")
		}
	}
	base := strings.TrimSuffix(p.Pos.File, filepath.Ext(p.Pos.File)) + ".meta"
	path := firstFile(base)
	if path == "" {
		return nil, errorf(setting.Pos, "A playbook meta file is required. Considered: %s.yml, %[1]s.yaml, %[1]s.json", base)
	}
	meta, err := r.dictFile(path)
	if err != nil {
		return nil, err
	}
	spec := meta.Dict("argument_specs").Dict(name)
	if !spec.Has("options") {
		return nil, errorf(setting.Pos, "No argument spec named '%s' in %s.", name, path).
			WithHint(diag.DidYouMean(name, meta.Dict("argument_specs").Names()))
	}
	t := argumentCheck(p.Context, name, spec, value.DictOf("type", "play", "name", name, "argument_spec_name", name, "path", path))
	if p.Keywords[Tags] == nil {
		t.Set(Tags, "always", setting.Pos)
	}
	return t, nil
}

func argumentCheck(outer Context, entry string, spec, context *value.Dict) *Task {
	name := "Validating arguments against arg spec " + entry
	if summary := spec.At("short_description"); summary != nil {
		name += " - " + value.Str(summary)
	}
	t := &Task{
		Context: outer.Inner(), Pos: spec.Pos, Action: "ansible.builtin.validate_argument_spec",
		Args: value.DictOf("argument_spec", spec.Dict("options").Clone(), "validate_args_context", context),
	}
	t.Set(Name, name, spec.Pos)
	return t
}
