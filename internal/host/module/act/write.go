package act

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/fileattr"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/wire"
)

// write is the one way in which a file's content changes. The new file is made beside the old one, so that it has
// the folder's group and default ACL. It is private until it is whole, and has its final owner and mode before it
// takes the old one's name. Whatever fails, the old file stays and the new one goes.
func (e *Executor) write(f WriteFile) error {
	if err := f.Check(); err != nil {
		return err
	}
	content := f.Content
	staged, err := e.stage(f, content.Size >= longWrite)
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
	beside := filepath.Dir(staged.Name()) == filepath.Dir(e.abs(f.Path))
	if err := e.dress(f, staged); err != nil && beside {
		return err
	}
	// Some file systems report a full disk only here. And a validator may run the file, which must not be open then.
	if err := staged.Close(); err != nil {
		return err
	}
	if !f.Modified.IsZero() {
		_ = os.Chtimes(staged.Name(), time.Time{}, f.Modified) // not every file system lets it be set
	}
	done := Done{Action: f}
	if done.Output, err = e.validate(f.Validate, staged.Name()); err == nil && f.Backup {
		done.Made, err = e.backUp(*cmp.Or(f.Behind, &f.Found), cmp.Or(f.BackupAs, f.Path))
	}
	if err != nil {
		return err
	}
	switch placed, err = e.commit(f, staged.Name(), beside); {
	case errors.Is(err, ErrChanged) && done.Made != "":
		os.Remove(e.abs(done.Made)) // the next round makes its own
	case f.Backup || f.Validate != "":
		e.Done = append(e.Done, done)
	}
	if err != nil || placed && f.Flags == nil {
		return err
	}
	return e.setAttributes(SetAttributes{Path: f.Path, Attributes: f.Attributes})
}

// Check says why the file cannot be written, as far as that is known beforehand.
func (f WriteFile) Check() error {
	if f.Exists() && !f.Inode.IsRegular() && !f.Inode.IsLink() {
		return cmp.Or[error](f.CheckValidate(), fail.Errorf("%s is not a regular file, so its content cannot be replaced.", f.Path))
	}
	return f.CheckValidate()
}

// CheckValidate refuses a validating command that would not be given the file.
func (s Safeguards) CheckValidate() error {
	if s.Validate != "" && !strings.Contains(s.Validate, "%s") {
		return fail.Errorf("validate must contain %%s: %s", s.Validate)
	}
	return nil
}

// commit puts a staged file in place, and reports whether it did so by renaming it.
func (e *Executor) commit(f WriteFile, staged string, beside bool) (renamed bool, err error) {
	if err := e.journal.Placing(staged, f.Path); err != nil {
		return false, err
	}
	neighbour := ""
	if beside {
		neighbour = staged
	}
	old, err := e.hold(f.Found, neighbour)
	if err != nil {
		return false, err
	}
	defer old.release()
	if beside {
		renamed, err = e.replace(old, staged)
	}
	switch {
	case renamed || errors.Is(err, ErrChanged):
		return renamed, err
	case !f.UnsafeWrites:
		return false, fail.Errorf("Could not replace %s: %w. If it is a mount point, unsafe_writes lets it be written in place.", f.Path, err)
	case f.Edited && !e.isAsRead(f.Found, false):
		return false, changed(f.Path)
	}
	return false, e.overwrite(old.abs, staged)
}

// longWrite is the size from which a new file has no name until it is whole, so that a helper which is killed meanwhile
// leaves nothing. For a smaller one the time is too short to be worth two more system calls.
const longWrite = 1 << 20

// stage creates the new file. Its name is hidden from globs and keeps the extension, which validators go by.
func (e *Executor) stage(f WriteFile, nameless bool) (*os.File, error) {
	dir, name := filepath.Split(e.abs(f.Path))
	if f.Parents && !f.Exists() {
		e.folders.Expect(dir)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	extension := filepath.Ext(name)
	name = stagedName() + extension[:min(len(extension), 32)]
	if err := e.journal.Making(dir + name); err != nil {
		return nil, err
	}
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
		return nil, changed(f.Path)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fail.Errorf("Destination directory %s does not exist", filepath.Dir(f.Path))
	case !f.UnsafeWrites || !f.Exists():
		return nil, fail.Errorf("Destination %s not writable: %w", filepath.Dir(f.Path), fail.Cause(err))
	}
	if dir, err = e.TempDir(); err != nil {
		return nil, err
	}
	return create(dir + "/")
}

func fill(staged *os.File, content wire.Payload) error {
	if content.SHA1 == "" {
		return content.CopyTo(staged)
	}
	digest := sha1.New()
	if err := content.CopyTo(io.MultiWriter(staged, digest)); err != nil {
		return err
	}
	if sum := hex.EncodeToString(digest.Sum(nil)); sum != content.SHA1 {
		return fail.Errorf("Copied file does not match the expected checksum. Transfer failed.").
			With("checksum", sum, "expected_checksum", content.SHA1)
	}
	return nil
}

// dress gives the new file the declared attributes, and for the rest those of the old one.
func (e *Executor) dress(f WriteFile, staged *os.File) error {
	target := pinned{path: f.Path, file: staged}
	old, mode := cmp.Or(f.Behind, &f.Found), fileattr.DeclaredMode(f.Mode)
	resolved, err := f.Resolve(e.host, old.Path, old.Inode, nil)
	if err != nil {
		return err
	}
	uid, gid, perm, label := int64(-1), int64(-1), resolved.KeptPerm(old.Inode), resolved.Want.Label
	if old.Inode.IsRegular() {
		// An ordinary user who may replace a file may still be unable to give it away, or to its group.
		if target.chown(resolved.Have.UID, resolved.Have.GID) != nil {
			_ = target.chown(-1, resolved.Have.GID)
		}
		copyXattrs(e.abs(old.Path), staged)
	} else {
		perm, label = 0o666&^e.host.Env().Umask(), f.NewLabel(e.host, f.Path, staged.Name())
	}
	if f.Owner != nil {
		uid = resolved.Want.UID
	}
	if f.Group != nil {
		gid = resolved.Want.GID
	}
	if uid != -1 || gid != -1 {
		err = target.chown(uid, gid)
	}
	if err == nil && label != "" {
		err = target.relabel(label)
	}
	if err == nil && mode != nil {
		perm, err = fileattr.ApplyMode(mode, perm, false, e.host.Env().Umask)
	}
	if err != nil {
		return err
	}
	// A file system without permissions, such as FAT, refuses; that matters only if a mode was asked for.
	if err := target.chmod(perm); mode != nil {
		return err
	}
	return nil
}

func (e *Executor) validate(line, path string) (out process.Output, err error) {
	if line == "" {
		return out, nil
	}
	argv, err := shell.Split(line)
	if err != nil {
		return out, fail.Errorf("Invalid command syntax in validate: %w", err)
	}
	for i, word := range argv {
		argv[i] = strings.NewReplacer("%s", path, "%%", "%").Replace(inspect.Expand(e.host, word))
	}
	if out, err = e.host.Query(process.Cmd{Argv: argv, AsWritten: true}); err != nil {
		return out, fail.Errorf("failed to validate: %w", err)
	}
	if out.Code != 0 {
		return out, fail.Errorf("failed to validate").With("exit_status", out.Code, "stdout", out.Stdout, "stderr", out.Stderr)
	}
	return out, nil
}

// overwrite writes in place. A reader may see half of it, which is why the user has to ask.
func (e *Executor) overwrite(path, from string) error {
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NOFOLLOW, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(inspect.Payload(e.host, from, 0).CopyTo(to), to.Close())
}
