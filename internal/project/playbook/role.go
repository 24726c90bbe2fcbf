package playbook

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
)

// Role is one use of a role: in a play's roles, as another's dependency, or through an import or an include.
type Role struct {
	Name       string
	Collection string // empty outside collections
	Path       string
	// Defaults and FileVars come from the role's own files, the weakest first.
	Defaults, FileVars []*value.Dict
	// Params and Vars were given where the role is used: as plain keys, and under the keyword vars.
	Params, Vars *value.Dict
	Dependencies []*Role
	// Dependent is the role that has this one as a dependency, and Includer the one whose task brought it in.
	Dependent, Includer *Role
	// Identity is equal for the uses that count as one, and so run only once in a play unless Repeatable.
	Identity   string
	Repeatable bool
	// Public is whether the rest of the play sees the role's variables.
	Public bool

	handlers []*Task
}

// FullName returns the role's name with its collection.
func (r *Role) FullName() string {
	if r.Collection == "" {
		return r.Name
	}
	return r.Collection + "." + r.Name
}

// Outer returns the role that brought this one in, in either way, or nil. Its variables and files are this one's too.
func (r *Role) Outer() *Role { return cmp.Or(r.Dependent, r.Includer) }

// roleUse is a request for a role.
type roleUse struct {
	name string
	pos  diag.Pos
	// options are those of import_role or include_role; nil for other uses.
	options *value.Dict
	// loopVars are those of an include_role's item.
	loopVars *value.Dict
	// definition is the entry in roles or dependencies; nil for other uses.
	definition *value.Dict
	*Role
}

// roleList reads the entries of a play's roles, or of a role's dependencies.
func (r *reader) roleList(v any, pos diag.Pos, outer Context, dependent *Role) (steps []Step, roles []*Role, err error) {
	list, ok := v.(*value.List)
	if v == nil {
		return nil, nil, nil
	} else if !ok {
		return nil, nil, errorf(pos, "A malformed role declaration was encountered.").WithHint("Roles are given as a list.")
	}
	for i, item := range list.Items {
		use, inner, err := r.roleEntry(item, list.Pos(i).Or(pos), outer)
		var block *Block
		if use.Dependent = dependent; err == nil {
			block, err = r.role(use, inner)
		}
		if r.skips(outer.Play, err, use.pos) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		steps, roles = append(steps, block), append(roles, use.Role)
	}
	return steps, roles, nil
}

func (r *reader) roleEntry(item any, pos diag.Pos, outer Context) (roleUse, Context, error) {
	d, isDict := item.(*value.Dict)
	if !isDict {
		d = value.DictOf("role", item)
	}
	use := roleUse{pos: pos, definition: d, Role: &Role{Params: &value.Dict{}, Vars: d.Dict("vars"), Public: r.public(true)}}
	inner := outer.Inner()
	others, err := inner.read(d, onRole)
	if err != nil {
		return use, inner, err
	}
	inner.Vars = outer.Vars // the role holds its own, at another precedence
	for _, name := range others {
		if name != "role" {
			use.Params.Put(value.Entry{Key: name, Value: d.At(name), Where: new(d.Where(name)), Origin: d.Origin(name)})
		}
	}
	name, err := r.Evaluate(&outer, first(d, "role", "name", "src"))
	if err != nil {
		return use, inner, diag.Locate(err, diag.Playbook, pos)
	}
	if _, isText := name.(string); !isText && value.TypeName(name) != "int" {
		return use, inner, errorf(pos, "role definitions must contain a role name")
	}
	if use.name = value.Str(name); !isDict && strings.Contains(use.name, ",") {
		return use, inner, errorf(pos, "Invalid old style role requirement: %s", use.name)
	}
	if !d.Has("role") && !d.Has("name") {
		use.name = strings.TrimSuffix(strings.TrimSuffix(filepath.Base(use.name), ".git"), ".tar.gz")
	}
	return use, inner, nil
}

func (l *Loader) public(byDefault bool) bool {
	if l.PrivateRoleVars == nil {
		return byDefault
	}
	return !*l.PrivateRoleVars
}

// roleTask reads the role that an import_role or include_role task names.
func (r *reader) roleTask(t *Task, in Inclusion, outer Context) (*Block, error) {
	options := in.Args
	option := func(name string, fallback bool) bool {
		if truth, ok := value.Bool(options.At(name)); ok {
			return truth
		}
		return fallback
	}
	use := roleUse{name: t.Target(options), pos: t.Args.Where("name").Value.Or(t.Pos), options: options, loopVars: in.LoopVars, Role: &Role{
		Includer:   t.Role,
		Vars:       t.ownVars,
		Repeatable: option("allow_duplicates", true),
		Public:     option("public", r.public(!t.Includes())),
	}}
	block, err := r.role(use, outer.Inner())
	r.Roles, r.Handlers = append(r.Roles, use.Role), append(r.Handlers, handlersOf(use.Role)...)
	return block, err
}

// role reads a role and its dependencies into one block.
func (r *reader) role(use roleUse, outer Context) (*Block, error) {
	if err := r.locate(use, &outer); err != nil {
		return nil, err
	}
	r.entered(use.Path)
	meta, err := r.roleMeta(use)
	if err != nil {
		return nil, err
	}
	if use.options == nil {
		use.Repeatable, _ = value.Bool(meta.At("allow_duplicates"))
	}
	use.Identity = value.Repr(value.Tuple{
		use.Name, use.Path, sorted(use.Params), sorted(use.Vars), use.loopVars.Clone(),
		value.Tuple(value.Items(use.definition.At("when"))), value.Tuple(value.Items(use.definition.At("tags"))), use.options != nil,
		use.options.At("tasks_from"), use.options.At("vars_from"), use.options.At("defaults_from"), use.options.At("handlers_from"),
	})
	if use.Defaults, err = r.roleVars(use, "defaults"); err != nil {
		return nil, err
	}
	if use.FileVars, err = r.roleVars(use, "vars"); err != nil {
		return nil, err
	}
	inner := outer
	inner.Role, inner.Keywords[Collections] = use.Role, nil
	if use.options != nil {
		inner.hops = pushed(inner.hops, hop{dir: use.Path, role: true})
	}
	// A role outside any collection looks in that of the playbook.
	home := cmp.Or(use.Collection, collection.Of(outer.Play.Pos.File))
	if search := slices.DeleteFunc(append([]string{home}, value.Strings(meta.At("collections"))...), isEmpty); len(search) > 0 {
		inner.Set(Collections, value.ListOf(search), meta.Where("collections").Value)
	}
	steps, dependencies, err := r.roleList(meta.At("dependencies"), meta.Where("dependencies").Value, inner, use.Role)
	if err != nil {
		return nil, err
	}
	use.Dependencies = dependencies
	own, err := r.roleTasks(use, meta, inner)
	if err != nil {
		return nil, err
	}
	return &Block{Steps: append(steps, own)}, r.roleHandlers(use, inner)
}

func isEmpty(s string) bool { return s == "" }

func sorted(d *value.Dict) string { return value.JSON(d.Clone(), value.JSONStyle{SortKeys: true}) }

func (r *reader) roleMeta(use roleUse) (*value.Dict, error) {
	path, err := roleFile(use, "meta", false)
	if path == "" {
		return nil, err
	}
	return r.dictFile(path)
}

func (r *reader) roleVars(use roleUse, folder string) ([]*value.Dict, error) {
	path, err := roleFile(use, folder, true)
	if path == "" {
		return nil, err
	}
	paths := []string{path}
	if isDir(path) {
		if paths, err = r.Files.VarsFiles(filepath.Split(path)); err != nil {
			return nil, err
		}
	}
	dicts := make([]*value.Dict, len(paths))
	for i, path := range paths {
		if dicts[i], err = r.dictFile(path); err != nil {
			return nil, err
		}
		WarnReserved(dicts[i], r.Warn)
	}
	return dicts, nil
}

// dictFile reads a file that holds a mapping, or nothing.
func (l *Loader) dictFile(path string) (*value.Dict, error) {
	data, err := l.Files.Data(path)
	d, ok := data.(*value.Dict)
	if err == nil && !ok && value.Truth(data) {
		err = errorf(diag.Pos{File: path}, "The file %s must contain a dictionary, not a %s.", path, value.TypeName(data))
	}
	return d, err
}

func (r *reader) roleTasks(use roleUse, meta *value.Dict, inner Context) (*Block, error) {
	block := &Block{}
	path, err := roleFile(use, "tasks", false)
	if path != "" {
		block, err = r.taskFile(path, use.pos, inner)
	}
	if err != nil {
		return nil, err
	}
	block.Role = use.Role
	if validate, given := value.Bool(use.options.At("rolespec_validate")); given && !validate {
		return block, nil
	}
	check, err := r.roleArgumentCheck(use, meta, inner)
	if check != nil {
		block.Steps = append([]Step{check}, block.Steps...)
	}
	return block, err
}

func (r *reader) roleHandlers(use roleUse, inner Context) error {
	path, err := roleFile(use, "handlers", false)
	if path == "" {
		return err
	}
	inner, data, err := r.enter(path, use.pos, inner)
	if err != nil {
		return err
	}
	use.handlers, err = r.handlers(data, diag.Pos{File: path}, inner)
	return err
}

// handlersOf returns the handlers of roles, each after those of its dependencies. Those of the roles that they import are
// not among them.
func handlersOf(roles ...*Role) (all []*Task) {
	for _, role := range roles {
		all = append(append(all, handlersOf(role.Dependencies...)...), role.handlers...)
	}
	return all
}
