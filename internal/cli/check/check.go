// Package check reads a whole project without running it. It finds what will fail, and sorts what the project uses by
// whether muster has it natively.
package check

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/review"
	"github.com/muster/muster/internal/secret/vault"
)

type checker struct {
	*engine.Engine
	*Report
	content   *Content
	reviewer  *review.Reviewer
	variables variables
	manuals   manuals
	// seen holds the tasks, roles, files and uses that have been counted, however often they are reached.
	seen map[any]bool
	// roles holds one use of each role whose other files are still to be read.
	roles []roleUse
	// setting is that of the play which is being read.
	setting review.Setting
	// damaged holds the plays of which some part could not be read.
	damaged map[*playbook.Play]bool
	// named is true while a playbook is read that the user named.
	named bool
	// makers are the tasks of that playbook which add hosts and groups, as far as it has been read.
	makers []*playbook.Task
	// choices are the places that say how hosts are reached.
	choices []choice
}

// roleUse is a role's folder, with that of a play which uses it.
type roleUse struct{ dir, playDir string }

func (c *checker) first(key any) bool {
	seen := c.seen[key]
	c.seen[key] = true
	return !seen
}

// Read goes through a project, and adds what it finds to the report. Tags are those that some task should have.
func (r *Report) Read(run *engine.Engine, content *Content, hasInventory bool, tags []string) {
	c := &checker{Engine: run, Report: r, content: content, seen: map[any]bool{}, variables: newVariables(), damaged: map[*playbook.Play]bool{}}
	c.manuals = manuals{map[string]map[string]string{}, map[string]*manual{}}
	c.reviewer = &review.Reviewer{
		Engine: run, Thorough: true, NoInventory: !hasInventory, Report: c.finding, Visit: c.task,
		Opened: func(path string) { c.seen[c.resolved(path)] = true },
		Saw:    func(s template.Survey) { c.count(s); c.variables.read(s) },
	}
	run.Loader().Skip = c.unreadable
	r.Playbooks = len(content.Playbooks)
	for _, path := range content.Roots() {
		c.playbook(path)
	}

	for _, dir := range content.Roles { // whatever uses one of them may have brought in the plugins of another
		run.Foreign.PeekDir(dir)
	}
	for _, dir := range content.Roles {
		if !c.seen[c.resolved(dir)] {
			c.role(dir, content.Dirs[0], "")
		}
	}
	var read []string
	for len(c.roles) > 0 { // reading one may find more
		use := c.roles[0]
		c.roles, read = c.roles[1:], append(read, use.dir)
		c.restOfRole(use)
	}
	for _, dir := range read {
		filesUnder(filepath.Join(dir, "templates"), c.strayTemplate)
	}
	c.reviewer.Finish()
	c.checkTags(tags)
	c.checkVariables()
	c.checkChoices()
}

func (c *checker) finding(f review.Finding) {
	level := Error
	if f.Weight == review.Doubtful || c.dependsOnRun(f.Error) || c.underOtherSettings(f) {
		level = Warning
	}
	if !c.besideFragment(f.Error) {
		c.Add(f.Kind, level, f.Error)
	}
}

// dependsOnRun reports whether an error may be gone in a run that has its variables, passwords and settings.
func (c *checker) dependsOnRun(err error) bool {
	if missing, ok := errors.AsType[playbook.MissingError](err); ok {
		// A folder may hold projects that are each run from a place of their own, with another roles_path.
		return c.setting == review.Fragment && missing.Role == "" || !c.named && c.content.hasRole(missing.Role)
	}
	return template.IsUndefined(err) || errors.Is(err, vault.ErrNoSecrets)
}

// underOtherSettings reports whether something is not found that an ansible.cfg above it, which is not in force, may
// lead to. It notes that file.
func (c *checker) underOtherSettings(f review.Finding) bool {
	if !slices.Contains([]review.Kind{review.Role, review.Module, review.Plugin}, f.Kind) {
		return false
	}
	for _, file := range c.content.Configs {
		if c.resolved(file) != c.resolved(c.Config.File) && strings.HasPrefix(f.Pos.File, filepath.Dir(file)+"/") {
			c.Add(Notice, Note, diag.Errorf("", diag.Pos{File: file}, "These settings are not in force, and may lead to what was not found.").
				WithHint("Run the check in their folder, or name the file in ANSIBLE_CONFIG."))
			return true
		}
	}
	return false
}

// mistakes reports those of templates that belong to no task. They are errors only if a run reads them.
func (c *checker) mistakes(s template.Survey, isRead bool) {
	c.count(s)
	c.reviewer.Mistakes(s, func(kind review.Kind, sure bool, err error) {
		weight := review.Doubtful
		if sure && isRead {
			weight = review.Failing
		}
		c.finding(review.Finding{Error: diag.Locate(err, diag.Template, diag.Pos{}), Kind: kind, Weight: weight})
	})
}

// besideFragment reports whether a missing task file lies beside the file that names it. Whether that is searched depends
// on how a run comes to this file.
func (c *checker) besideFragment(err *diag.Error) bool {
	missing, ok := errors.AsType[playbook.MissingError](err)
	return ok && c.setting == review.Fragment && missing.File != "" &&
		userfile.Exists(filepath.Join(filepath.Dir(err.Pos.File), filepath.Base(missing.File)))
}

// unreadable reports a play, a role or a task that the reading goes on without.
func (c *checker) unreadable(play *playbook.Play, err error) {
	c.damaged[play] = true
	c.reviewer.Damage(play)
	c.finding(review.Finding{Error: diag.Locate(err, diag.Playbook, diag.Pos{}), Kind: review.KindOf(err), Weight: review.Failing})
}

func (c *checker) playbook(path string) {
	c.setting, c.named, c.makers = review.Whole, slices.Contains(c.content.Named, path), nil
	c.reviewer.Restart()
	pb, err := c.Loader().Load(path)
	if err != nil {
		if !slices.Contains(c.Files.Sealed(), path) {
			c.unreadable(nil, diag.Locate(err, diag.Playbook, diag.Pos{File: path}))
		}
		return
	}
	keys := c.PlayKeys([]*playbook.Playbook{pb})
	for _, play := range pb.Plays {
		c.setting = review.Whole
		if c.damaged[play] {
			c.setting = review.Damaged
		}
		c.checkHosts(play)
		c.playVariables(play)
		c.noteRoles(play.Roles, play)
		c.reviewer.Play(play, c.setting)
		c.noteTies(play, keys[play])
	}
}

// noteTies says what ties a play's hosts together, where the settings send runs to a cluster.
func (c *checker) noteTies(play *playbook.Play, key string) {
	if config.Cluster.In(c.Config) == "" {
		return
	}
	if ties := review.Ties(c.Engine, play, key); len(ties) > 0 {
		c.Add(Notice, Note, diag.Errorf("", play.Pos, "%s", review.DescribeTies(ties)))
	}
}

// role reads a role, or one of its task files, as a play that imports it would.
func (c *checker) role(dir, playDir, file string) {
	c.setting, c.named = review.Fragment, false
	c.reviewer.Restart()
	options := value.DictOf("name", dir)
	if file != "" {
		options.Set("tasks_from", file)
	}
	task := value.DictOf("import_role", options)
	task.Pos = diag.Pos{File: cmp.Or(file, dir)}
	play, err := c.Loader().Play(value.DictOf("hosts", "all", "tasks", []any{task}), playDir)
	if err != nil {
		c.unreadable(nil, diag.Locate(err, diag.Playbook, task.Pos))
		return
	}
	c.noteRoles(play.Roles, play)
	c.reviewer.Play(play, review.Fragment)
}

// restOfRole reads the files of a role that only a run could tell it needs.
func (c *checker) restOfRole(use roleUse) {
	dir := use.dir
	filesUnder(filepath.Join(dir, "tasks"), func(path string) {
		if isYAML(path) && c.first(c.resolved(path)) && !c.holdsDict(path) {
			c.role(dir, use.playDir, path)
		}
	})
	c.varsFolder(filepath.Join(dir, "defaults"))
	c.varsFolder(filepath.Join(dir, "vars"))
}

// holdsDict tells a file of variables from one of tasks or plays, which may lie beside it.
func (c *checker) holdsDict(path string) bool {
	data, _ := c.Files.Data(path)
	_, isDict := data.(*value.Dict)
	return isDict
}

// strayTemplate looks into a template that no task is known to use, and so with delimiters that are not known.
func (c *checker) strayTemplate(path string) {
	if c.seen[c.resolved(path)] {
		return
	}
	survey, _ := c.reviewer.SurveyFile(path, template.FileOptions{})
	if c.variables.read(survey); strings.HasSuffix(path, ".j2") {
		c.mistakes(survey, false)
	}
}

// filesUnder visits the files in a folder, which need not exist.
func filesUnder(dir string, visit func(path string)) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name()[0] != '.' {
			visit(path)
		}
		return nil
	})
}

func (c *checker) noteRoles(roles []*playbook.Role, play *playbook.Play) {
	for _, role := range roles {
		if role.Path == "" { // it was not found
			continue
		}
		if c.first(c.resolved(role.Path)) {
			c.Roles++
			c.roles = append(c.roles, roleUse{role.Path, play.Dir})
		}
		c.define(slices.Concat(role.Defaults, role.FileVars, []*value.Dict{role.Params, role.Vars})...)
		c.noteRoles(role.Dependencies, play)
	}
}

func (c *checker) task(t *engine.Reviewed) {
	c.seen[c.resolved(t.Pos.File)] = true
	c.noteRoles(t.Roles, t.Play)
	if t.Builtin() == "add_host" || t.Builtin() == "group_by" {
		c.makers = append(c.makers, t.Task)
	}
	c.taskVariables(t)
	c.chooseByKeywords(t.Task)
	if !c.first(c.place(t.Pos)) {
		return
	}
	if c.Tasks++; t.Action != nil {
		c.use(Name{"module", t.Action.Name}, t.Pos, t.Action.Native)
		c.checkByManual(t)
		c.checkNative(t)
		if !t.Action.Native { // a Python module mostly names its facts after itself
			name := t.Action.Name[strings.LastIndexByte(t.Action.Name, '.')+1:]
			c.variables.declare(name, strings.TrimSuffix(name, "_facts"))
		}
	}
}

// count notes the plugins that templates name.
func (c *checker) count(s template.Survey) {
	for _, use := range s.Uses {
		if c.Vars.Templates.Has(use.Kind, use.Name) {
			c.use(Name{string(use.Kind), use.Name}, use.Pos, template.Native(use.Kind, use.Name))
		}
	}
}

func (c *checker) use(name Name, pos diag.Pos, native bool) {
	if !c.first([2]any{name, c.place(pos)}) {
		return
	}
	if native {
		c.Native[name] = append(c.Native[name], pos)
	} else {
		c.Bridged[name] = append(c.Bridged[name], pos)
	}
}
