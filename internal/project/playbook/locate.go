package playbook

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/userfile"
)

// locate finds the role's folder, and refuses a role that depends on itself.
func (r *reader) locate(use roleUse, outer *Context) error {
	if !r.locateInCollection(use, outer.Collections()) {
		if err := r.locateInFolders(use, outer); err != nil {
			return err
		}
	}
	for role := use.Dependent; role != nil; role = role.Dependent {
		if role.Path == use.Path {
			return errorf(use.pos, "A recursion loop was detected with the roles specified: '%s' depends on itself.", use.name)
		}
	}
	return nil
}

func (r *reader) locateInFolders(use roleUse, outer *Context) error {
	dirs := append([]string{filepath.Join(outer.Play.Dir, "roles")}, r.RolesPath...)
	if use.Dependent != nil {
		dirs = append(dirs, filepath.Dir(use.Dependent.Path))
	}
	dirs = append(dirs, outer.Play.Dir)
	if err := r.Files.CheckPath(use.name); err != nil {
		return err
	}
	expanded := userfile.Expand(use.name, os.LookupEnv)
	for _, dir := range append(dirs, ".") {
		if path := absolute(dir, expanded); use.name != "" && isDir(path) {
			if use.Name, use.Path = use.name, path; dir == "." || expanded != use.name && filepath.IsAbs(expanded) {
				use.Name = filepath.Base(path)
			}
			return nil
		}
	}
	var near []string
	for _, dir := range dirs {
		near = append(near, entries(dir)...)
	}
	return MissingError{Role: use.name}.at(use.pos, "The role '%s' was not found in: %s", use.name, strings.Join(dirs, ":")).
		WithHint(cmp.Or(diag.DidYouMean(use.name, near), "Install it with 'muster galaxy install', or add its folder to roles_path."))
}

func (r *reader) locateInCollection(use roleUse, search []string) bool {
	name := use.name
	if owner, rest, qualified := collection.Split(name); qualified {
		search, name = []string{owner}, rest
	}
	for _, owner := range search {
		dir, installed := r.Collections.Dir(owner)
		if path := filepath.Join(dir, "roles", strings.ReplaceAll(name, ".", "/")); installed && isDir(path) {
			use.Name, use.Collection, use.Path = name, owner, path
			return true
		}
	}
	return false
}

// roleFile finds the file that a role reads from one of its folders: main, or the one that an option names.
func roleFile(use roleUse, folder string, allowDir bool) (string, error) {
	given := ""
	if v := use.options.At(folder + "_from"); v != nil {
		given = value.Str(v)
	}
	base := absolute(filepath.Join(use.Path, folder), cmp.Or(given, "main"))
	extensions := []string{".yml", ".yaml", ".json", ""}
	if given != "" {
		extensions = []string{"", ".yml", ".yaml", ".json"}
	}
	for _, extension := range extensions {
		switch path := base + extension; {
		case !isFile(path) && (!allowDir || !isDir(path)):
		case !within(path, use.Path):
			return "", errorf(use.pos, "Failed loading '%s' for role (%s) as it is not inside the expected role path: '%s'",
				path, use.Name, filepath.Join(use.Path, folder))
		default:
			return path, nil
		}
	}
	if given != "" {
		return "", MissingError{}.at(use.pos, "Could not find specified file in role: %s/%s", folder, given).
			WithHint(diag.DidYouMean(given+".yml", entries(filepath.Join(use.Path, folder))))
	}
	return "", nil
}

func (l *Loader) findPlaybook(dir, name string) string {
	if owner, rest, qualified := collection.Split(name); qualified {
		if root, installed := l.Collections.Dir(owner); installed {
			for _, file := range []string{rest, strings.ReplaceAll(rest, ".", "/")} {
				base := filepath.Join(root, "playbooks", file)
				if path := firstFile(base); path != "" {
					return path
				} else if isFile(base) {
					return base
				}
			}
		}
	}
	return absolute(dir, name)
}

// firstFile returns base with the first extension of a data file under which it exists, or "".
func firstFile(base string) string {
	for _, extension := range []string{".yml", ".yaml", ".json"} {
		if isFile(base + extension) {
			return base + extension
		}
	}
	return ""
}

// absolute resolves a path that the user wrote, from dir.
func absolute(dir, name string) string {
	if strings.HasPrefix(name, "~") {
		name = userfile.Expand(name, os.LookupEnv)
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if path, err := filepath.Abs(name); err == nil {
		return path
	}
	return name
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// entries lists a folder, for suggestions. One that cannot be read suggests nothing.
func entries(dir string) []string {
	found, _ := os.ReadDir(dir)
	names := make([]string, len(found))
	for i, entry := range found {
		names[i] = entry.Name()
	}
	return names
}

func within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
