package inspect

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/muster/muster/internal/wire"
)

// Env is what a task has of its own. A helper runs many tasks at once, so none of it is set in the process.
type Env struct {
	// Dir is the working folder; empty for the helper's.
	Dir string
	// Vars holds NAME=value pairs on top of the helper's environment.
	Vars []string
	// TempDir and OpenFiles are as in a [wire.Call].
	TempDir   string
	OpenFiles int
}

// EnvOf returns that of a call.
func EnvOf(call *wire.Call) Env {
	return Env{Dir: call.Dir, Vars: call.Env, TempDir: call.TempDir, OpenFiles: call.OpenFiles}
}

// All returns the task's environment. Of two entries with one name, the later counts.
func (e *Env) All() []string { return append(os.Environ(), e.Vars...) }

// Lookup returns a variable of the task's environment.
func (e *Env) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(e.Vars) {
		if text, ok := strings.CutPrefix(entry, name+"="); ok {
			return text, true
		}
	}
	return os.LookupEnv(name)
}

// Get returns a variable of the task's environment, or "".
func (e *Env) Get(name string) string {
	text, _ := e.Lookup(name)
	return text
}

func (*Env) loginPath() string { return cmp.Or(os.Getenv("PATH"), "/bin:/usr/bin") }

// Abs returns the path to hand to the operating system: a relative one is taken from the task's folder. It is not
// cleaned, since ".." after a link and a final slash both have a meaning.
func (e *Env) Abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	dir := e.Dir
	if dir == "" {
		var err error
		if dir, err = os.Getwd(); err != nil {
			return path // the folder is gone, and whoever uses the path will be told so
		}
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}

// UID returns the id of the user as whom the task runs.
func (*Env) UID() int64 { return int64(os.Geteuid()) }

// GID returns the id of the group as which the task runs.
func (*Env) GID() int64 { return int64(os.Getegid()) }

// Hostname returns the kernel's name for the host.
func (*Env) Hostname() (string, error) { return os.Hostname() }

// Umask returns the permission bits that new files do not get.
func (*Env) Umask() uint32 { return umask() }

// umask does not use the system call, which cannot read the mask without changing it under every other task.
var umask = sync.OnceValue(func() uint32 {
	status, _ := readText("/proc/self/status")
	_, text, found := strings.Cut(status, "\nUmask:")
	if !found {
		out, _ := exec.Command("/bin/sh", "-c", "umask").Output()
		text = string(out)
	}
	text, _, _ = strings.Cut(text, "\n")
	mask, err := strconv.ParseUint(strings.TrimSpace(text), 8, 32)
	if err != nil {
		return 0o022
	}
	return uint32(mask)
})
