package overlay

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/inspect"
)

// systemFolders are where a package, a service or one of the system's tools may write.
var systemFolders = []string{"/etc", "/usr", "/var", "/run", "/opt", "/srv", "/boot", "/bin", "/sbin", "/lib", "/lib64", "/proc", "/sys"}

// run takes in what is known of a program's effects, and reports whether that is all of them.
func (v *View) run(action act.Program) (foreseen bool) {
	c := action.Program().Cmd
	reason := "an earlier task runs " + filepath.Base(c.Argv[0])
	switch a := action.(type) {
	case act.Account:
		if v.editAccount(a) {
			return true
		}
		v.doubtPaths(reason, append(slices.Clip(systemFolders), "/home")...)
	case act.Packages:
		if a.Upkeep {
			v.doubtPaths("an earlier step refreshes what the package manager knows", "/var/lib/apt", "/var/lib/pacman", "/var/cache")
			return false
		}
		v.doubtPaths("an earlier task changes packages, whose files are not known", systemFolders...)
	case act.Unit:
		v.doubtPaths("an earlier task has the init system "+strings.TrimSpace(a.Verb+" "+a.Name), "/run", "/var", "/proc", "/etc/systemd", "/etc/init.d", "/etc/runlevels")
		v.doubtPaths(reason, inspect.Glob(v.real, "/etc/rc?.d")...)
		return false
	case act.Mount:
		v.doubtPaths("an earlier task changes what is mounted at "+a.Point, a.Point, "/proc/self/mounts", "/proc/mounts", "/etc/mtab")
		return false
	case act.Switch:
		v.doubtPaths("an earlier task changes "+a.Name, "/run")
		return false
	case act.Sysctl:
		v.doubtSettings(a)
		return true
	default:
		v.doubtPaths(reason, systemFolders...)
	}
	for _, word := range append(slices.Clone(c.Argv[1:]), c.Dir) {
		if _, path, _ := strings.Cut("="+word, "=/"); path != "" {
			v.doubtPaths(reason, "/"+path)
		}
	}
	if program := filepath.Dir(c.Argv[0]); filepath.Base(program) == "bin" { // as pip's in a virtualenv
		v.doubtPaths(reason, filepath.Dir(program))
	}
	return false
}

// doubtSettings is for the kernel settings that an action sets, or that the file which it loads has.
func (v *View) doubtSettings(a act.Sysctl) {
	names := a.Name + "="
	if a.Name == "" {
		names, _ = v.ReadFile(a.Argv[len(a.Argv)-1]) // the module has just read it
	}
	for line := range strings.Lines(names) {
		if name, _, ok := strings.Cut(line, "="); ok {
			v.doubtPaths("an earlier task sets "+strings.TrimSpace(name), inspect.SysctlPath(strings.TrimSpace(name)))
		}
	}
}

// Spread is for a task whose findings are in doubt, and which may therefore do something else than was foreseen: to the
// files that it has looked at or, with none, to whatever the system's tools change.
func (v *View) Spread(reason string, files []string) {
	if len(files) == 0 {
		files = systemFolders
	}
	switch {
	case v.editsAccounts():
		files = append(slices.Clip(files), "/home", tables)
	case v.module == "cron":
		files = append(slices.Clip(files), "/\x00answers")
	}
	v.doubtPaths(reason, files...)
}
