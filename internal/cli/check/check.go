// Package check reads a whole project, without running it, and sorts what it uses by whether muster can run it.
package check

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/engine"
)

// Name is a module, filter, test or lookup.
type Name struct{ Kind, Name string }

// Findings are what a project uses, each with its places.
type Findings struct {
	Roles, Tasks    int
	Native, Bridged map[Name][]diag.Pos
	Problems        []*diag.Error
}

type checker struct {
	*engine.Engine
	Findings
	plugins template.Plugins
	// seen holds the tasks, roles, files, uses and problems that have been counted, however often they are reached.
	seen map[any]bool
	// roles holds one use of each role whose other files are still to be read.
	roles []*playbook.Task
}

func (s *checker) first(key any) bool {
	seen := s.seen[key]
	s.seen[key] = true
	return !seen
}

// Read goes through a project.
func Read(run *engine.Engine, content *Content) *Findings {
	s := &checker{Engine: run, seen: map[any]bool{}, Findings: Findings{Native: map[Name][]diag.Pos{}, Bridged: map[Name][]diag.Pos{}}}
	s.plugins, _ = run.Foreign.(template.Plugins)
	for _, path := range content.Playbooks {
		pb, err := run.Loader().Load(path)
		if s.problem(err, diag.Pos{File: path}); err != nil {
			continue
		}
		for _, play := range pb.Plays {
			s.play(play)
		}
	}
	for _, dir := range content.Roles {
		if !s.seen[dir] {
			s.role(dir, content.Dirs[0], "")
		}
	}
	for len(s.roles) > 0 { // reading one may find more
		use := s.roles[0]
		s.roles = s.roles[1:]
		s.restOfRole(use)
	}
	for _, path := range content.VarsFiles {
		s.varsFile(path)
	}
	return &s.Findings
}

func (s *checker) problem(err error, pos diag.Pos) {
	if err == nil {
		return
	}
	if located := diag.Locate(err, diag.Playbook, pos); s.first(located.Pos.String() + located.Error()) {
		s.Problems = append(s.Problems, located)
	}
}

func (s *checker) play(play *playbook.Play) {
	s.problem(s.CheckStrategy(play), play.Pos)
	s.templates(play.PlayVars, false, play.Pos)
	s.problem(s.Review(play, s.task), play.Pos)
}

// role reads a role, or one of its task files, as a play that imports it would.
func (s *checker) role(dir, playDir, file string) {
	options := value.DictOf("name", dir)
	if file != "" {
		options.Set("tasks_from", file)
	}
	play, err := s.Loader().Play(value.DictOf("hosts", "all", "tasks", []any{value.DictOf("import_role", options)}), playDir)
	if s.problem(err, diag.Pos{File: dir}); err == nil {
		s.play(play)
	}
}

// restOfRole reads the files of a role that only a run could tell it needs.
func (s *checker) restOfRole(use *playbook.Task) {
	dir := use.Role.Path
	for _, folder := range []string{"tasks", "defaults", "vars", "templates"} {
		_ = filepath.WalkDir(filepath.Join(dir, folder), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || entry.IsDir(): // a role need not have each folder
			case folder == "templates":
				s.templateFile(path)
			case !isYAML(path):
			case folder != "tasks":
				s.varsFile(path)
			case s.first(path):
				s.role(dir, use.Play.Dir, path)
			}
			return nil
		})
	}
}

func (s *checker) varsFile(path string) {
	if !userfile.Encrypted(path) || len(s.Files.Keyring.Secrets) > 0 {
		data, err := s.Files.Data(path)
		s.problem(err, diag.Pos{File: path})
		s.templates(data, false, diag.Pos{File: path})
	}
}

func (s *checker) templateFile(path string) {
	if data, err := os.ReadFile(path); err == nil && strings.HasSuffix(path, ".j2") {
		// A task may give a template other delimiters, so what does not parse here is no problem yet.
		uses, _ := template.InspectFile(path, string(data))
		s.uses(uses)
	}
}

func (s *checker) task(t *engine.Reviewed) {
	s.seen[t.Pos.File] = true
	if t.Role != nil && s.first(t.Role.Path) {
		s.Roles++
		s.roles = append(s.roles, t.Task)
	}
	if !s.first(t.Pos) {
		return
	}
	s.Tasks++
	for _, problem := range t.Problems {
		s.problem(problem, t.Pos)
	}
	if t.Action != nil {
		s.use(Name{"module", t.Action.Name}, t.Pos, t.Action.Native)
	}
	if t.LoopLookup != "" {
		s.uses([]template.Use{{Kind: template.Lookup, Name: t.LoopLookup, Pos: t.Pos}})
	}
	for name, v := range t.Args.All() {
		s.templates(v, name == "that" && t.Builtin() == "assert", t.Args.Where(name).Value.Or(t.Pos))
	}
	for _, vars := range t.Vars {
		s.templates(vars, false, t.Pos)
	}
	conditions := []playbook.Keyword{playbook.When, playbook.ChangedWhen, playbook.FailedWhen, playbook.Until}
	for keyword, setting := range t.Keywords {
		for _, item := range setting.All() {
			s.templates(item.Value, slices.Contains(conditions, playbook.Keyword(keyword)), item.Pos)
		}
	}
}

// templates notes the plugins that v names, and its mistakes. Pos stands in for the places that are not known.
func (s *checker) templates(v any, asExpr bool, pos diag.Pos) {
	uses, problems := template.Inspect(v, asExpr)
	for i := range uses {
		uses[i].Pos = uses[i].Pos.Or(pos)
	}
	s.uses(uses)
	for _, problem := range problems {
		s.problem(problem, pos)
	}
}

func (s *checker) uses(uses []template.Use) {
	for _, use := range uses {
		switch native := template.Native(use.Kind, use.Name); {
		case native || s.plugins != nil && s.plugins.Has(use.Kind, use.Name):
			s.use(Name{string(use.Kind), use.Name}, use.Pos, native)
		default:
			s.problem(diag.Errorf(diag.Template, use.Pos, "There is no %s named '%s'.", use.Kind, use.Name).
				WithHint(diag.DidYouMean(use.Name, shortNames(use.Kind))), use.Pos)
		}
	}
}

func shortNames(kind template.Kind) []string {
	var names []string
	for _, name := range template.Names(kind) {
		names = append(names, name[strings.LastIndexByte(name, '.')+1:])
	}
	return names
}

func (s *checker) use(name Name, pos diag.Pos, native bool) {
	if !s.first([2]any{name, pos}) {
		return
	}
	if native {
		s.Native[name] = append(s.Native[name], pos)
	} else {
		s.Bridged[name] = append(s.Bridged[name], pos)
	}
}
