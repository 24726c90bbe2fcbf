package overlay

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/act"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// Limits on the new content that a plan follows, for one file and for one task. Reading any other is in doubt.
const (
	maxContent     = 1 << 20
	maxTaskContent = 32 << 20
)

// Do takes an action into the overlay, and fails where the action is sure to. It reports whether a module that
// reads the host again, for its return values, will find all that the action does.
func (v *View) Do(action act.Action) (foreseen bool, err error) {
	switch a := action.(type) {
	case nil:
	case act.Steps:
		foreseen = true
		for _, step := range a {
			whole, err := v.Do(step)
			if foreseen = foreseen && whole; err != nil {
				return foreseen, err
			}
		}
		return foreseen, nil
	case act.Try:
		return v.Do(act.Steps{a.Do, a.Finally})
	case act.WriteFile:
		v.doubtBackup(a.Backup && a.Exists(), cmp.Or(a.BackupAs, a.Path))
		return !a.Backup || !a.Exists(), v.write(a)
	case act.Remove:
		v.doubtBackup(a.Backup, cmp.Or(a.BackupAs, a.Path))
		return !a.Backup, v.remove(a.Path)
	case act.SetAttributes:
		return true, v.dress(a.Path, a.Attributes, act.Times{})
	case act.SetTimes:
		return true, v.dress(a.Path, fileattr.Attributes{}, a.Times)
	case act.MakeFolder:
		return true, v.makeFolder(a)
	case act.Touch:
		if err := v.make(a.Path, wire.Pending{Mode: unix.S_IFREG | 0o666&^v.Env().Umask()}); err != nil {
			return true, fail.Errorf("Error, could not touch target: %w", err).With("path", a.Path)
		}
		return true, v.dress(a.Path, a.Attributes, a.Times)
	case act.Link:
		return !a.Hard, v.link(a)
	case act.Unpack:
		return false, v.unpack(a)
	case act.Rename:
		v.doubtPaths("an earlier task moves "+a.From, a.From, a.To)
		return false, nil
	case act.Crontab:
		text, err := a.Stdin.Text()
		v.add(wire.Pending{Kind: wire.Made, Path: answerTo(a.List), Text: text})
		return true, err
	case act.Program:
		return v.run(a), nil
	default:
		return false, nil
	}
	return true, nil
}

func (v *View) add(p wire.Pending) {
	v.tree.add(p)
	v.added = append(v.added, p)
}

// doubtPaths marks paths, and all below them, as not known. That is no reading of them.
func (v *View) doubtPaths(reason string, paths ...string) {
	before := v.Doubt()
	for _, path := range paths {
		if !strings.HasPrefix(path, "/\x00") && !strings.HasPrefix(path, "/proc/") {
			dir, name := filepath.Split(strings.TrimRight(v.Env().Abs(path), "/"))
			path = filepath.Join(inspect.RealPath(v, cmp.Or(dir, "/")), name)
		}
		if _, doubt := v.tree.under(path); doubt == "" {
			v.add(wire.Pending{Kind: wire.Doubted, Path: path, Text: reason})
		}
	}
	v.doubt = before
}

// doubtBackup makes a listing of a file's folder uncertain, since the name of a backup has the time in it.
func (v *View) doubtBackup(made bool, path string) {
	if made {
		v.doubtPaths("an earlier task makes a backup of "+path, path+".~")
	}
}

// doubtLinks is for a change to a file that has other names.
func (v *View) doubtLinks(at place) {
	if at.inode != nil && at.inode.Nlink > 1 && !at.inode.IsDir() {
		v.doubtPaths("an earlier task changes a hard link to the same file as "+at.path, linksOf(at.inode))
	}
}

// folderOf returns the folder that a path is in, if the task may change what it holds.
func (v *View) folderOf(path string) (at, folder place, err error) {
	if at, err = v.walk(strings.TrimRight(v.Env().Abs(path), "/"), false); err == nil {
		folder, err = v.walk(filepath.Dir(at.path), true)
	}
	if err == nil {
		err = v.Access(folder.path, unix.W_OK|unix.X_OK)
	}
	return at, folder, err
}

// make puts something new at a path. It belongs to the task's account, and takes after its folder as the kernel has it.
func (v *View) make(path string, p wire.Pending) error {
	at, folder, err := v.folderOf(path)
	if err != nil {
		return err
	}
	v.doubtLinks(at)
	now := time.Now().UnixNano()
	p.Kind, p.Path, p.UID, p.GID, p.Accessed, p.Modified = wire.Made, at.path, v.Env().UID(), v.Env().GID(), now, now
	if folder.inode.Perm()&unix.S_ISGID != 0 {
		if p.GID = int64(folder.inode.Gid); p.Mode&unix.S_IFMT == unix.S_IFDIR {
			p.Mode |= unix.S_ISGID
		}
	}
	flags, _, _ := v.Flags(folder.path)
	p.Flags, p.Label = uint32(flags.OfNewFiles()), fileattr.Attributes{}.NewLabel(v, at.path, folder.path)
	p.Public = p.Public && v.isOpenToAll(folder.path) || p.Mode&unix.S_IFMT == unix.S_IFLNK
	if v.add(p); v.Xattr(folder.path, "system.posix_acl_default") != "" {
		v.doubtPaths("the default ACL of "+folder.path+" decides the mode of what is new in it", at.path)
	}
	return nil
}

func (v *View) isOpenToAll(dir string) bool {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if at, _ := v.walk(dir, true); at.inode == nil || at.inode.Perm()&unix.S_IXOTH == 0 {
			return false
		}
	}
	return true
}

// dress gives what is at a path attributes and times.
func (v *View) dress(path string, attributes fileattr.Attributes, times act.Times) error {
	return v.alter(path, func(inode *inspect.Inode, p *wire.Pending) error {
		resolved, err := attributes.Resolve(v, path, inode, nil)
		want := resolved.Want
		if fileattr.DeclaredMode(attributes.Mode) == nil {
			want.Perm = resolved.KeptPerm(inode)
		}
		p.UID, p.GID, p.Mode, p.Label = want.UID, want.GID, p.Mode&unix.S_IFMT|want.Perm, cmp.Or(want.Label, p.Label)
		if attributes.Flags != nil {
			p.Flags = uint32(want.Flags)
		}
		if times.Accessed != nil {
			p.Accessed = times.Accessed.UnixNano()
		}
		if times.Modified != nil {
			p.Modified = times.Modified.UnixNano()
		}
		return err
	})
}

func (v *View) alter(path string, edit func(*inspect.Inode, *wire.Pending) error) error {
	at, err := v.walk(v.Env().Abs(path), false)
	if at.inode == nil || err != nil {
		return nil // as for the executor, there is then nothing to do
	}
	flags, _, _ := v.Flags(at.path)
	before := wire.Pending{
		Kind: wire.Altered, Path: at.path, Mode: at.inode.Bits(), UID: int64(at.inode.Uid), GID: int64(at.inode.Gid), Size: at.inode.Size,
		Accessed: at.inode.Atim.Nano(), Modified: at.inode.Mtim.Nano(), Flags: uint32(flags), Label: fileattr.SELinuxContext(v, at.path),
	}
	after := before
	if err := edit(at.inode, &after); err != nil || after == before {
		return err
	}
	v.doubtLinks(at)
	v.add(after)
	return nil
}

func (v *View) write(a act.WriteFile) error {
	if err := a.Check(); err != nil {
		return err
	}
	if a.Parents && !a.Exists() {
		if err := v.makeFolder(act.MakeFolder{Path: filepath.Dir(a.Path)}); err != nil {
			return err
		}
	}
	old := cmp.Or(a.Behind, &a.Found)
	perm := 0o666 &^ v.Env().Umask()
	resolved, err := a.Resolve(v, old.Path, old.Inode, nil)
	if old.Inode.IsRegular() {
		perm = resolved.KeptPerm(old.Inode)
	}
	if mode := fileattr.DeclaredMode(a.Mode); mode != nil && err == nil {
		perm, err = fileattr.ApplyMode(mode, perm, false, v.Env().Umask)
	}
	if err != nil {
		return err
	}
	switch err := v.make(a.Path, v.file(perm, a.Content)); {
	case errors.Is(err, fs.ErrNotExist):
		return fail.Errorf("Destination directory %s does not exist", filepath.Dir(a.Path))
	case err != nil && a.UnsafeWrites && a.Exists():
		v.doubtPaths("an earlier task writes "+a.Path+" in place", a.Path)
		return nil
	case err != nil:
		return fail.Errorf("Destination %s not writable: %w", filepath.Dir(a.Path), err)
	}
	if old.Inode.IsRegular() {
		_ = v.alter(a.Path, func(_ *inspect.Inode, p *wire.Pending) error { // this edit cannot fail
			if p.GID = resolved.Have.GID; v.Env().UID() == 0 {
				p.UID = resolved.Have.UID
			}
			return nil
		})
	}
	var times act.Times
	if !a.Modified.IsZero() {
		times.Modified = &a.Modified
	}
	a.Mode = int64(perm)
	return v.dress(a.Path, a.Attributes, times)
}

// file describes a new regular file, with its content if there is room.
func (v *View) file(perm uint32, content wire.Payload) wire.Pending {
	p := wire.Pending{Mode: unix.S_IFREG | perm, Size: content.Size, Withheld: true, Public: perm&unix.S_IROTH != 0}
	if content.Size <= maxContent && v.kept+content.Size <= maxTaskContent {
		if text, err := content.Text(); err == nil {
			p.Text, p.Size, p.Withheld, v.kept = text, int64(len(text)), false, v.kept+int64(len(text))
		}
	}
	return p
}

func (v *View) remove(path string) error {
	at, _, err := v.folderOf(path)
	if err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	v.doubtLinks(at)
	v.add(wire.Pending{Kind: wire.Gone, Path: at.path})
	return nil
}

func (v *View) makeFolder(a act.MakeFolder) error {
	perm := uint32(0o777)
	if a.Private {
		perm = 0o700
	}
	var made []string
	for dir := range act.Way(a.Path) {
		if inspect.IsDir(v, dir) {
			continue
		}
		err := error(unix.EEXIST)
		if !inspect.Present(v, dir) {
			err = v.make(dir, wire.Pending{Mode: unix.S_IFDIR | perm&^v.Env().Umask()})
		}
		if err != nil {
			return fail.Errorf("There was an issue creating %s as requested: %s", dir, fail.Strerror(err)).With("path", a.Path)
		}
		made = append(made, dir)
	}
	for _, dir := range slices.Backward(made) {
		if err := v.dress(dir, a.Attributes, a.Times); err != nil {
			_ = v.remove(made[0]) // as the executor does; it could be made, so it can be removed
			return err
		}
	}
	return nil
}

func (v *View) link(a act.Link) error {
	p := wire.Pending{Mode: unix.S_IFLNK | 0o777, Text: a.Target, Size: int64(len(a.Target))}
	original, _ := v.walk(v.Env().Abs(a.Target), true)
	if a.Hard && original.inode != nil {
		p = v.file(original.inode.Perm(), inspect.Payload(v, original.path, original.inode.Size))
		p.Public = false
	}
	err := v.make(a.Path, p)
	if a.Hard && original.inode.IsDir() {
		err = unix.EPERM
	}
	if err != nil {
		return fail.Errorf("Error while linking: %s", fail.Strerror(err)).With("path", a.Path)
	}
	if a.Hard {
		v.doubtLinks(original)
		v.doubtPaths("an earlier task makes "+a.Path+" a hard link to "+a.Target, a.Path, original.path)
	}
	return nil
}
