// Package playbook reads YAML into plays, roles, blocks and tasks, each with its place in its file. It resolves what
// is static (imports, role dependencies, the inheritance of keywords) and leaves every template as it was written. It
// knows no host.
package playbook

import (
	"path/filepath"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
)

// Playbook is one file named on the command line, with the plays of the files that it imports.
type Playbook struct {
	Path  string // as the user gave it
	Plays []*Play
}

// Play maps hosts to steps.
type Play struct {
	// Context is what the play's steps inherit. It holds the play's own keywords too.
	Context
	Pos diag.Pos
	// Dir is the folder of the file that holds the play.
	Dir       string
	PlayVars  *value.Dict
	VarsFiles []any // each a file name, or a list of which the first that exists is read
	Prompts   []Prompt
	// Prelude holds the implicit tasks that come after the facts and before all others.
	Prelude []Step
	// Sections are pre_tasks, roles with tasks, and post_tasks. Handlers run after each.
	Sections [3][]Step
	Handlers []*Task
	// Roles are those that are known before the run: from roles, and from import_role.
	Roles []*Role
}

// Prompt is an entry of vars_prompt.
type Prompt struct {
	Name    string
	Options *value.Dict
}

// Step is a *[Task] or a *[Block].
type Step interface{ step() }

// Block is a group of steps with its error handling. A static import and a role are blocks too.
type Block struct {
	Steps, Rescue, Always []Step
	// Role is set on the block that holds a role's own tasks.
	Role *Role
}

// Task is one action with its arguments and keywords.
type Task struct {
	Context
	Pos diag.Pos
	// Action is the name as written. Where that is a template, ActionTemplate holds it.
	Action         string
	ActionTemplate *value.Template
	// Args are unevaluated. Text that is not key=value stands under [FreeForm].
	Args *value.Dict
	// ArgSources are templates that each give a dict of further arguments, which Args override.
	ArgSources []*value.Template
	// LoopLookup is the NAME of with_NAME, whose terms stand under the keyword [Loop].
	LoopLookup  string
	LoopControl LoopControl
	Register    []Projection
	// Group is the first of the handlers that were written in one run with this one. Where handlers share a name, the
	// first in the last such group is the one that is notified.
	Group *Task
	// Implicit is true of a task that the user did not write.
	Implicit bool
	// outer is what an include hands down: its surroundings without its own keywords.
	outer   *Context
	ownVars *value.Dict
}

func (*Block) step() {}
func (*Task) step()  {}

// FreeForm is the argument that holds an action's free-form text.
const FreeForm = "_raw_params"

// LoopControl is the keyword loop_control, unevaluated. A field that was not given is nil.
type LoopControl struct {
	LoopVar, IndexVar, Label, Pause, Extended, ExtendedAllItems, BreakWhen *Setting
}

// Projection is one variable that register sets. An empty Expr stands for the task's whole result.
type Projection struct {
	Name, Expr string
	Pos        diag.Pos
}

// Context is everything that a step takes from the play, roles, blocks and includes around it.
type Context struct {
	Keywords
	Play *Play
	Role *Role // nil outside roles
	// Vars are those of the enclosing blocks and imports and then the step's own, the weakest first.
	Vars []*value.Dict
	// Params are the variables handed down by includes, the weakest first.
	Params  []*value.Dict
	Handler bool
	// playbooks are those whose imports lead here, and hops the imports and includes of tasks, the outermost first.
	playbooks []string
	hops      []hop
	// depth counts the files that lead here.
	depth int
}

// Builtin returns the action's short name if it is Ansible's own, and otherwise the name as written.
func (t *Task) Builtin() string { return collection.Short(t.Action) }

// Includes reports whether the task is include_tasks or include_role.
func (t *Task) Includes() bool {
	name := t.Builtin()
	return name == includeTasks || name == includeRole
}

// IsMeta reports whether the task is meta.
func (t *Task) IsMeta() bool { return t.Builtin() == "meta" }

// OwnVars returns the variables written on the task itself, or nil.
func (t *Task) OwnVars() *value.Dict { return t.ownVars }

// Written returns the task's keywords by name, unevaluated, with its variables and what it registers.
func (t *Task) Written() *value.Dict {
	written := t.Keywords.Written()
	written.Set("vars", t.ownVars.Clone())
	if len(t.Register) == 1 {
		written.Set("register", t.Register[0].Name)
	}
	if t.LoopLookup != "" {
		written.Set("loop_with", t.LoopLookup)
	}
	return written
}

// Name returns the task's own name, unevaluated, or "".
func (t *Task) Name() string { return t.Keywords[Name].Text() }

// Title returns how the task is announced when its name is as given.
func (t *Task) Title(name string) string {
	switch {
	case name == "" && t.Builtin() == includeRole:
		return t.Action + " : " + value.Str(first(t.Args, "name", "role"))
	case t.Builtin() == includeRole:
		return name
	case name == "":
		name = t.Action
	}
	if t.Role != nil {
		return t.Role.FullName() + " : " + name
	}
	return name
}

// WrittenItems returns the items of a loop that is written out as a list, unevaluated, and otherwise nil.
func (t *Task) WrittenItems() []any {
	if t.Keywords[Loop] == nil || !isList(t.Keywords[Loop].Value) {
		return nil
	}
	items := value.Items(t.Keywords[Loop].Value)
	flattens := func(item any) bool { _, isTemplate := item.(*value.Template); return isTemplate || isList(item) }
	if t.LoopLookup == "" || collection.Short(t.LoopLookup) == "items" && !slices.ContainsFunc(items, flattens) {
		return items
	}
	return nil
}

// Topics returns the ways to notify a handler by a name of its own, or one that it listens to: alone, and after its role.
func (t *Task) Topics(name string) []string {
	switch {
	case name == "":
		return nil
	case t.Role == nil:
		return []string{name}
	}
	return slices.Compact([]string{name, t.Role.Name + " : " + name, t.Role.FullName() + " : " + name})
}

// ListensTo returns what a handler has under the keyword listen.
func (t *Task) ListensTo() []string {
	if setting := t.Keywords[Listen]; setting != nil {
		return value.Strings(setting.Value)
	}
	return nil
}

// SearchPath lists the folders in which the task's relative files are looked for.
func (t *Task) SearchPath() []string {
	var dirs []string
	for role := t.Role; role != nil; role = role.Outer() {
		if !slices.Contains(dirs, role.Path) {
			dirs = append(dirs, role.Path)
		}
	}
	for _, dir := range []string{filepath.Dir(t.Pos.File), t.Play.Dir} {
		if filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// SearchPath lists the folders in which the relative files of the play itself are looked for.
func (p *Play) SearchPath() []string { return []string{p.Dir} }

// Collections lists the collections in which short names are looked for first.
func (c *Context) Collections() []string {
	if c.Keywords[Collections] == nil {
		return nil
	}
	return value.Strings(c.Keywords[Collections].Value)
}

// Walk calls visit for each task under steps, in the order in which they are written.
func Walk(steps []Step, visit func(*Task)) {
	for _, step := range steps {
		switch step := step.(type) {
		case *Task:
			visit(step)
		case *Block:
			Walk(step.Steps, visit)
			Walk(step.Rescue, visit)
			Walk(step.Always, visit)
		}
	}
}

// first returns the value of the first of the names that d has.
func first(d *value.Dict, names ...string) any {
	for _, name := range names {
		if v, ok := d.Get(name); ok {
			return v
		}
	}
	return nil
}

// pushed returns stack with one more item, and never writes to the memory of the stack that it was given.
func pushed[T any](stack []T, item T) []T { return append(slices.Clip(stack), item) }
