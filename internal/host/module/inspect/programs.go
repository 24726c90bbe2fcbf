package inspect

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/process"
)

// Which returns the path of a program on the task's PATH or in an sbin folder, or "".
func Which(host Reader, program string) string {
	return search(host, program, searchPath(host)+systemFolders)
}

// Discover returns the first of some interpreters that the login finds, or "". The task's own PATH has no say, since the
// answer holds for the other tasks too.
func Discover(host Reader, candidates []string) string {
	for _, name := range candidates {
		if path := search(host, name, host.Env().loginPath()+systemFolders); path != "" {
			return path
		}
	}
	return ""
}

const systemFolders = ":/sbin:/usr/sbin:/usr/local/sbin"

// Require is [Which] for a program that the module cannot do without.
func Require(host Reader, program string) (string, error) {
	if path := Which(host, program); path != "" {
		return path, nil
	}
	return "", fail.Errorf("Failed to find required executable %q in paths: %s", program, searchPath(host))
}

func searchPath(host Reader) string { return cmp.Or(host.Env().Get("PATH"), "/bin:/usr/bin") }

func search(host Reader, program, folders string) string {
	if strings.Contains(program, "/") {
		folders = "."
	}
	for _, folder := range filepath.SplitList(folders) {
		path := program
		if !filepath.IsAbs(path) {
			path = host.Env().Abs(filepath.Join(folder, program))
		}
		if inode, _ := host.Stat(path); inode != nil && !inode.IsDir() && host.Access(path, unix.X_OK) == nil {
			return path
		}
	}
	return ""
}

// Locate finds a command's program, folder and environment.
func Locate(host Reader, c process.Cmd) (located process.Located, err error) {
	env := host.Env()
	located = process.Located{Cmd: c, Path: c.Argv[0], WorkDir: cmp.Or(env.Abs(c.Dir), WorkDir(host)), Environ: env.All(), OpenFiles: env.OpenFiles}
	if !c.AsWritten {
		located.Environ = append(located.Environ, "LANGUAGE=C", "LC_ALL=C")
	}
	switch located.Environ = append(located.Environ, c.Env...); {
	case strings.Contains(located.Path, "/"):
	case !c.AsWritten:
		located.Path, err = Require(host, located.Path)
	default:
		if located.Path = search(host, located.Path, searchPath(host)); located.Path == "" {
			err = &fs.PathError{Op: "exec", Path: c.Argv[0], Err: unix.ENOENT}
		}
	}
	return located, err
}

// WorkDir returns the folder in which programs start. That is the task's, unless it is gone or shut to this user, as
// the login's home often is after become: many programs fail in such a folder.
func WorkDir(host Reader) string {
	for _, dir := range []string{strings.TrimSuffix(host.Env().Abs("."), "."), host.Env().Get("HOME"), "/tmp"} {
		if host.Access(dir, unix.R_OK|unix.X_OK) == nil {
			return cmp.Or(strings.TrimSuffix(dir, "/"), "/")
		}
	}
	return "/"
}
