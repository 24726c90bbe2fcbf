package overlay

import (
	"cmp"
	"io"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

func (v *View) unpack(a act.Unpack) (err error) {
	stale := map[int]act.Member{}
	for _, m := range a.Members {
		if m.Stale {
			stale[m.Index] = m
		}
	}
	if index := -1; len(stale) > 0 {
		err = a.Archive(func(content io.Reader) error {
			if index++; stale[index].Stale {
				return v.place(a.Root, stale[index], content)
			}
			return nil
		})
	}
	for _, m := range slices.Backward(a.Members) {
		var times act.Times
		if !m.Modified.IsZero() {
			times.Modified = &m.Modified
		}
		if inside, problem := act.Inside(v, a.Root, m.Name, m.Type.IsDir()); err == nil {
			err = cmp.Or(problem, v.dress(path.Join(a.Root, inside), m.Attributes, times))
		}
	}
	return err
}

// place puts a member of an archive in the overlay, as yet without its attributes.
func (v *View) place(root string, m act.Member, content io.Reader) error {
	inside, err := act.Inside(v, root, m.Name, m.Type.IsDir())
	full := path.Join(root, inside)
	if err = cmp.Or(err, v.makeFolder(act.MakeFolder{Path: path.Dir(full)})); err != nil {
		return err
	}
	switch {
	case m.Type.IsDir() && inspect.IsDir(v, full):
		return nil
	case m.Type.IsDir():
		return v.make(full, wire.Pending{Mode: unix.S_IFDIR | 0o777&^v.Env().Umask()})
	case inspect.IsDir(v, full) && !isLink(v, full):
		return fail.Errorf("failed to unpack %s to %s: %w", m.Name, root, unix.EISDIR)
	case m.Type == fs.ModeSymlink:
		return v.link(act.Link{Found: act.Found{Path: full}, Target: m.Target})
	case m.Target != "":
		return v.link(act.Link{Found: act.Found{Path: full}, Target: path.Join(root, m.Target), Hard: true})
	}
	start, err := io.ReadAll(io.LimitReader(content, maxContent+1))
	rest, _ := io.Copy(io.Discard, content) // the archive has been read whole before
	text := wire.TextPayload(string(start))
	text.Size += rest
	return cmp.Or(err, v.make(full, v.file(0o600, text)))
}

func isLink(host inspect.Reader, path string) bool {
	inode, _ := host.Lstat(path)
	return inode.IsLink()
}
