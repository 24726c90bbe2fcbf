package vars

import (
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
)

// Frame is the variables of one place in a play, as far as they are the same for every host.
type Frame struct {
	Play
	// written are the variables of the task and of the blocks around it, and params those of the includes.
	written, params []*value.Dict
	role            roleLayers
	search          func() []string
	// varsRoots are the folders of the play whose group_vars and host_vars count.
	varsRoots []string
}

// At returns the frame of a step. Search gives ansible_search_path.
func (p *Play) At(c *playbook.Context, search func() []string) *Frame {
	f := &Frame{Play: *p, written: p.m.unmerged(c.Vars), params: p.m.unmerged(c.Params), search: search, varsRoots: p.play.SearchPath()}
	switch config.PlaybookVarsRoot.In(p.m.Config) {
	case "all":
		f.varsRoots = search()
	case "bottom":
		f.varsRoots = search()[:1]
	}
	if c.Role != nil {
		layers, known := p.byRole.Load(c.Role)
		if !known {
			layers, _ = p.byRole.LoadOrStore(c.Role, p.m.layersOfRole(c.Role))
		}
		f.role = layers.(roleLayers)
	}
	return f
}

// unmerged returns layers of which the later replace the earlier, even where hash_behaviour merges all others.
func (m *Manager) unmerged(dicts []*value.Dict) []*value.Dict {
	if !m.Merge || len(dicts) < 2 {
		return dicts
	}
	return []*value.Dict{m.joined(dicts, false)}
}

// For returns a host's variables in the frame. With no host, it returns those that do not depend on one.
func (f *Frame) For(host *Host) (*Stack, error) {
	s := &Stack{layers: make([]value.View, 0, 14), merge: f.m.Merge}
	return s, f.fill(s, host)
}

// ForName is [Frame.For] with a host's name, or "".
func (f *Frame) ForName(host string) (*Stack, error) {
	if host == "" {
		return f.For(nil)
	}
	return f.For(f.m.Host(host))
}

// Outside returns the frame of a play that lies beside this one and has no variables.
func (f *Frame) Outside() *Frame {
	empty := &playbook.Play{Dir: f.play.Dir}
	p, _ := f.m.Play(empty, nil) // it has no file to read
	return p.At(&empty.Context, empty.SearchPath)
}

// fill pushes the layers in the order of precedence.
func (f *Frame) fill(s *Stack, host *Host) error {
	s.push(RoleDefaults, f.roleDefaults...)
	s.push(RoleDefaults, f.role.defaults)
	extra, magic := f.m.Extra(), append(make([]value.View, 0, 6), f.m.Run, f.magic)
	if f.role.magic != nil {
		magic = append(magic, f.role.magic)
	}
	magic = append(magic, computedMagic{f, s})
	if hosts := f.hosts.Load(); hosts != nil && f.m.Gone != nil {
		magic = append(magic, doubtfulHosts{hosts, f.m.Gone})
	} else if hosts != nil {
		magic = append(magic, hosts)
	}
	if host != nil {
		inventory, err := f.m.inventoryOf(host, f.varsRoots)
		if err != nil {
			return err
		}
		inventory.pushOn(s)
		s.add(source{level: Facts}, &host.facts)
		magic = append(magic, inventory.magic)
	}
	s.push(PlayVars, f.Vars())
	s.push(PromptVars, f.answers)
	if err := f.pushVarsFiles(s, extra, magic, host); err != nil {
		return err
	}
	s.push(RoleVars, f.roleVars...)
	s.push(RoleVars, f.role.vars)
	s.push(BlockVars, f.written...)
	if host != nil {
		s.add(source{level: IncludedVars}, &host.included)
		s.add(source{level: SetVars}, &host.set)
	}
	s.push(RoleParams, f.role.params)
	s.push(IncludeParams, f.params...)
	s.push(ExtraVars, extra)
	s.add(source{level: Magic}, magic...)
	return nil
}

// pushVarsFiles adds the play's vars_files. A name that is a template sees the variables below it, and those on top.
func (f *Frame) pushVarsFiles(s *Stack, extra *value.Dict, magic []value.View, host *Host) error {
	for i, vars := range f.files {
		if vars == nil {
			below := &Stack{layers: s.layers, merge: s.merge}
			var err error
			vars, err = f.readVarsFile(f.play.VarsFiles[i], f.reading.templates.With(below.With(extra).With(magic...)))
			switch {
			case template.IsUndefined(err) && host == nil:
			case template.IsUndefined(err):
				f.reading.warn.Warnf(diag.Locate(err, "", f.play.Pos).Pos, "skipping vars_files item due to an undefined variable: %v", err)
			case err != nil:
				return err
			}
		}
		s.push(VarsFiles, vars)
	}
	return nil
}

var computedNames = []string{
	"hostvars", "groups", "ansible_search_path",
	"role_names", "ansible_play_role_names", "ansible_dependent_role_names", "ansible_role_names",
}

// computedMagic gives the magic variables that few tasks read.
type computedMagic struct {
	frame *Frame
	// all is what the variable vars gives.
	all *Stack
}

func (c computedMagic) Names() []string { return slices.Clone(computedNames) }

func (c computedMagic) Get(name string) (any, bool) {
	switch f := c.frame; name {
	case "hostvars":
		return hostVars{f.m, f.play.Dir}, true
	case "groups":
		return groupsView{f.m.Inventory}, true
	case "vars":
		return c.all, true
	case "ansible_search_path":
		return value.ListOf(f.search()), true
	case "role_names", "ansible_play_role_names", "ansible_dependent_role_names", "ansible_role_names":
		return f.roleNames().Get(name)
	}
	return nil, false
}
