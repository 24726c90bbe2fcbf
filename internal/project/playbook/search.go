package playbook

import (
	"path/filepath"
	"slices"
)

// A hop is an import or an include on the way from a play to a task.
type hop struct {
	// dir is the folder of a task file as its name was written, or the path of a role.
	dir string
	// role is true where the hop brought in a role, and dynamic where it was include_tasks.
	role, dynamic bool
}

// findTasks returns the task file that an import or an include names. Where there is none, it returns the place beside
// the play.
//
// Ansible does not look beside the file that holds the task. It looks in the folders that the imports and includes on
// the way have named, and in a role an include prefers the role's own folder to those, while an import does not.
func (t *Task) findTasks(name string) string {
	var dirs []string
	if t.Role == nil {
		dirs = t.dirsInPlay()
	} else {
		dirs = t.dirsInRole()
	}
	for _, dir := range dirs {
		if path := absolute(dir, name); isFile(path) {
			return path
		}
	}
	return absolute(t.Play.Dir, name)
}

func (t *Task) dirsInPlay() []string {
	var dirs []string
	for i, named := range namedDirs(t.hops) {
		dirs = append(dirs, absolute(t.Play.Dir, named))
		if i == 0 && looksLikeRole(t.Play.Dir) {
			dirs = append(dirs, filepath.Join(t.Play.Dir, "tasks"))
		}
		dirs = append(dirs, named, t.Play.Dir)
	}
	return dirs
}

func (t *Task) dirsInRole() []string {
	kind := "tasks"
	if t.Handler {
		kind = "handlers"
	}
	hops, own := t.hops, filepath.Join(t.Role.Path, kind)
	var bases []string
	if t.Includes() {
		bases = append(bases, t.Role.Path)
	} else {
		hops = seenByImport(hops)
	}
	for _, named := range namedDirs(hops) {
		base := absolute(own, named)
		if base == filepath.Join(t.Role.Path, "tasks") {
			base = t.Role.Path
		}
		bases = append(bases, base)
	}
	var dirs []string
	for _, base := range append(bases, t.Role.Path) {
		dirs = append(dirs, filepath.Join(base, kind))
		if t.Includes() || base == t.Role.Path {
			dirs = append(dirs, filepath.Join(base, "tasks"))
		}
		dirs = append(dirs, kind, base, filepath.Join(t.Play.Dir, kind), t.Play.Dir)
	}
	return dirs
}

// seenByImport drops the hops outside the role. The role's own stays if the import is read later than the role is.
func seenByImport(hops []hop) []hop {
	for i, h := range slices.Backward(hops) {
		if h.role && slices.ContainsFunc(hops[i:], func(h hop) bool { return h.dynamic }) {
			return hops[i:]
		} else if h.role {
			return hops[i+1:]
		}
	}
	return hops
}

// namedDirs returns the folder that the last hop named, then that inside the folder of the hop before it, and so on.
func namedDirs(hops []hop) []string {
	var dirs []string
	dir := ""
	for _, h := range slices.Backward(hops) {
		if filepath.IsAbs(dir) {
			dir = ""
		}
		if dir = filepath.Join(h.dir, dir); len(dirs) == 0 || dir != dirs[len(dirs)-1] {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func looksLikeRole(dir string) bool {
	return slices.ContainsFunc([]string{"main", "tasks/main", "meta/main"}, func(name string) bool {
		base := filepath.Join(dir, name)
		return isFile(base+".yml") || isFile(base+".yaml") || isFile(base)
	})
}
