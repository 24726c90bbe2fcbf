package check

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/userfile"
)

// Content is the playbooks and roles of a project.
type Content struct {
	// Named are those of the playbooks that were not found by looking through a folder.
	Playbooks, Named []string
	// Roles are folders, and VarsFiles the files under group_vars and host_vars.
	Roles, VarsFiles []string
	// Dirs are the top folders of the project, in which collections are looked for.
	Dirs []string
	// Configs are the files called ansible.cfg in the folders that were looked through.
	Configs []string

	// imports holds the playbooks that each one imports by a fixed name.
	imports map[string][]string
}

// Find looks through each path that is a folder. A file is a playbook, unless it belongs to a role or to the inventory.
func Find(paths []string) (*Content, error) {
	c := &Content{imports: map[string][]string{}}
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			c.noteNamed(path)
			continue
		}
		c.Dirs = append(c.Dirs, path)
		if err := filepath.WalkDir(path, func(at string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return c.note(at, entry, at == path)
		}); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Content) noteNamed(path string) {
	role := filepath.Dir(path)
	for role != "/" && !isRole(role) {
		role = filepath.Dir(role)
	}
	switch other := userfile.Exists(path) && !c.isPlaybook(path); {
	case other && isInventoryVars(path):
		c.VarsFiles, c.Dirs = append(c.VarsFiles, path), append(c.Dirs, ".")
	case other && role != "/":
		c.Roles, c.Dirs = append(c.Roles, role), append(c.Dirs, filepath.Dir(filepath.Dir(role)))
	default:
		c.Playbooks, c.Named, c.Dirs = append(c.Playbooks, path), append(c.Named, path), append(c.Dirs, filepath.Dir(path))
	}
}

func isRole(dir string) bool {
	return userfile.Exists(filepath.Join(dir, "tasks/main.yml")) || userfile.Exists(filepath.Join(dir, "tasks/main.yaml"))
}

func isInventoryVars(path string) bool {
	return strings.Contains(path, "/group_vars/") || strings.Contains(path, "/host_vars/")
}

// Roots returns the playbooks without those that one of the rest imports, which are read in their place there.
func (c *Content) Roots() []string {
	imported, covered := map[string]bool{}, map[string]bool{}
	for _, paths := range c.imports {
		for _, path := range paths {
			imported[path] = true
		}
	}
	var cover func(path string)
	cover = func(path string) {
		for _, inner := range c.imports[path] {
			if !covered[inner] {
				covered[inner] = true
				cover(inner)
			}
		}
	}
	for _, path := range c.Playbooks {
		if !imported[path] {
			cover(path)
		}
	}
	return slices.DeleteFunc(slices.Clone(c.Playbooks), func(path string) bool { return covered[path] && !slices.Contains(c.Named, path) })
}

// hasRole reports whether a role that is asked for by a name lies somewhere in the project.
func (c *Content) hasRole(name string) bool {
	return name != "" && slices.ContainsFunc(c.Roles, func(dir string) bool { return filepath.Base(dir) == filepath.Base(name) })
}

func (c *Content) note(path string, entry fs.DirEntry, top bool) error {
	switch name := entry.Name(); {
	case entry.IsDir() && !top && (name[0] == '.' || slices.Contains([]string{"ansible_collections", "templates", "files", "molecule", "node_modules", "site-packages"}, name)):
		return filepath.SkipDir
	case entry.IsDir() && !top && name == "tests" && isRole(filepath.Dir(path)): // they are run from elsewhere, as molecule's are
		return filepath.SkipDir
	case entry.IsDir():
		if isRole(path) {
			c.Roles = append(c.Roles, path)
		}
	case isInventoryVars(path):
		if extension := filepath.Ext(name); name[0] != '.' && (extension == "" && !strings.HasSuffix(name, "~") || isYAML(name)) {
			c.VarsFiles = append(c.VarsFiles, path)
		}
	case name == "ansible.cfg":
		c.Configs = append(c.Configs, path)
	case isYAML(name) && c.isPlaybook(path):
		c.Playbooks = append(c.Playbooks, path)
	}
	return nil
}

func isYAML(name string) bool { return filepath.Ext(name) == ".yml" || filepath.Ext(name) == ".yaml" }

// isPlaybook tells a playbook from other YAML. A file that does not parse is one if it has the look of one, so that its
// mistake is reported.
func (c *Content) isPlaybook(path string) bool {
	data, _ := os.ReadFile(path)
	text := string(data)
	if !strings.Contains(text, "hosts") && !strings.Contains(text, "import_playbook") {
		return false
	}
	parsed, err := yaml.Parse(data, yaml.Options{})
	if err != nil {
		return strings.Contains(text, "- hosts:") || strings.Contains(text, "\n  hosts:")
	}
	list, _ := parsed.(*value.List)
	if list == nil {
		return false
	}
	plays := false
	for _, item := range list.Items {
		d, _ := item.(*value.Dict)
		for _, key := range []string{"import_playbook", "ansible.builtin.import_playbook"} {
			if name, fixed := d.At(key).(string); fixed {
				c.imports[path] = append(c.imports[path], filepath.Join(filepath.Dir(path), name))
			}
			plays = plays || d.Has(key) || d.Has("hosts")
		}
	}
	return plays
}
