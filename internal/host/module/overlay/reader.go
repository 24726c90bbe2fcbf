package overlay

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// Env implements [inspect.Reader].
func (v *View) Env() *inspect.Env { return v.real.Env() }

// Stat implements [inspect.Reader].
func (v *View) Stat(path string) (*inspect.Inode, error) { return v.stat(path, true) }

// Lstat implements [inspect.Reader].
func (v *View) Lstat(path string) (*inspect.Inode, error) { return v.stat(path, false) }

func (v *View) stat(path string, follow bool) (*inspect.Inode, error) {
	at, err := v.existing("stat", path, follow)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	v.note("", at.node != nil)
	return at.inode, nil
}

// Readlink implements [inspect.Reader].
func (v *View) Readlink(path string) (string, error) {
	at, err := v.existing("readlink", path, false)
	if err == nil && !at.inode.IsLink() {
		err = &fs.PathError{Op: "readlink", Path: path, Err: unix.EINVAL}
	}
	if err != nil {
		return "", err
	}
	return v.target(at)
}

// ReadDir implements [inspect.Reader]. New entries come last.
func (v *View) ReadDir(path string) (entries []fs.DirEntry, err error) {
	at, err := v.readable("open", path)
	switch {
	case err != nil:
		return nil, err
	case !at.inode.IsDir():
		return nil, &fs.PathError{Op: "open", Path: path, Err: unix.ENOTDIR}
	case !at.node.isNew():
		if entries, err = v.real.ReadDir(at.path); err != nil && at.node.is(wire.Altered) {
			v.note(at.path+" has yet to be opened", false)
		}
	}
	if at.node == nil {
		return entries, err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		child := at.node.child(e.Name())
		return child.isNew() || child.is(wire.Gone)
	})
	for _, name := range slices.Sorted(maps.Keys(at.node.children)) {
		child := at.node.children[name]
		if v.note(child.doubt, false); child.isNew() && name[0] != 0 {
			entries = append(entries, entry{name, child.change.Mode})
		}
	}
	return entries, err
}

// entry is a pending file in its folder.
type entry struct {
	name string
	mode uint32
}

func (e entry) Name() string               { return e.name }
func (e entry) IsDir() bool                { return e.Type().IsDir() }
func (e entry) Info() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

func (e entry) Type() fs.FileMode {
	return map[uint32]fs.FileMode{unix.S_IFDIR: fs.ModeDir, unix.S_IFLNK: fs.ModeSymlink}[e.mode&unix.S_IFMT]
}

func (v *View) readable(op, path string) (place, error) {
	at, err := v.existing(op, path, true)
	if err == nil && at.node != nil && at.node.change != nil && !v.may(at.inode, unix.R_OK) {
		err = &fs.PathError{Op: op, Path: path, Err: unix.EACCES}
	}
	return at, err
}

// ReadFile implements [inspect.Reader].
func (v *View) ReadFile(path string) (string, error) {
	if text, edited := v.table(path); edited && v.editsAccounts() {
		v.note(v.doubtOf(path, accountsEdited), false)
		return text, nil
	}
	at, err := v.readable("open", path)
	switch {
	case err != nil:
		return "", err
	case at.node.isNew():
		return v.content(at)
	}
	return v.real.ReadFile(at.path)
}

func (v *View) content(at place) (string, error) {
	if at.inode.IsDir() {
		return "", &fs.PathError{Op: "read", Path: at.path, Err: unix.EISDIR}
	} else if at.node.change.Withheld {
		v.note("the new content of "+at.path+" is too large to follow, or is another account's", false)
	}
	return at.node.change.Text, nil
}

// Open implements [inspect.Reader].
func (v *View) Open(path string) (inspect.File, error) {
	at, err := v.readable("open", path)
	if err != nil {
		return nil, err
	} else if !at.node.isNew() {
		return v.real.Open(at.path)
	}
	text, err := v.content(at)
	return struct {
		*strings.Reader
		io.Closer
	}{strings.NewReader(text), io.NopCloser(nil)}, err
}

// Access implements [inspect.Reader].
func (v *View) Access(path string, how uint32) error {
	at, err := v.existing("access", path, true)
	switch {
	case err != nil:
		return fail.Cause(err)
	case at.node == nil || at.node.change == nil:
		return v.real.Access(at.path, how)
	case !v.may(at.inode, how):
		return unix.EACCES
	}
	return nil
}

// Xattr implements [inspect.Reader].
func (v *View) Xattr(path, name string) string {
	switch at, err := v.existing("getxattr", path, false); {
	case err != nil:
	case name == fileattr.SELinuxAttr && at.node != nil && at.node.change != nil:
		return at.node.change.Label
	case !at.node.isNew():
		return v.real.Xattr(at.path, name)
	}
	return ""
}

// Flags implements [inspect.Reader].
func (v *View) Flags(path string) (inspect.Flags, *uint32, error) {
	at, err := v.existing("open", path, false)
	if err != nil {
		return 0, nil, err
	} else if at.node != nil && at.node.change != nil {
		return inspect.Flags(at.node.change.Flags), new(uint32), nil
	}
	return v.real.Flags(at.path)
}
