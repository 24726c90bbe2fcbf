package act

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

func (e *Executor) touch(a Touch) error {
	f, err := os.OpenFile(e.abs(a.Path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return e.dressNew(a.Path, a.Attributes, a.Times) // another host's task, delegated here, was first
	} else if err != nil {
		return fail.Errorf("Error, could not touch target: %w", err).With("path", a.Path)
	}
	if err = cmp.Or(f.Close(), e.dressNew(a.Path, a.Attributes, a.Times)); err != nil {
		os.Remove(f.Name())
	}
	return err
}

func (e *Executor) rename(a Rename) error {
	if err := e.journal.Placing(a.From, a.To); err != nil {
		return err
	}
	return os.Rename(e.abs(a.From), e.abs(a.To))
}

func (e *Executor) makeTemp(a MakeTemp) (err error) {
	path := strings.TrimSuffix(a.Dir, "/") + "/" + a.Prefix + strings.ToLower(rand.Text()[:8]) + a.Suffix
	if err := e.journal.Making(path); err != nil {
		return err
	}
	var f *os.File
	if a.Folder {
		err = os.Mkdir(e.abs(path), 0o700)
	} else if f, err = os.OpenFile(e.abs(path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_, err = f.WriteString(a.Text)
		err = cmp.Or(err, f.Close())
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return e.makeTemp(a)
	case err != nil:
		return fail.Errorf("%s: '%s'", fail.Strerror(err), a.Dir)
	}
	e.Done = append(e.Done, Done{Action: a, Made: path})
	return nil
}

// stagedName returns a name, hidden from globs, for a file that is to take another's place.
func stagedName() string { return ".muster-" + strings.ToLower(rand.Text()[:13]) }

func (e *Executor) link(a Link) (err error) {
	path := e.abs(a.Path)
	dir, _ := filepath.Split(path)
	staged := dir + stagedName()
	if err := e.journal.Making(staged); err != nil {
		return err
	}
	if a.Hard {
		err = os.Link(inspect.RealPath(e.host, a.Target), staged)
	} else {
		err = os.Symlink(a.Target, staged)
	}
	if err == nil {
		err = e.journal.Placing(staged, path)
	}
	if err == nil && a.Inode.IsDir() {
		err = os.Remove(path)
	}
	if err == nil {
		err = os.Rename(staged, path)
	}
	if os.Remove(staged); err != nil {
		return fail.Errorf("Error while linking: %s", fail.Strerror(err)).With("path", a.Path)
	}
	return nil
}

func (e *Executor) remove(a Remove) error {
	if a.Tree {
		// With a final slash, a link to a folder would stand for the folder, and its content would be lost.
		if bare, _ := e.host.Lstat(strings.TrimRight(a.Path, "/")); a.Inode.IsDir() && !bare.IsDir() {
			return fail.Errorf("Refusing to remove %s: it is the root, or a link written with a final slash.", a.Path)
		}
		return os.RemoveAll(e.abs(a.Path))
	}
	old, err := e.hold(a.Found, "")
	if err != nil {
		return err
	}
	defer old.release()
	done := Done{Action: a}
	if a.Backup {
		if done.Made, err = e.backUp(a.Found, cmp.Or(a.BackupAs, a.Path)); err != nil {
			return err
		}
		e.Done = append(e.Done, done)
	}
	return os.Remove(old.abs)
}

func (e *Executor) restore(a Restore) (err error) {
	now := Found{Path: inspect.RealPath(e.host, a.Path), Edited: true}
	if now.Inode, err = e.host.Lstat(now.Path); now.Exists() {
		now.Text, err = e.host.ReadFile(now.Path)
	}
	switch added, intact := strings.CutPrefix(now.Text, a.Wrote); {
	case err != nil:
	case !intact:
		err = ErrChanged
	case a.Exists() || added != "":
		err = e.write(WriteFile{Found: now, Content: wire.TextPayload(a.Text + added)})
	case now.Exists():
		err = e.remove(Remove{Found: now})
	}
	if errors.Is(err, ErrChanged) { // starting again would find nothing to do, and so hide the failure
		return fail.Errorf("%s was not put back as it was, because something else has changed it since.", a.Path)
	}
	return err
}
