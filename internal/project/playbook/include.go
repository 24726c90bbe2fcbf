package playbook

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// MaxDepth is how deeply task files, roles and playbooks may bring one another in.
const MaxDepth = 500

// Inclusion is what an include came to for one host and one loop item.
type Inclusion struct {
	// Args are the include's options, evaluated but for apply.
	Args *value.Dict
	// Applied stands in the place of apply, if that has been evaluated.
	Applied *value.Dict
	// LoopVars are the variables of the loop item, if the include has a loop.
	LoopVars *value.Dict
}

// Target returns what is included: the path of a task file, or the name of a role.
func (t *Task) Target(args *value.Dict) string {
	if name := t.Builtin(); name == includeRole || name == importRole {
		return value.Str(first(args, "name", "role"))
	}
	return t.findTasks(fileName(args))
}

func fileName(args *value.Dict) string {
	return strings.TrimSpace(value.Str(first(args, "file", FreeForm)))
}

// through returns outer as it is inside the task file that t names.
func (t *Task) through(outer Context, args *value.Dict) Context {
	outer.hops = pushed(outer.hops, hop{dir: filepath.Dir(fileName(args)), dynamic: t.Includes()})
	return outer
}

// Include reads what an include_tasks or include_role task brings in.
func (l *Loader) Include(t *Task, in Inclusion) (*Unit, error) {
	r := &reader{Loader: l}
	outer := *t.outer
	outer.Vars, outer.Params = t.Vars, pushed(t.Params, in.LoopVars)
	if t.Builtin() == includeRole {
		if t.Role != nil { // as in Ansible, the parameters of the including role beat the include's own variables
			outer.Params = pushed(outer.Params, t.Role.Params)
		}
		outer.Keywords[DelegateTo], outer.Keywords[DelegateFacts] = t.Keywords[DelegateTo], t.Keywords[DelegateFacts]
		outer.Keywords[Collections] = t.Keywords[Collections]
	}
	if t.Keywords[Loop] != nil && t.Builtin() == "include_tasks" {
		in.Applied = nil // as in Ansible, that has only divided the hosts, and each task evaluates it anew
	}
	outer, err := r.blockContext(cmp.Or(in.Applied, t.Args.Dict("apply")), outer)
	if err != nil {
		return nil, err
	}
	var block *Block
	if t.Builtin() == includeRole {
		block, err = r.roleTask(t, in, outer)
	} else if err = r.Files.CheckPath(fileName(in.Args)); err == nil {
		block, err = r.taskFile(t.Target(in.Args), t.Pos, t.through(outer, in.Args))
	}
	r.Steps = []Step{block}
	return &r.Unit, err
}

func (r *reader) importTasks(t *Task) (*Block, error) {
	args, err := r.staticArgs(t)
	if err != nil {
		return nil, err
	}
	if err := r.Files.CheckPath(fileName(args)); err != nil {
		return nil, diag.Locate(err, diag.Playbook, t.Pos)
	}
	path := t.Target(args)
	if r.importing[path] {
		return nil, errorf(t.Pos, "%s imports itself.", path).WithHint("Use include_tasks with a condition to repeat a file.")
	}
	if r.importing == nil {
		r.importing = map[string]bool{}
	}
	r.importing[path] = true
	defer delete(r.importing, path)
	return r.taskFile(path, t.Pos, t.through(t.Context, args))
}

func (r *reader) importRole(t *Task) (*Block, error) {
	args, err := r.staticArgs(t)
	if err != nil {
		return nil, err
	}
	outer := t.Context
	if t.Role != nil && len(outer.Params) > 0 { // as for include_role, the importing role's parameters beat those of its includes
		outer.Params = pushed(outer.Params, t.Role.Params)
	}
	return r.roleTask(t, Inclusion{Args: args}, outer)
}

// staticArgs evaluates the options of an import, before there is any host.
func (r *reader) staticArgs(t *Task) (*value.Dict, error) {
	args, err := r.Evaluate(&t.Context, t.Args)
	if err != nil {
		return nil, diag.Errorf(diag.Playbook, t.Pos, "Error when evaluating variable in import path: %w", err).
			WithHint("An import is read before the run, so it cannot use facts or inventory variables. An include can.")
	}
	return args.(*value.Dict), nil
}

// taskFile reads a file of steps, which the task at pos asked for.
func (r *reader) taskFile(path string, pos diag.Pos, outer Context) (*Block, error) {
	outer, data, err := r.enter(path, pos, outer)
	if err != nil {
		return nil, err
	}
	if data != nil && !isList(data) {
		return nil, errorf(diag.Pos{File: path, Line: 1}, "included task files must contain a list of tasks")
	}
	steps, err := r.steps(data, diag.Pos{File: path}, "tasks", outer)
	return &Block{Steps: steps}, err
}

// enter reads a file and returns the context of what stands in it.
func (l *Loader) enter(path string, pos diag.Pos, outer Context) (Context, any, error) {
	if outer.depth >= MaxDepth {
		return outer, nil, errorf(pos, "Includes and imports nest more than %d deep at %s.", MaxDepth, path).
			WithHint("A file or role that includes itself needs a condition that ends it.")
	}
	if !isFile(path) {
		return outer, nil, MissingError{File: path}.at(pos, "Could not find or access '%s' on the Ansible Controller.", path).
			WithHint(diag.DidYouMean(filepath.Base(path), entries(filepath.Dir(path))))
	}
	outer.depth++
	data, err := l.Files.Data(path)
	return outer, data, err
}

// MissingError says that a role or a file does not exist. For an include that is a failure of the task, which a
// rescue can handle, while a file that is wrong ends the run.
type MissingError struct {
	error
	// Role is the name of the role, or File the path of the task file or the playbook, if that is what is missing.
	Role, File string
}

func (m MissingError) at(pos diag.Pos, format string, args ...any) *diag.Error {
	m.error = fmt.Errorf(format, args...)
	return &diag.Error{Stage: diag.Playbook, Pos: pos, Err: m}
}
