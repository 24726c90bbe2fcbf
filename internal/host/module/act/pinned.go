package act

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
)

// pinned is a file held open, or just its path where it cannot be opened.
type pinned struct {
	path string
	file *os.File
}

func (p pinned) stat(host inspect.Reader) (*inspect.Inode, error) {
	if p.file == nil {
		return host.Lstat(p.path)
	}
	return inspect.Fstat(p.file)
}

func (p pinned) chown(uid, gid int64) error {
	if p.file == nil {
		return p.failure("chown", os.Lchown(p.path, int(uid), int(gid)))
	}
	return p.failure("chown", p.file.Chown(int(uid), int(gid)))
}

func (p pinned) chmod(perm uint32) error {
	if p.file == nil {
		return p.failure("chmod", unix.Chmod(p.path, perm))
	}
	return p.failure("chmod", unix.Fchmod(int(p.file.Fd()), perm))
}

func (p pinned) chattr(flags inspect.Flags) error {
	if p.file == nil {
		return p.failure("chattr", unix.EACCES)
	}
	return p.failure("chattr", setFlags(p.file, uint32(flags)))
}

// relabel lets pass a file system, such as NFS, whose one label is fixed when it is mounted.
func (p pinned) relabel(label string) (err error) {
	if p.file == nil {
		err = unix.Lsetxattr(p.path, fileattr.SELinuxAttr, []byte(label+"\x00"), 0)
	} else {
		err = unix.Fsetxattr(int(p.file.Fd()), fileattr.SELinuxAttr, []byte(label+"\x00"), 0)
	}
	if errors.Is(err, unix.ENOTSUP) {
		return nil
	}
	return p.failure("setting the SELinux context "+strconv.Quote(label), err)
}

func (p pinned) failure(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fail.Errorf("%s failed: %s: %w", verb, p.path, fail.Cause(err)).With("path", p.path)
}
