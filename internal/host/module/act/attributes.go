package act

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
)

// setAttributes works through a descriptor that is checked to be the file that was read, so that a link swapped in
// since then, for the file or for a folder above it, leads nowhere.
func (e *Executor) setAttributes(a SetAttributes) (err error) {
	inode, swapped := a.Inode, changed
	if inode == nil {
		if inode, err = e.host.Lstat(a.Path); inode == nil {
			return err
		}
		// Some action is half done, so the task cannot start again.
		swapped = func(path string) error { return fail.Errorf("%s was replaced while the task ran.", path) }
	}
	resolved, err := a.Resolve(e.host, a.Path, inode, nil)
	have, want := resolved.Have, resolved.Want
	if err != nil || have == want {
		return err
	}
	target := pinned{path: e.abs(a.Path)}
	if inode.IsRegular() || inode.IsDir() {
		if target.file, _ = inspect.OpenInode(target.path); target.file != nil {
			defer target.file.Close()
		}
	}
	if now, err := target.stat(e.host); err != nil || !now.Same(inode) {
		return cmp.Or(err, swapped(a.Path))
	}
	// Nothing else can change while a file is immutable, so flags are taken off first and put on last.
	if kept := have.Flags & want.Flags; kept != have.Flags {
		if err := target.chattr(kept); err != nil {
			return err
		}
	}
	if want.Label != have.Label {
		if err := target.relabel(want.Label); err != nil {
			return err
		}
	}
	chowned := resolved.Chowned()
	if chowned {
		if err := target.chown(want.UID, want.GID); err != nil {
			return err
		}
	}
	// chown clears the setuid bit, so the mode comes after it.
	if want.Perm != have.Perm || chowned && fileattr.DeclaredMode(a.Mode) != nil && !inode.IsLink() {
		if err := target.chmod(want.Perm); err != nil {
			return err
		}
	}
	if want.Flags&^have.Flags != 0 {
		return target.chattr(want.Flags)
	}
	return nil
}

func (e *Executor) setTimes(path string, t Times) error {
	if t.Accessed == nil && t.Modified == nil {
		return nil
	}
	inode, err := e.host.Lstat(path)
	if inode == nil {
		return err
	}
	both := []unix.Timespec{inode.Atim, inode.Mtim}
	for i, want := range []*time.Time{t.Accessed, t.Modified} {
		if want != nil && err == nil {
			both[i], err = unix.TimeToTimespec(*want)
		}
	}
	if t.Now {
		both = nil
	}
	if err = cmp.Or(err, unix.UtimesNanoAt(unix.AT_FDCWD, e.abs(path), both, unix.AT_SYMLINK_NOFOLLOW)); err != nil {
		return fail.Errorf("Error while updating modification or access time: %w", err).With("path", path)
	}
	return nil
}

// dressNew gives attributes and times to what has just been made.
func (e *Executor) dressNew(path string, attributes fileattr.Attributes, times Times) error {
	if err := e.setAttributes(SetAttributes{Path: path, Attributes: attributes}); err != nil {
		return err
	}
	return e.setTimes(path, times)
}
