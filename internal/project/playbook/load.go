package playbook

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/userfile"
)

// Loader reads playbooks, and later whatever their includes bring in.
type Loader struct {
	Files       *userfile.Loader
	RolesPath   []string
	Collections collection.Path
	// PrivateRoleVars hides each role's variables from the rest of its play. Where it is nil, only include_role does.
	PrivateRoleVars *bool
	// Lenient makes a warning of a keyword that a task cannot have.
	Lenient bool
	// Evaluate works out a value with the variables that are known without a host.
	Evaluate func(c *Context, v any) (any, error)
	// Entered, if set, is told of the folder of each playbook and role that is read, since it may hold plugins.
	Entered func(dir string)
	// Skip, if set, is told why a play, a role or a step cannot be read, and the reading goes on without that.
	// It is given the play that lacks it, or nil.
	Skip func(*Play, error)
	Warn diag.Warner
}

// skips reports whether the reading goes on after an error.
func (l *Loader) skips(play *Play, err error, pos diag.Pos) bool {
	if err == nil || l.Skip == nil {
		return false
	}
	l.Skip(play, diag.Locate(err, diag.Playbook, pos))
	return true
}

func (l *Loader) entered(dir string) {
	if l.Entered != nil {
		l.Entered(dir)
	}
}

// Load reads a playbook, given by its path or by its name in a collection.
func (l *Loader) Load(name string) (*Playbook, error) {
	path := l.findPlaybook(".", name)
	if !userfile.Exists(path) {
		return nil, diag.Errorf(diag.Config, diag.Pos{}, "the playbook: %s could not be found", name).
			WithHint(diag.DidYouMean(filepath.Base(name), entries(filepath.Dir(path))))
	}
	plays, err := l.plays(path, Context{})
	return &Playbook{Path: name, Plays: plays}, err
}

// plays reads a playbook's file. Imported holds the keywords and variables of the imports that lead to it.
func (l *Loader) plays(path string, imported Context) ([]*Play, error) {
	data, err := l.Files.Data(path)
	if err != nil {
		return nil, err
	}
	l.entered(filepath.Dir(path))
	imported.playbooks, imported.depth = pushed(imported.playbooks, path), imported.depth+1
	list, ok := data.(*value.List)
	switch start := (diag.Pos{File: path, Line: 1}); {
	case data == nil:
		return nil, errorf(diag.Pos{}, "Empty playbook, nothing to do: %s", path)
	case !ok:
		return nil, errorf(start, "A playbook must be a list of plays, got a %s instead: %s", value.TypeName(data), path)
	case len(list.Items) == 0:
		return nil, errorf(start, "A playbook must contain at least one play: %s", path)
	}
	var plays []*Play
	for i, item := range list.Items {
		d, ok := item.(*value.Dict)
		if !ok {
			return nil, errorf(list.Pos(i), "playbook entries must be either valid plays or 'import_playbook' statements")
		}
		var more []*Play
		if at := slices.IndexFunc(d.Names(), isPlaybookImport); at >= 0 {
			more, err = l.importPlaybook(d, d.Names()[at], filepath.Dir(path), imported)
		} else {
			var play *Play
			play, err = l.play(d, filepath.Dir(path), imported)
			more = []*Play{play}
		}
		if l.skips(nil, err, d.Pos) {
			continue
		} else if err != nil {
			return nil, err
		}
		plays = append(plays, more...)
	}
	return plays, nil
}

func isPlaybookImport(key string) bool { return collection.Short(key) == "import_playbook" }

func (l *Loader) importPlaybook(d *value.Dict, key, dir string, imported Context) ([]*Play, error) {
	inner := imported.Inner()
	others, err := inner.read(d, onRole)
	if err == nil {
		err = refuseOthers(d, others, []string{key}, onRole, "PlaybookInclude")
	}
	if err != nil {
		return nil, err
	}
	pos := d.Where(key).Value
	inner.Play = &Play{Dir: dir}
	name, err := l.Evaluate(&inner, d.At(key))
	if err != nil {
		return nil, diag.Locate(err, diag.Playbook, pos)
	}
	text, isText := name.(string)
	if !isText {
		return nil, errorf(pos, "playbook import parameter must be a string indicating a file path, got %s instead", value.TypeName(name))
	}
	path := l.findPlaybook(dir, strings.TrimSpace(text))
	if slices.Contains(inner.playbooks, path) {
		return nil, errorf(pos, "%s imports itself.", path)
	}
	if _, _, err := l.enter(path, pos, inner); err != nil {
		return nil, err
	}
	return l.plays(path, inner)
}

// Play reads one play whose relative paths start from dir.
func (l *Loader) Play(d *value.Dict, dir string) (*Play, error) { return l.play(d, dir, Context{}) }

func (l *Loader) play(d *value.Dict, dir string, imported Context) (*Play, error) {
	p := &Play{Pos: d.Pos, Dir: dir}
	p.Play, p.Keywords[When], p.Keywords[Tags] = p, imported.Keywords[When], imported.Keywords[Tags]
	others, err := p.read(d, onPlay)
	if err == nil {
		err = refuseOthers(d, others, playStructure, onPlay, "Play")
	}
	if err != nil {
		return nil, err
	}
	WarnReserved(d.Dict("vars"), l.Warn)
	l.warnReservedTags(d)
	p.PlayVars, p.Vars = d.Dict("vars").Clone(), nil
	for _, vars := range imported.Vars {
		p.PlayVars.Update(vars)
	}
	p.VarsFiles = value.Items(d.At("vars_files"))
	if owner := collection.Of(d.Pos.File); owner != "" {
		p.Set(Collections, value.ListOf(append([]string{owner}, p.Collections()...)), d.Pos)
	}
	for _, read := range []func(*value.Dict) error{p.readUser, p.checkHosts, p.readPrompts} {
		if err := read(d); err != nil {
			return nil, err
		}
	}
	return p, (&reader{Loader: l}).playSteps(p, d)
}

func (r *reader) playSteps(p *Play, d *value.Dict) error {
	roleSteps, roles, err := r.roleList(d.At("roles"), d.Where("roles").Value, p.Context, nil)
	if err != nil {
		return err
	}
	r.Roles, p.Sections[1] = append(roles, r.Roles...), roleSteps
	p.Roles = r.Roles
	unconditional := p.Context
	unconditional.Keywords[When] = nil // that of an import_playbook reaches roles with their handlers, and not the play's own
	own, err := r.handlers(d.At("handlers"), d.Where("handlers").Value, unconditional)
	if err != nil {
		return err
	}
	// Ansible reads tasks last, so the variables and handlers of a role that they import win over those of post_tasks.
	for _, i := range []int{0, 2, 1} {
		name := []string{"pre_tasks", "tasks", "post_tasks"}[i]
		steps, err := r.steps(d.At(name), d.Where(name).Value, name, p.Context)
		if err != nil {
			return err
		}
		p.Sections[i], p.Roles = append(p.Sections[i], steps...), r.Roles
	}
	p.Handlers = slices.Concat(handlersOf(roles...), own, r.Handlers)
	check, err := r.playArgumentCheck(p)
	if check != nil {
		p.Prelude = []Step{check}
	}
	return err
}

func (p *Play) readUser(d *value.Dict) error {
	if !d.Has("user") {
		return nil
	}
	if d.Has("remote_user") {
		return errorf(d.Where("user").Key, "both 'user' and 'remote_user' are set for this play. "+
			"The use of 'user' is deprecated, and should be removed")
	}
	p.Set(RemoteUser, d.At("user"), d.Where("user").Value)
	return nil
}

func (p *Play) checkHosts(d *value.Dict) error {
	pos := d.Where("hosts").Value
	if !d.Has("hosts") {
		return errorf(pos, "the field 'hosts' is required but was not set")
	}
	if !value.Truth(d.At("hosts")) {
		return errorf(pos, "Hosts list cannot be empty. Please check your playbook")
	}
	for _, item := range p.Keywords[Hosts].Items() {
		if item.Value == nil {
			return errorf(item.Pos, "Hosts list cannot contain values of 'None'. Please check your playbook")
		}
		if value.TypeName(item.Value) != "str" {
			return errorf(item.Pos, "Hosts list contains an invalid host value: '%s'", value.Str(item.Value))
		}
	}
	return nil
}

func (p *Play) readPrompts(d *value.Dict) error {
	known := []string{"name", "prompt", "default", "private", "confirm", "encrypt", "salt_size", "salt", "unsafe"}
	for _, item := range value.Items(d.At("vars_prompt")) {
		options, _ := item.(*value.Dict)
		if !options.Has("name") {
			return errorf(d.Where("vars_prompt").Value, "Invalid vars_prompt data structure, missing 'name' key")
		}
		for _, key := range options.Names() {
			if !slices.Contains(known, key) {
				return errorf(options.Where(key).Key, "Invalid vars_prompt data structure, found unsupported key '%s'", key).
					WithHint(diag.DidYouMean(key, known))
			}
		}
		p.Prompts = append(p.Prompts, Prompt{Name: value.Str(options.At("name")), Options: options})
	}
	return nil
}

// FactsTask returns the implicit task that gathers facts for the play.
func (p *Play) FactsTask() *Task {
	t := &Task{Context: p.Inner(), Pos: p.Pos, Action: "gather_facts", Args: &value.Dict{}, Implicit: true}
	t.Set(Name, "Gathering Facts", p.Pos)
	if p.Keywords[RunOnce] != nil { // or every host would be given the facts of the first
		t.Set(RunOnce, false, p.Pos)
	}
	if p.Keywords[Tags] == nil {
		t.Set(Tags, "always", p.Pos)
	}
	for _, option := range []Keyword{GatherSubset, GatherTimeout, FactPath} {
		if setting := p.Keywords[option]; setting != nil {
			t.Args.Set(option.String(), setting.Value)
		}
	}
	return t
}
