package inspect

import (
	"cmp"
	"hash"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/wire"
)

// Exists reports whether a path leads to anything that can be seen.
func Exists(host Reader, path string) bool {
	inode, _ := host.Stat(path)
	return inode != nil
}

// IsDir reports whether a path leads to a folder.
func IsDir(host Reader, path string) bool {
	inode, _ := host.Stat(path)
	return inode.IsDir()
}

// RealPath returns the absolute path with every link resolved. What does not exist stays as it was written.
func RealPath(host Reader, path string) string {
	return pathexpand.Real(host.Env().Abs(path), host.Readlink)
}

// List returns what is in a folder, by name.
func List(host Reader, dir string) ([]fs.DirEntry, error) {
	entries, err := host.ReadDir(dir)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Names is [List] for callers to whom a folder that cannot be read is empty.
func Names(host Reader, dir string) []string {
	entries, _ := List(host, dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Present reports whether there is anything at a path, be it a link that leads nowhere.
func Present(host Reader, path string) bool {
	inode, _ := host.Lstat(path)
	return inode != nil
}

// Glob returns the paths that match a pattern, in order.
func Glob(host Reader, pattern string) []string {
	return glob.Find(pattern, glob.Tree{
		Names:  func(dir string) []string { return Names(host, dir) },
		Exists: func(path string) bool { return Present(host, path) },
	})
}

// Expand expands $VAR and ${VAR}, and then a leading ~ or ~user. What is not known stays as it was written.
func Expand(host Reader, path string) string {
	return pathexpand.All(path, host.Env().Lookup, func(name string) (string, bool) {
		user, _ := FindUser(host, cmp.Or(name, strconv.FormatInt(host.Env().UID(), 10)))
		if user == nil {
			return "", false
		}
		return user.Home, true
	})
}

// TempFolders returns the places for a task's temporary files, the best first. The user's choice counts only where no other
// account could replace what is made there.
func TempFolders(host Reader) []string {
	env := host.Env()
	folders := []string{env.Abs(cmp.Or(env.Get("TMPDIR"), "/tmp")), "/var/tmp", env.Get("HOME")}
	chosen := env.Abs(Expand(host, env.TempDir))
	if found, _ := host.Stat(chosen); found.IsDir() && (int64(found.Uid) == env.UID() || found.Perm()&unix.S_ISVTX != 0) && host.Access(chosen, unix.W_OK) == nil {
		return append([]string{chosen}, folders...)
	}
	return folders
}

// Payload returns a file as content to read or write. It has no checksum.
func Payload(host Reader, path string, size int64) wire.Payload {
	return wire.Payload{Size: size, Open: func() (io.ReadCloser, error) { return host.Open(path) }}
}

// Checksum returns a file's digest in hexadecimal.
func Checksum(host Reader, path string, digest hash.Hash) (string, error) {
	return Payload(host, path, 0).Digest(digest)
}

// SysctlPath returns the file of a kernel setting.
// It follows sysctl in that, where the first separator is a dot, a slash stands for a dot in a name.
func SysctlPath(name string) string {
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '.' {
		name = strings.NewReplacer(".", "/", "/", ".").Replace(name)
	}
	return "/proc/sys/" + name
}

// StrayLink returns a link on the way to a folder by which an account other than root and the task's own leads out of what
// it owns, or "". Writing through one would give that account a say over another's files.
func StrayLink(host Reader, dir string) string {
	for ; len(dir) > 1; dir = filepath.Dir(dir) {
		link, _ := host.Lstat(dir)
		if !link.IsLink() || link.Uid == 0 || int64(link.Uid) == host.Env().UID() {
			continue
		}
		if target, _ := host.Lstat(RealPath(host, dir)); target == nil || target.Uid != link.Uid {
			return dir
		}
	}
	return ""
}
