package archive

import (
	"archive/tar"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module"
)

// extract reads the archive again and writes what is stale. The kernel, through os.Root, keeps that inside dest.
func (p *plan) extract(host *module.Host) error {
	root, err := os.OpenRoot(p.root)
	if err != nil {
		return err
	}
	defer root.Close()
	pending := slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return !m.stale || m.index < 0 })
	index := -1
	err = p.each(func(_ *tar.Header, content io.Reader) error {
		if index++; len(pending) == 0 || pending[0].index != index {
			return host.Context().Err()
		}
		m := pending[0]
		pending = pending[1:]
		if err := p.write(host, root, m, content); err != nil {
			return fmt.Errorf("failed to unpack %s to %s: %w", m.name, p.Dest, err)
		}
		return nil
	})
	// Folders come last, and the innermost first: writing in one changes its time, and its mode may forbid writing.
	for _, m := range slices.Backward(p.members) {
		if err == nil && (m.Typeflag == tar.TypeDir || len(m.differences) > 0 && !m.stale) {
			var inside string
			if inside, err = p.resolve(m); err == nil {
				err = p.finish(host, root, m, inside)
			}
		}
	}
	if err == nil {
		host.Return("extract_results", results(p.asIfByTool()))
	}
	return err
}

// write puts one member in place, whole and with its attributes, in one step.
func (p *plan) write(host *module.Host, root *os.Root, m *member, content io.Reader) error {
	name, err := p.resolve(m)
	if err != nil {
		return err
	}
	if m.Typeflag == tar.TypeDir {
		if info, err := root.Lstat(name); err == nil && !info.IsDir() {
			_ = root.Remove(name) // if it stays, making the folder fails
		}
		host.ExpectFolders(path.Join(p.root, name))
		return root.MkdirAll(name, 0o777)
	}
	host.ExpectFolders(path.Join(p.root, path.Dir(name)))
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	staged := path.Join(path.Dir(name), ".muster-"+rand.Text())
	defer root.Remove(staged) //nolint:errcheck // it is gone already unless something failed
	switch m.Typeflag {
	case tar.TypeSymlink:
		err = root.Symlink(m.Linkname, staged)
	case tar.TypeLink:
		err = root.Link(m.linked, staged)
	default:
		var f *os.File
		if f, err = root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			_, err = io.Copy(f, content)
			err = cmp.Or(err, f.Close())
		}
	}
	if err == nil {
		err = p.finish(host, root, m, staged)
	}
	if err != nil {
		return err
	}
	return root.Rename(staged, name)
}

func (p *plan) finish(host *module.Host, root *os.Root, m *member, name string) error {
	if m.index >= 0 && (m.Typeflag == tar.TypeReg && m.stale || m.Typeflag == tar.TypeDir && !m.kept) {
		if err := root.Chtimes(name, time.Time{}, m.ModTime); err != nil && m.stale { // another's folder keeps its time
			return err
		}
	}
	if stamp, err := unix.TimeToTimespec(m.ModTime); err == nil && m.stale && m.Typeflag == tar.TypeSymlink && !p.zipped() {
		// Not every file system keeps a time for a link.
		_ = unix.UtimesNanoAt(unix.AT_FDCWD, path.Join(p.root, name), []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
	}
	return host.SetAttributes(path.Join(p.root, name), m.attributes)
}
