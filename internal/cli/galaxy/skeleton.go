package galaxy

import (
	"cmp"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
)

//go:embed all:skeleton
var skeletons embed.FS

// Skeleton is what a new role or collection is made from.
type Skeleton struct {
	// Dir has its files, of which those that end in .j2 are templates. Empty stands for muster's own.
	Dir string
	// Ignore has regular expressions for the paths in Dir to leave out.
	Ignore    []string
	Templates *template.Engine
	// Vars add to the variables that the templates have, and override them.
	Vars *value.Dict
}

// InitRole makes a new role in Dir.
func (in *Installer) InitRole(name string, from Skeleton) error {
	err := in.create("role", name, from, value.DictOf("role_name", name, "author", "your name", "description", "your role description",
		"company", "your company (optional)", "license", "license (GPL-2.0-or-later, MIT, etc)", "min_ansible_version", "2.2", "dependencies", []any{},
		"issue_tracker_url", "http://example.com/issue/tracker", "repository_url", "http://example.com/repository",
		"documentation_url", "http://docs.example.com", "homepage_url", "http://example.com"))
	if err == nil {
		in.sayf("- Role %s was created successfully", name)
	}
	return err
}

// InitCollection makes a new collection in Dir.
func (in *Installer) InitCollection(name string, from Skeleton) error {
	if !isCollectionName(name) {
		return failf(diag.Pos{}, "Invalid collection name '%s', name must be in the format <namespace>.<collection>.", name).
			WithHint("Each half may have only letters, digits and _.")
	}
	namespace, short, _ := strings.Cut(name, ".")
	err := in.create("collection", relativeDir(name), from, value.DictOf("namespace", namespace, "collection_name", short, "version", "1.0.0",
		"readme", "README.md", "authors", []any{"your name <example@domain.com>"}, "description", "your collection description",
		"license", []any{"GPL-2.0-or-later"}, "build_ignore", []any{}, "repository", "http://example.com/repository",
		"documentation", "http://docs.example.com", "homepage", "http://example.com", "issues", "http://example.com/issue/tracker"))
	if err == nil {
		in.sayf("- Collection %s was created successfully", name)
	}
	return err
}

func (in *Installer) create(kind, name string, from Skeleton, vars *value.Dict) error {
	path := filepath.Join(in.Dir, name)
	if filepath.IsAbs(name) {
		path = name
	}
	switch info, err := os.Lstat(path); {
	case name == "" || slices.Contains([]string{".", "..", "/"}, filepath.Base(filepath.Clean(name))):
		return failf(diag.Pos{}, "'%s' is not a name for a %s.", name, kind)
	case err == nil && !info.IsDir():
		return failf(diag.Pos{}, "- the path %s already exists, but is a file - aborting", path)
	case err == nil && !in.Force:
		return failf(diag.Pos{}, "- the directory %s already exists.", path).WithHint("--force replaces it, and all that it holds is lost.")
	}
	vars.Set("ansible_plugin_list_dir", "https://docs.ansible.com/ansible-core/devel/plugins/plugins.html")
	vars.Update(from.Vars)
	in.Dir = filepath.Dir(filepath.Clean(path))
	return in.staged(func() error {
		tree, err := in.newTree()
		if err != nil {
			return err
		}
		if from.Dir == "" {
			own, _ := fs.Sub(skeletons, "skeleton/"+kind) // the name is valid
			from.Dir, from.Ignore = tree+".skeleton", []string{`.*\.git_keep$`}
			err = os.CopyFS(from.Dir, own)
		}
		if err == nil {
			err = from.expand(tree, vars, kind == "role")
		}
		if err != nil {
			return diag.Locate(err, diag.Config, diag.Pos{})
		}
		return in.place(tree, filepath.Base(path))
	})
}

// expand writes the skeleton into a tree. The templates of a role are for its tasks to render.
func (s Skeleton) expand(tree string, vars *value.Dict, isRole bool) error {
	var ignored []*pyregex.Regexp
	for _, pattern := range s.Ignore {
		re, err := pyregex.Compile(pattern, 0)
		if err != nil {
			return failf(diag.Pos{}, "The pattern '%s' of what to leave out of a skeleton is not valid: %w", pattern, err)
		}
		ignored = append(ignored, re)
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return failf(diag.Pos{}, "- the skeleton path '%s' is not a folder", s.Dir)
	}
	return fs.WalkDir(os.DirFS(s.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		source, dest := filepath.Join(s.Dir, name), filepath.Join(tree, name)
		skip := name != "." && slices.ContainsFunc(ignored, func(re *pyregex.Regexp) bool {
			found, _ := re.Match(name) // one that gives up has not matched
			return found != nil
		})
		if entry.IsDir() && (skip || userfile.Same(source, filepath.Dir(filepath.Dir(tree)))) {
			return fs.SkipDir
		} else if skip {
			return nil
		} else if entry.IsDir() {
			return os.Mkdir(dest, 0o777)
		}
		if plain, ok := strings.CutSuffix(dest, ".j2"); ok && (!isRole || !strings.HasPrefix(name, "templates/")) {
			text, err := s.Templates.With(vars).File(source, template.FileOptions{})
			return cmp.Or(err, os.WriteFile(plain, []byte(text), 0o666))
		}
		if target, err := os.Readlink(source); err == nil {
			return os.Symlink(target, dest)
		}
		return copyFile(source, dest)
	})
}
