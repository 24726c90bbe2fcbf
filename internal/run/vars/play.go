package vars

import (
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
)

// Play holds the variables that all tasks of a play share. One goroutine at a time may use it; the frames that it
// gives out are snapshots, for any.
type Play struct {
	m       *Manager
	reading *reading
	play    *playbook.Play
	// vars are those under the keyword, which a callback may replace at any time.
	vars *atomic.Pointer[value.Dict]
	// answers are those to vars_prompt.
	answers *value.Dict
	// files holds each entry of vars_files whose name is fixed, once it has been read.
	files []*value.Dict

	roles                  []*playbook.Role
	roleDefaults, roleVars []*value.Dict
	roleNames              func() *value.Dict
	byRole                 *sync.Map // of *playbook.Role to roleLayers
	magic                  *value.Dict
	hosts                  *atomic.Pointer[PlayHosts]
}

// reading is how a play reads its vars_files.
type reading struct {
	files     *userfile.Loader
	templates *template.Engine
	warn      diag.Warner
}

// Play starts the variables of a play. Answers are those to its vars_prompt, and may be nil.
func (m *Manager) Play(play *playbook.Play, answers *value.Dict) (*Play, error) {
	p := &Play{
		m: m, play: play, answers: answers, vars: &atomic.Pointer[value.Dict]{},
		files:   make([]*value.Dict, len(play.VarsFiles)),
		byRole:  &sync.Map{},
		reading: &reading{m.Files, m.Templates, m.Warn},
		hosts:   &atomic.Pointer[PlayHosts]{},
		magic:   value.DictOf("playbook_dir", play.Dir),
	}
	p.ReplaceVars(play.PlayVars)
	p.AddRoles(play.Roles)
	for i, entry := range play.VarsFiles {
		if slices.ContainsFunc(value.Items(entry), isTemplate) {
			continue
		}
		var err error
		if p.files[i], err = p.readVarsFile(entry, nil); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Source returns the play whose variables these are.
func (p *Play) Source() *playbook.Play { return p.play }

// Vars returns those under the play's keyword vars.
func (p *Play) Vars() *value.Dict { return p.vars.Load() }

// ReplaceVars gives others in their place, to the frames that exist too.
func (p *Play) ReplaceVars(vars *value.Dict) { p.vars.Store(vars) }

func isTemplate(v any) bool {
	_, ok := v.(*value.Template)
	return ok
}

// AddRoles lists roles among those of the play, and shows it the variables of the ones that are public.
func (p *Play) AddRoles(roles []*playbook.Role) {
	var defaults, vars []*value.Dict
	for _, role := range roles {
		if role.Public {
			defaults, vars = exported(defaults, role, defaultsOf), exported(vars, role, fileVarsOf)
		}
	}
	p.roles = append(p.roles, roles...)
	p.roleDefaults, p.roleVars = p.m.withTopLayer(p.roleDefaults, defaults), p.m.withTopLayer(p.roleVars, vars)
	all := p.roles
	p.roleNames = sync.OnceValue(func() *value.Dict { return roleNames(all) })
}

// withTopLayer adds variables on top of layers. A layer is joined with the one below it once it is half that one's size, so
// that a play that includes many roles neither copies all their variables each time nor looks through a layer a role.
func (m *Manager) withTopLayer(layers, dicts []*value.Dict) []*value.Dict {
	top := m.flatten(dicts)
	if top.Len() == 0 {
		return layers
	}
	n := len(layers)
	for ; n > 0 && layers[n-1].Len() <= 2*top.Len(); n-- {
		top = m.flatten([]*value.Dict{layers[n-1], top})
	}
	return append(layers[:n:n], top)
}

// SetName gives the play's evaluated name.
func (p *Play) SetName(name string) {
	p.magic = p.magic.Clone()
	p.magic.Set("ansible_play_name", name)
}

// SetHosts gives the lists of the play's hosts.
func (p *Play) SetHosts(hosts *PlayHosts) {
	p.hosts = &atomic.Pointer[PlayHosts]{}
	p.UpdateHosts(hosts)
}

// UpdateHosts is [Play.SetHosts] for the frames that exist too, so that a task which has waited for a fork sees the
// lists as they are when it starts.
func (p *Play) UpdateHosts(hosts *PlayHosts) { p.hosts.Store(hosts) }

// Fork returns the variables as they stand, for one batch to add its roles to.
func (p *Play) Fork() *Play {
	fork := *p
	fork.roles = slices.Clip(p.roles)
	return &fork
}

// readVarsFile reads the first file of an entry of vars_files that exists. Templar is nil if the names are fixed.
func (p *Play) readVarsFile(entry any, templar *template.Templar) (*value.Dict, error) {
	for _, name := range value.Items(entry) {
		if templar != nil {
			var err error
			if name, err = templar.Value(name); err != nil {
				return nil, err
			}
		}
		text, ok := name.(string)
		if !ok {
			return nil, diag.Errorf(diag.Playbook, p.play.Pos, "Invalid `vars_files` value of type '%s'.", value.TypeName(name)).
				WithHint("An entry of `vars_files` is a string or a list of strings.")
		}
		path, err := p.reading.files.Find([]string{p.play.Dir}, "vars", text)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		data, err := p.reading.files.Data(path)
		vars, isDict := joinedDicts(data)
		if err == nil && !isDict && data != nil {
			err = diag.Errorf(diag.Variables, diag.Pos{File: path}, "A file of variables must hold a dictionary or a list of them, not this %s.", value.TypeName(data))
		}
		if vars == nil {
			vars = &value.Dict{}
		}
		return vars, err
	}
	if templar == nil {
		p.reading.warn.Warnf(p.play.Pos, "The vars_files entry %s names no file that exists, so it gives no variables.", value.Repr(entry))
	}
	return &value.Dict{}, nil
}

// joinedDicts returns a dictionary as it is, and a list of them as one, in which the later ones win.
func joinedDicts(data any) (*value.Dict, bool) {
	list, isList := data.(*value.List)
	if !isList {
		vars, isDict := data.(*value.Dict)
		return vars, isDict
	}
	all := &value.Dict{}
	for _, item := range list.Items {
		vars, isDict := item.(*value.Dict)
		if !isDict {
			return nil, false
		}
		all.Update(vars)
	}
	return all, true
}
