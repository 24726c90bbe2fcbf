package module

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Inode is what the kernel says of a file. A nil Inode is a file that does not exist, and is of no kind.
type Inode struct{ unix.Stat_t }

// Lstat describes a path, without following a final link. It returns nil where there is nothing.
func (r *Reader) Lstat(path string) (*Inode, error) { return stat(unix.Lstat, r.Abs(path)) }

// Stat describes what a path leads to. It returns nil where there is nothing.
func (r *Reader) Stat(path string) (*Inode, error) { return stat(unix.Stat, r.Abs(path)) }

func stat(call func(string, *unix.Stat_t) error, path string) (*Inode, error) {
	inode := &Inode{}
	switch err := call(path, &inode.Stat_t); {
	case err == nil:
		return inode, nil
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR):
		return nil, nil
	default:
		return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
}

// Exists reports whether a path leads to anything that can be seen.
func (r *Reader) Exists(path string) bool {
	inode, _ := r.Stat(path)
	return inode != nil
}

// IsDir reports whether a path leads to a folder.
func (r *Reader) IsDir(path string) bool {
	inode, _ := r.Stat(path)
	return inode.IsDir()
}

// maxLinks is how many links one path may pass through, as in the kernel.
const maxLinks = 40

// RealPath returns the absolute path with every link resolved. What does not exist stays as it was written.
func (r *Reader) RealPath(path string) string { return RealPath(r.Abs(path)) }

// RealPath is [Reader.RealPath] for a path that is absolute already.
func RealPath(path string) string {
	resolved, rest := "", path
	for links := 0; rest != ""; {
		var name string
		switch name, rest, _ = strings.Cut(rest, "/"); name {
		case "", ".":
			continue
		case "..":
			resolved = resolved[:max(strings.LastIndexByte(resolved, '/'), 0)]
			continue
		}
		target, err := os.Readlink(resolved + "/" + name)
		if err != nil || links == maxLinks {
			resolved += "/" + name
			continue
		}
		if links, rest = links+1, target+"/"+rest; strings.HasPrefix(target, "/") {
			resolved = ""
		}
	}
	return "/" + strings.TrimPrefix(resolved, "/")
}

// Is reports whether the file is of a kind, such as unix.S_IFIFO.
func (i *Inode) Is(kind uint32) bool { return i != nil && i.bits()&unix.S_IFMT == kind }

// IsDir reports whether the file is a folder.
func (i *Inode) IsDir() bool { return i.Is(unix.S_IFDIR) }

// IsLink reports whether the file is a symbolic link.
func (i *Inode) IsLink() bool { return i.Is(unix.S_IFLNK) }

// IsRegular reports whether the file is an ordinary one.
func (i *Inode) IsRegular() bool { return i.Is(unix.S_IFREG) }

// Perm returns the permissions, with the setuid, setgid and sticky bits.
func (i *Inode) Perm() uint32 { return i.bits() & 0o7777 }

func (i *Inode) bits() uint32 { return uint32(i.Mode) } //nolint:unconvert // 16 bits on macOS

// Same reports whether both exist and are one file.
func (i *Inode) Same(other *Inode) bool {
	return i != nil && other != nil && i.Dev == other.Dev && i.Ino == other.Ino
}

// State returns the file's kind as the file module names it: absent, link, directory, hard or file.
func (i *Inode) State() string {
	switch {
	case i == nil:
		return "absent"
	case i.IsLink():
		return "link"
	case i.IsDir():
		return "directory"
	case i.Nlink > 1:
		return "hard"
	}
	return "file"
}

// Octal prints permissions as Ansible's results have them.
func Octal(perm uint32) string { return fmt.Sprintf("0%03o", perm) }

// Modified returns the time at which the content last changed.
func (i *Inode) Modified() time.Time { return time.Unix(i.Mtim.Unix()) }

// ReturnFile adds the return values that describe a path, if it exists: uid, gid, owner, group, mode, state, size.
func (r *Reader) ReturnFile(path string) {
	inode, _ := r.Lstat(path)
	if inode == nil || inode.IsLink() && !r.Exists(path) {
		return
	}
	r.Return("uid", inode.Uid, "gid", inode.Gid, "owner", r.UserName(int64(inode.Uid)), "group", r.GroupName(int64(inode.Gid)),
		"mode", Octal(inode.Perm()), "state", inode.State(), "size", inode.Size)
	if label := r.SELinuxContext(path); label != "" {
		r.Return("secontext", label)
	}
}
