package check

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
)

// Content is the playbooks and roles of a project.
type Content struct {
	Playbooks []string
	// Roles are folders, and VarsFiles the files under group_vars and host_vars.
	Roles, VarsFiles []string
	// Dirs are the top folders of the project, in which collections are looked for.
	Dirs []string
}

// Find takes each path that is a file as a playbook, and looks through each that is a folder.
func Find(paths []string) (*Content, error) {
	c := &Content{}
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			c.Playbooks, c.Dirs = append(c.Playbooks, path), append(c.Dirs, filepath.Dir(path))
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

func (c *Content) note(path string, entry fs.DirEntry, top bool) error {
	switch name := entry.Name(); {
	case entry.IsDir() && !top && (name[0] == '.' || slices.Contains([]string{"ansible_collections", "templates", "files", "molecule"}, name)):
		return filepath.SkipDir
	case entry.IsDir():
		if mains, _ := filepath.Glob(filepath.Join(path, "tasks", "main.y*ml")); len(mains) > 0 {
			c.Roles = append(c.Roles, path)
		}
	case strings.Contains(path, "/group_vars/") || strings.Contains(path, "/host_vars/"):
		if extension := filepath.Ext(name); extension == "" || isYAML(name) {
			c.VarsFiles = append(c.VarsFiles, path)
		}
	case isYAML(name) && isPlaybook(path):
		c.Playbooks = append(c.Playbooks, path)
	}
	return nil
}

func isYAML(name string) bool { return filepath.Ext(name) == ".yml" || filepath.Ext(name) == ".yaml" }

// isPlaybook tells a playbook from other YAML. A file that does not parse is one if it has the look of one, so that its
// mistake is reported.
func isPlaybook(path string) bool {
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
	return list != nil && slices.ContainsFunc(list.Items, func(item any) bool {
		d, _ := item.(*value.Dict)
		return d.Has("hosts") || d.Has("import_playbook") || d.Has("ansible.builtin.import_playbook")
	})
}
