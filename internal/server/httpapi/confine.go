package httpapi

import (
	"bufio"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/service"
)

// project is the folder that requests are kept to, as an absolute path with no symbolic link in it.
type project string

// admitInventories refuses an inventory that is not among those on offer. Any other file would be run if it is
// executable, and otherwise come back as host names or in an error.
func admitInventories(request *service.Request, offered []string) error {
	for _, path := range request.Inventory {
		if !slices.ContainsFunc(offered, func(other string) bool { return filepath.Clean(other) == filepath.Clean(path) }) {
			return errorf(service.Forbidden, "%q is not an inventory of this server, which has %q. Its --inventory can name others.", path, offered)
		}
	}
	return nil
}

// admit refuses a request that would reach past the project's own playbooks, inventories and connection settings.
func (p project) admit(request *service.Request) error {
	if request.Playbook == "" {
		return errorf(service.InvalidRequest, "The request names no playbook.")
	}
	for _, path := range append([]string{request.Playbook}, request.Inventory...) {
		if err := p.admitPath(path); err != nil {
			return err
		}
	}
	if err := p.admitPlaybook(request.Playbook); err != nil {
		return err
	}
	for _, path := range request.Inventory {
		if err := p.admitLinks(filepath.Join(string(p), path), map[string]bool{}); err != nil {
			return err
		}
	}
	for _, variables := range []service.Variables{request.Variables, request.SecretVariables} {
		for name := range variables {
			if reserved(name) {
				return errorf(service.Forbidden, "A request cannot set %q, since such variables say where and how tasks run.", name)
			}
		}
	}
	// No variable is ever evaluated, but a task could write one to a file that later is. A password may hold any text.
	for name, v := range request.Variables {
		var data any
		text, _ := json.Marshal(v)
		if err := json.Unmarshal(text, &data); err != nil || holdsMarkup(data) {
			return errorf(service.Forbidden, "The variable %q looks like a template, and a request carries only data.", name)
		}
	}
	return nil
}

// admitPath refuses the forms that muster would not take as a plain path, such as a list of hosts or ~/file, and hidden
// files, where passwords are kept.
func (p project) admitPath(path string) error {
	if !filepath.IsLocal(path) || strings.ContainsAny(path, ",$~") || isHidden(path) || !p.holds(filepath.Join(string(p), path)) {
		return errorf(service.Forbidden, "%q is not in the project. Give the relative path of a file or folder there that is not hidden.", path)
	}
	return nil
}

func isHidden(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return part != "." && strings.HasPrefix(part, ".") })
}

// playKey matches the key that every play or import has, in YAML or JSON.
var playKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^\x{feff}?[-\s]*|[\[{,]\s*)["']?(hosts|(ansible\.\w+\.)?import_playbook)["']?\s*:`)
})

// admitPlaybook refuses a file that is no playbook. A parser's error would quote a piece of it, decrypted if need be,
// and the plugins beside it would be loaded. It goes by the text, so that a broken playbook still gets its own error.
func (p project) admitPlaybook(path string) error {
	resolved, err := pathexpand.Existing(filepath.Join(string(p), path))
	if info, _ := os.Stat(resolved); err == nil && info != nil && info.Mode().IsRegular() && !isHidden(strings.TrimPrefix(resolved, string(p))) {
		if f, err := os.Open(resolved); err == nil {
			defer f.Close()
			if playKey().MatchReader(bufio.NewReader(io.LimitReader(f, playbookHead))) {
				return nil
			}
		}
	}
	return errorf(service.Forbidden, "%q is not a playbook: a file that is neither hidden nor encrypted, with hosts or import_playbook in it.", path)
}

// playbookHead is how far into a playbook that key is looked for.
const playbookHead = 4 << 20

// admitLinks follows every link in an inventory folder, since each file there is read or run.
func (p project) admitLinks(path string, seen map[string]bool) error {
	resolved, _ := filepath.EvalSymlinks(path)
	if seen[resolved] {
		return nil
	}
	seen[resolved] = true
	entries, _ := os.ReadDir(resolved) // a file has none
	for _, entry := range entries {
		inner := filepath.Join(resolved, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 && !p.holds(inner) {
			return errorf(service.Forbidden, "The inventory's link %q does not lead to a file in the project.", strings.TrimPrefix(inner, string(p)+"/"))
		}
		if err := p.admitLinks(inner, seen); err != nil {
			return err
		}
	}
	return nil
}

// holds reports whether a path exists and, after every link, lies in the project.
func (p project) holds(path string) bool {
	resolved, err := pathexpand.Existing(path)
	if err == nil {
		resolved, err = filepath.Rel(string(p), resolved)
	}
	return err == nil && filepath.IsLocal(resolved)
}

// relative returns those of some absolute paths that are in the project, as a request would name them.
func (p project) relative(paths []string) (inside []string) {
	for _, path := range paths {
		if path, err := filepath.Rel(string(p), path); err == nil && filepath.IsLocal(path) {
			inside = append(inside, path)
		}
	}
	return inside
}

// reserved reports whether a variable is a connection setting, or one that muster itself gives and such settings are
// made from.
func reserved(name string) bool {
	name = strings.TrimLeft(strings.ToLower(name), "_")
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return slices.ContainsFunc([]string{"ansible_", "muster_", "inventory_hostname", "discovered_interpreter"}, hasPrefix) ||
		slices.Contains([]string{
			"hostvars", "groups", "group_names", "play_hosts", "inventory_dir", "inventory_file", "playbook_dir",
			"role_path", "role_name", "role_names", "omit", "vars", "lookup", "query", "q",
		}, name)
}

func holdsMarkup(v any) bool {
	switch v := v.(type) {
	case string:
		return value.HasMarkup(v)
	case []any:
		return slices.ContainsFunc(v, holdsMarkup)
	case map[string]any:
		for key, item := range v {
			if value.HasMarkup(key) || holdsMarkup(item) {
				return true
			}
		}
	}
	return false
}
