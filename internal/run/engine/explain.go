package engine

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/vars"
)

// Explanation is where a variable of one host gets its value in a play, as far as that is known before the run.
type Explanation struct {
	// Standings starts with that of the play itself, and has one more for each way in which some tasks differ.
	Standings []*Standing
	// Later are the definitions that only the run can make. Their values may be nil.
	Later []vars.Definition
	// Names are the other variables that there are, if nothing defines this one.
	Names []string
}

// Standing is the definitions of a variable that some tasks see.
type Standing struct {
	Tasks []*playbook.Task
	// Definitions has the winner first.
	Definitions []vars.Definition
	// Value is what the keys lead to, evaluated for the first of the tasks, unless Err says why it cannot be yet.
	Value any
	Err   error
	// Secret is true if a secret went into the value.
	Secret bool
}

// Explain traces a variable through a play and the includes whose targets are fixed. Keys, which are strings and
// numbers, lead to the part of it that is evaluated. It contacts no host.
func (e *Engine) Explain(play *playbook.Play, host, name string, keys []any) (*Explanation, error) {
	e.Vars.KeepOverridden()
	scope, err := e.Vars.Play(play, nil)
	if err != nil {
		return nil, err
	}
	x := &explainer{engine: e, host: e.Vars.Host(host), name: name, keys: keys, names: map[string]bool{}}
	for _, prompt := range play.Prompts {
		if x.is(prompt.Name) {
			x.later(vars.Definition{Level: vars.PromptVars, Pos: prompt.Options.Pos})
		}
	}
	x.visit(scope.At(&play.Context, play.SearchPath), nil)
	if err := e.Review(play, func(t *Reviewed) {
		if !t.Implicit {
			x.visit(scope.At(&t.Context, t.SearchPath), t.Task)
			x.noteSetters(t.Task)
		}
	}); err != nil {
		return nil, err
	}
	x.found.Names = slices.Collect(maps.Keys(x.names))
	return &x.found, x.err
}

type explainer struct {
	engine *Engine
	found  Explanation
	host   *vars.Host
	name   string
	keys   []any
	names  map[string]bool
	// listed holds the roles, and nil for the play, whose variables are among the names.
	listed []*playbook.Role
	err    error
}

// is reports whether a name is that of the variable, and notes any other.
func (x *explainer) is(name string) bool {
	x.names[name] = true
	return name == x.name
}

// evaluate leaves the other parts of the variable alone, since they may be undefined.
func (x *explainer) evaluate(templar *template.Templar) (v any, err error) {
	if len(x.keys) == 0 {
		v, _, err = templar.Var(x.name)
		return v, err
	}
	expr := x.name
	for _, key := range x.keys {
		expr += "[" + value.Repr(key) + "]"
	}
	v, _, err = templar.Expr(expr, diag.Pos{})
	return v, err
}

// visit files a task, or with nil the play itself, under the definitions that it sees.
func (x *explainer) visit(frame *vars.Frame, t *playbook.Task) {
	var own *value.Dict
	var role *playbook.Role
	if t != nil {
		own, role = t.OwnVars(), t.Role
	}
	stack, definitions, err := frame.Trace(x.host, x.name, own)
	if err != nil {
		x.err = err
		return
	}
	if len(definitions) == 0 && (own != nil || !slices.Contains(x.listed, role)) {
		x.listed = append(x.listed, role)
		for _, name := range stack.Names() {
			x.names[name] = true
		}
	}
	i := slices.IndexFunc(x.found.Standings, func(s *Standing) bool { return slices.EqualFunc(s.Definitions, definitions, vars.Definition.Same) })
	if i < 0 {
		s := &Standing{Definitions: definitions}
		templar := x.engine.templates.With(stack)
		if len(definitions) > 0 {
			s.Value, s.Err = x.evaluate(templar)
		}
		s.Secret = templar.HasReadSecret()
		i, x.found.Standings = len(x.found.Standings), append(x.found.Standings, s)
	}
	if t != nil {
		x.found.Standings[i].Tasks = append(x.found.Standings[i].Tasks, t)
	}
}

func (x *explainer) noteSetters(t *playbook.Task) {
	for _, projection := range t.Register {
		if x.is(projection.Name) {
			x.later(vars.Definition{Level: vars.SetVars, Pos: projection.Pos.Or(t.Pos)})
		}
	}
	switch t.Builtin() {
	case "set_fact":
		x.noteEntry(t.Args, vars.SetVars, t.Pos)
	case "include_vars":
		if t.Args.At("name") == x.name {
			x.later(vars.Definition{Level: vars.IncludedVars, Pos: t.Pos})
		} else if !t.Args.Has("name") {
			for _, path := range x.includable(t) {
				data, _ := x.engine.Files.Data(path) // a file that cannot be read is the run's to complain of
				defined, _ := data.(*value.Dict)
				x.noteEntry(defined, vars.IncludedVars, diag.Pos{File: path})
			}
		}
	}
}

// includable returns the file that an include_vars names or, where only the run can tell, those in its vars folder.
func (x *explainer) includable(t *playbook.Task) []string {
	for _, key := range []string{"file", playbook.FreeForm} {
		if name, fixed := t.Args.At(key).(string); fixed {
			path, _ := x.engine.Files.Find(t.SearchPath(), "vars", name)
			return []string{path}
		}
	}
	paths, _ := filepath.Glob(filepath.Join(t.SearchPath()[0], "vars", "*")) // the pattern is well formed
	return slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "main.yml" })
}

func (x *explainer) noteEntry(d *value.Dict, level vars.Level, otherwise diag.Pos) {
	for name, v := range d.All() {
		if x.is(name) {
			x.later(vars.Definition{Value: v, Level: level, Pos: d.Where(name).Key.Or(otherwise)})
		}
	}
}

func (x *explainer) later(d vars.Definition) {
	if !slices.ContainsFunc(x.found.Later, d.Same) {
		x.found.Later = append(x.found.Later, d)
	}
}
