package inspect

import (
	"time"

	"golang.org/x/sys/unix"
)

// Inode is what the kernel says of a file. A nil Inode is a file that does not exist, and is of no kind.
type Inode struct{ unix.Stat_t }

// Is reports whether the file is of a kind, such as unix.S_IFIFO.
func (i *Inode) Is(kind uint32) bool { return i != nil && i.Bits()&unix.S_IFMT == kind }

// IsDir reports whether the file is a folder.
func (i *Inode) IsDir() bool { return i.Is(unix.S_IFDIR) }

// IsLink reports whether the file is a symbolic link.
func (i *Inode) IsLink() bool { return i.Is(unix.S_IFLNK) }

// IsRegular reports whether the file is an ordinary one.
func (i *Inode) IsRegular() bool { return i.Is(unix.S_IFREG) }

// Perm returns the permissions, with the setuid, setgid and sticky bits.
func (i *Inode) Perm() uint32 { return i.Bits() & 0o7777 }

// Bits returns the type and the permissions.
func (i *Inode) Bits() uint32 { return uint32(i.Mode) } //nolint:unconvert // 16 bits on macOS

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

// Modified returns the time at which the content last changed.
func (i *Inode) Modified() time.Time { return time.Unix(i.Mtim.Unix()) }
