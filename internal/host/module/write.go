package module

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/wire"
)

// WriteFile replaces the content of the file that a path leads to, atomically. It is for an action that learns the
// content only as it goes; where Compare knows it, [File.CompareText] also gives the diff.
func (h *Host) WriteFile(path, text string, options FileOptions) error {
	f, err := h.FollowedFile(path, options)
	if err != nil {
		return err
	}
	if _, err := f.Rewrite(TextPayload(text)); err != nil {
		return err
	}
	return f.write(h, TextPayload(text))
}

// write is the one way in which a file's content changes. The new file is made beside the old one, so that it has
// the folder's group and default ACL. It is private until it is whole, and has its final owner and mode before it
// takes the old one's name. Whatever fails, the old file stays and the new one goes.
func (f *File) write(h *Host, content wire.Payload) error {
	staged, err := f.stage(h, content.Size >= longWrite)
	if err != nil {
		return err
	}
	placed := false
	defer func() {
		if staged.Close(); !placed {
			os.Remove(staged.Name())
		}
	}()
	if err = fill(staged, content); err == nil && content.Size >= longWrite {
		err = giveName(staged)
	}
	if err != nil {
		return fmt.Errorf("could not write %s: %w", f.Path, err)
	}
	beside := filepath.Dir(staged.Name()) == filepath.Dir(f.abs)
	if err := f.dress(h, staged); err != nil && beside {
		return err
	}
	// Some file systems report a full disk only here. And a validator may run the file, which must not be open then.
	if err := staged.Close(); err != nil {
		return err
	}
	if !f.Modified.IsZero() {
		_ = os.Chtimes(staged.Name(), time.Time{}, f.Modified) // not every file system lets it be set
	}
	if err := f.validate(h, staged.Name()); err != nil {
		return err
	}
	if err := f.backUp(h); err != nil {
		return err
	}
	if placed, err = f.commit(h, staged.Name(), beside); errors.Is(err, ErrChanged) && f.BackupPath != "" {
		os.Remove(h.Abs(f.BackupPath)) // the next round makes its own
	}
	if err != nil || placed && f.Flags == nil {
		return err
	}
	return h.SetAttributes(f.Path, f.Attributes)
}

// commit puts a staged file in place, and reports whether it did so by renaming it.
func (f *File) commit(h *Host, staged string, beside bool) (renamed bool, err error) {
	old, err := f.hold(h, Either(beside, staged, ""))
	if err != nil {
		return false, err
	}
	defer old.release()
	if beside {
		renamed, err = old.replace(h, staged)
	}
	switch {
	case renamed || errors.Is(err, ErrChanged):
		return renamed, err
	case !f.UnsafeWrites:
		return false, Failf("Could not replace %s: %w. If it is a mount point, unsafe_writes lets it be written in place.", f.Path, err)
	case f.depended && !f.isAsRead(false):
		return false, f.changed()
	}
	return false, overwrite(f.abs, staged)
}

func (f *File) remove(h *Host) error {
	old, err := f.hold(h, "")
	if err != nil {
		return err
	}
	defer old.release()
	if err := f.backUp(h); err != nil {
		return err
	}
	return os.Remove(f.abs)
}

// longWrite is the size from which a new file has no name until it is whole, so that a helper which is killed meanwhile
// leaves nothing. For a smaller one the time is too short to be worth two more system calls.
const longWrite = 1 << 20

// stage creates the new file. Its name is hidden from globs and keeps the extension, which validators go by.
func (f *File) stage(h *Host, nameless bool) (*os.File, error) {
	dir, name := filepath.Split(f.abs)
	if f.Parents && !f.Exists() {
		if err := h.MakeFolders(dir); err != nil {
			return nil, err
		}
	}
	extension := filepath.Ext(name)
	name = ".muster-" + strconv.FormatUint(rand.Uint64(), 36) + extension[:min(len(extension), 32)]
	create := func(dir string) (*os.File, error) {
		if nameless {
			if staged, err := createNameless(dir + name); err == nil {
				return staged, nil
			}
		}
		return os.OpenFile(dir+name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	staged, err := create(dir)
	switch {
	case err == nil:
		return staged, nil
	case errors.Is(err, fs.ErrNotExist) && f.Parents && !f.Exists(): // another task has failed, and taken its folders back
		return nil, f.changed()
	case errors.Is(err, fs.ErrNotExist):
		return nil, Failf("Destination directory %s does not exist", filepath.Dir(f.Path))
	case !f.UnsafeWrites || !f.Exists():
		return nil, Failf("Destination %s not writable: %w", filepath.Dir(f.Path), Cause(err))
	}
	if dir, err = h.TempDir(); err != nil {
		return nil, err
	}
	return create(dir + "/")
}

func fill(staged *os.File, content wire.Payload) error {
	if content.SHA1 == "" {
		return CopyPayload(staged, content)
	}
	digest := sha1.New()
	if err := CopyPayload(io.MultiWriter(staged, digest), content); err != nil {
		return err
	}
	if sum := hex.EncodeToString(digest.Sum(nil)); sum != content.SHA1 {
		return Failf("Copied file does not match the expected checksum. Transfer failed.").
			With("checksum", sum, "expected_checksum", content.SHA1)
	}
	return nil
}

// dress gives the new file the declared attributes, and for the rest those of the old one.
func (f *File) dress(h *Host, staged *os.File) (err error) {
	target := pinned{path: f.Path, file: staged}
	old := f.predecessor()
	uid, gid, perm, label := int64(-1), int64(-1), old.keptPerm(), ""
	if old.Inode.IsRegular() {
		// An ordinary user who may replace a file may still be unable to give it away, or to its group.
		if target.chown(old.have.uid, old.have.gid) != nil {
			_ = target.chown(-1, old.have.gid)
		}
		copyXattrs(old.abs, staged)
		label = old.want.label
	} else {
		perm = 0o666 &^ h.Umask()
		if selinuxEnabled() {
			policy := h.defaultContext(f.Path)
			label = relabel(cmp.Or(policy, h.SELinuxContext(staged.Name())), f.label(), func() string { return policy })
		}
	}
	if f.Owner != nil {
		uid = f.want.uid
	}
	if f.Group != nil {
		gid = f.want.gid
	}
	if uid != -1 || gid != -1 {
		err = target.chown(uid, gid)
	}
	if err == nil && label != "" {
		err = target.relabel(label)
	}
	if err == nil && f.Mode != nil {
		perm, err = ApplyMode(f.Mode, perm, false, h.Umask)
	}
	if err != nil {
		return err
	}
	// A file system without permissions, such as FAT, refuses; that matters only if a mode was asked for.
	if err := target.chmod(perm); f.Mode != nil {
		return err
	}
	return nil
}

func (f *File) validate(h *Host, path string) error {
	if f.Validate == "" {
		return nil
	}
	argv, err := shell.Split(f.Validate)
	if err != nil {
		return Failf("Invalid command syntax in validate: %w", err)
	}
	for i, word := range argv {
		argv[i] = strings.NewReplacer("%s", path, "%%", "%").Replace(h.Expand(word))
	}
	out, err := h.Run(Cmd{Argv: argv, AsWritten: true})
	if err != nil {
		return Failf("failed to validate: %w", err)
	}
	if out.Code != 0 {
		return Failf("failed to validate").With("exit_status", out.Code, "stdout", out.Stdout, "stderr", out.Stderr)
	}
	f.Validation = &out
	return nil
}

// backUp copies the file under a name of Ansible's form: NAME.PID.TIME~.
func (f *File) backUp(h *Host) error {
	if !f.Backup || !f.predecessor().Inode.IsRegular() {
		return nil
	}
	for n := os.Getpid(); ; n++ { // one helper may back a file up twice in a second
		suffix := fmt.Sprintf(".%d.%s~", n, time.Now().In(h.Zone()).Format("2006-01-02@15:04:05"))
		backup, err := os.OpenFile(h.Abs(f.named)+suffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err == nil {
			err = f.predecessor().duplicate(backup)
		}
		if err != nil {
			return Failf("Could not make backup of %s: %w", f.Path, err)
		}
		f.BackupPath = f.named + suffix
		return nil
	}
}

func (f *File) duplicate(backup *os.File) error {
	err := CopyPayload(backup, FilePayload(f.abs, f.Inode.Size))
	target := pinned{path: backup.Name(), file: backup}
	_ = target.chown(f.have.uid, f.have.gid) // as in dress
	copyXattrs(f.abs, backup)
	_ = target.chmod(f.have.perm)
	_ = unix.UtimesNano(backup.Name(), []unix.Timespec{f.Inode.Atim, f.Inode.Mtim})
	if err = cmp.Or(err, backup.Close()); err != nil {
		os.Remove(backup.Name())
	}
	return err
}

// overwrite writes in place. A reader may see half of it, which is why the user has to ask.
func overwrite(path, from string) error {
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(CopyPayload(to, FilePayload(from, 0)), to.Close())
}
