package act

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
)

// Unpack puts members of an archive under a folder. The kernel, through [os.Root], keeps every write inside that.
type Unpack struct {
	// Root is the folder, with its links resolved.
	Root string
	// Members are in the archive's order, each folder before what is in it.
	Members []Member
	// Archive gives each member's content in turn, also of those that are not wanted.
	Archive func(visit func(content io.Reader) error) error
}

// Member is one thing that belongs under the root.
type Member struct {
	// Name is its path from the root, and Index its place in the archive.
	Name  string
	Index int
	// Type is [fs.ModeDir], [fs.ModeSymlink] or 0. With a Target, 0 is a hard link to the member of that name.
	Type   fs.FileMode
	Target string
	// Stale says that it must be unpacked, and not only be given its attributes and its time.
	Stale bool
	fileattr.Attributes
	// Modified is left alone if it is zero.
	Modified time.Time
}

// Inside returns a member's path from the root, past the links that are there already, which must stay inside it.
func Inside(host inspect.Reader, root, name string, isDir bool) (string, error) {
	full := path.Join(root, name)
	resolved := path.Join(inspect.RealPath(host, path.Dir(full)), path.Base(full))
	if isDir && inspect.IsDir(host, full) {
		resolved = inspect.RealPath(host, full)
	}
	inside, ok := strings.CutPrefix(resolved+"/", strings.TrimSuffix(root, "/")+"/")
	if !ok {
		return "", fail.Errorf("Refusing to unpack %s, because a link in dest leads it to %s.", name, resolved)
	}
	return path.Clean(inside), nil
}

func (e *Executor) unpack(a Unpack) error {
	root, err := os.OpenRoot(a.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	pending := slices.DeleteFunc(slices.Clone(a.Members), func(m Member) bool { return !m.Stale })
	if index := -1; len(pending) > 0 {
		err = a.Archive(func(content io.Reader) error {
			if index++; len(pending) == 0 || pending[0].Index != index {
				return e.ctx.Err()
			}
			m := pending[0]
			pending = pending[1:]
			if err := e.place(root, m, content); err != nil {
				return fmt.Errorf("failed to unpack %s to %s: %w", m.Name, a.Root, err)
			}
			return nil
		})
	}
	// Folders come last, and the innermost first: writing in one changes its time, and its mode may forbid writing.
	for _, m := range slices.Backward(a.Members) {
		if err == nil && (m.Type.IsDir() || !m.Stale) {
			var inside string
			if inside, err = Inside(e.host, a.Root, m.Name, m.Type.IsDir()); err == nil {
				err = e.journal.Also(path.Join(a.Root, inside), false)
			}
			if err == nil {
				err = e.finish(root, m, inside)
			}
		}
	}
	return err
}

// place puts one member in place, whole and with its attributes, in one step.
func (e *Executor) place(root *os.Root, m Member, content io.Reader) error {
	name, err := Inside(e.host, root.Name(), m.Name, m.Type.IsDir())
	if err == nil { // a link that was unpacked a moment ago may have led it elsewhere
		err = e.journal.Also(path.Join(root.Name(), name), true)
	}
	if err != nil {
		return err
	}
	dir := path.Dir(name)
	if m.Type.IsDir() {
		if info, err := root.Lstat(name); err == nil && !info.IsDir() {
			_ = root.Remove(name) // if it stays, making the folder fails
		}
		dir = name
	}
	e.folders.Expect(path.Join(root.Name(), dir))
	if err := root.MkdirAll(dir, 0o777); err != nil || m.Type.IsDir() {
		return err
	}
	staged := path.Join(dir, stagedName())
	if err := e.journal.Making(path.Join(root.Name(), staged)); err != nil {
		return err
	}
	defer root.Remove(staged) //nolint:errcheck // it is gone already unless something failed
	switch {
	case m.Type == fs.ModeSymlink:
		err = root.Symlink(m.Target, staged)
	case m.Target != "":
		err = root.Link(m.Target, staged)
	default:
		var f *os.File
		if f, err = root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, err = io.Copy(f, content)
			err = cmp.Or(err, f.Close())
		}
	}
	if err == nil {
		err = e.finish(root, m, staged)
	}
	if err == nil {
		err = e.journal.Placing(path.Join(root.Name(), staged), path.Join(root.Name(), name))
	}
	if err != nil {
		return err
	}
	return root.Rename(staged, name)
}

func (e *Executor) finish(root *os.Root, m Member, name string) error {
	full := path.Join(root.Name(), name)
	switch {
	case m.Modified.IsZero():
	case m.Type == fs.ModeSymlink:
		_ = e.setTimes(full, Times{Accessed: &m.Modified, Modified: &m.Modified}) // not every file system keeps a time for a link
	default:
		if err := root.Chtimes(name, time.Time{}, m.Modified); err != nil && m.Stale { // another's folder keeps its time
			return err
		}
	}
	return e.setAttributes(SetAttributes{Path: full, Attributes: m.Attributes})
}
