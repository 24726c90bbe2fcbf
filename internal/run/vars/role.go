package vars

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
)

// roleLayers are what the tasks of one role see of it, of the roles that it depends on and of those that depend on it.
type roleLayers struct {
	defaults, vars, params, magic *value.Dict
}

func (m *Manager) layersOfRole(role *playbook.Role) roleLayers {
	var chain []*playbook.Role // the roles that lead to this one, the outermost first
	for r := role.Outer(); r != nil; r = r.Outer() {
		chain = append(chain, r)
	}
	slices.Reverse(chain)

	var defaults, vars, params []*value.Dict
	for _, dependency := range role.Dependencies {
		defaults = exported(defaults, dependency, defaultsOf)
	}
	for _, r := range chain {
		defaults, params = append(defaults, r.Defaults...), append(params, r.Params)
		vars = append(append(vars, r.Vars), r.FileVars...)
	}
	return roleLayers{
		defaults: m.flatten(append(defaults, role.Defaults...)),
		vars:     m.flatten(append(exported(vars, role, fileVarsOf), role.Vars)),
		params:   m.flatten(append(params, role.Params)),
		magic:    roleMagic(role),
	}
}

func defaultsOf(r *playbook.Role) []*value.Dict { return r.Defaults }
func fileVarsOf(r *playbook.Role) []*value.Dict { return r.FileVars }

// exported appends one kind of variables: those of a role's dependencies, and then its own.
func exported(dicts []*value.Dict, role *playbook.Role, kind func(*playbook.Role) []*value.Dict) []*value.Dict {
	for _, dependency := range role.Dependencies {
		dicts = exported(dicts, dependency, kind)
	}
	return append(dicts, kind(role)...)
}

// flatten makes one layer of several. It copies nothing where only one has variables.
func (m *Manager) flatten(dicts []*value.Dict) *value.Dict {
	dicts = slices.DeleteFunc(dicts, func(d *value.Dict) bool { return d.Len() == 0 })
	if len(dicts) == 1 {
		return dicts[0]
	}
	return m.joined(dicts, m.Merge)
}

func (m *Manager) joined(dicts []*value.Dict, merge bool) *value.Dict {
	flat := &value.Dict{}
	for _, d := range dicts {
		flat.Combine(d, merge)
	}
	if m.parts != nil {
		m.parts[flat] = dicts
	}
	return flat
}

func roleMagic(role *playbook.Role) *value.Dict {
	id := sha256.Sum256([]byte(role.Identity))
	magic := value.DictOf(
		"role_name", role.Name,
		"role_path", role.Path,
		"role_uuid", fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]),
		"ansible_role_name", role.FullName(),
		"ansible_collection_name", nil,
	)
	if role.Collection != "" {
		magic.Set("ansible_collection_name", role.Collection)
	}
	var names, paths []string
	for r := includer(role); r != nil; r = includer(r) {
		names, paths = append(names, r.FullName()), append(paths, r.Path)
	}
	if names != nil {
		magic.Set("ansible_parent_role_names", names)
		magic.Set("ansible_parent_role_paths", paths)
	}
	return magic
}

// includer returns the role whose task brought in this one, or the one that it is a dependency of.
func includer(role *playbook.Role) *playbook.Role {
	for role.Dependent != nil {
		role = role.Dependent
	}
	return role.Includer
}

// roleNames returns the variables that list a play's roles.
func roleNames(roles []*playbook.Role) *value.Dict {
	var listed []string
	var all, dependencies value.Dict // as ordered sets
	var visit func(*playbook.Role)
	visit = func(role *playbook.Role) {
		all.Set(role.FullName(), nil)
		for _, dependency := range role.Dependencies {
			dependencies.Set(dependency.FullName(), nil)
			visit(dependency)
		}
	}
	for _, role := range roles {
		listed = append(listed, role.FullName())
		visit(role)
	}
	return value.DictOf(
		"role_names", listed, "ansible_play_role_names", listed,
		"ansible_dependent_role_names", dependencies.Names(), "ansible_role_names", all.Names(),
	)
}
