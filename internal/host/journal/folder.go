// Package journal keeps, on a host, what a run's actions replace, and puts it back.
//
// A [Keeper] writes down the state of all that an action may touch, waits for the disk, lets the action go ahead, and
// writes down the state that it left. Each thing that differs is a step. To take a run back is to go through its steps
// from the last, and to give each thing its earlier state if it still has the later one.
//
// A journal belongs to the account that wrote it, and no other ever reads it. docs/undo.md describes its files.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/wire"
)

// homePrefix, with a user's id, names the folder of that account's journals.
const homePrefix = "muster-undo-"

// A folder is the path of one account's journal of one run.
type folder string

func (f folder) path(name string) string { return string(f) + "/" + name }

func isPlainName(name string) bool {
	return name != "" && len(name) <= 64 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") == ""
}

// findFolder returns a run's journal, which it may make. One that is not there is [fs.ErrNotExist].
//
// No journal is in a home: tasks remove homes and give whole ones modes, and hosts share them.
func findFolder(j *wire.Journal, create bool) (folder, error) {
	if !isPlainName(j.Run) {
		return "", fmt.Errorf("%q is not the id of a run", j.Run)
	}
	parent := cmp.Or(j.Dir, "/var/tmp")
	if j.Dir == "" && os.Geteuid() == 0 {
		parent = "/var/lib"
	}
	parent, err := trustedParent(parent)
	if err != nil {
		return "", err
	}
	home := filepath.Join(parent, homePrefix+strconv.Itoa(os.Geteuid()))
	if _, err := privateFolder(home, create); err != nil {
		return "", err
	}
	f := folder(home + "/" + j.Run)
	made, err := privateFolder(string(f), create)
	if made {
		prune(home, j)
	}
	return f, err
}

// trustedParent resolves a folder in whose place, and in that of any folder above it, no other account can put another.
func trustedParent(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("the setting undo_dir must be an absolute path, and is %q", dir)
	}
	resolved, err := filepath.EvalSymlinks(dir)
	for at := resolved; err == nil; at = filepath.Dir(at) {
		var st unix.Stat_t
		switch err = unix.Lstat(at, &st); {
		case err != nil:
		case st.Uid != 0 && int(st.Uid) != os.Geteuid(), st.Mode&0o022 != 0 && st.Mode&unix.S_ISVTX == 0:
			err = fmt.Errorf("another account could replace what is in %s", at)
		case at == "/":
			return resolved, nil
		}
	}
	return "", err
}

// privateFolder makes sure that a path is a folder, and no link to one, that only this account can enter.
func privateFolder(path string, create bool) (made bool, err error) {
	if create {
		if err = os.Mkdir(path, 0o700); err == nil {
			made, err = true, syncFolder(filepath.Dir(path))
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return made, err
		}
	}
	var st inspect.Inode
	switch err := unix.Lstat(path, &st.Stat_t); {
	case err != nil:
		return made, &fs.PathError{Op: "lstat", Path: path, Err: err}
	case !st.IsDir() || int(st.Uid) != os.Geteuid() || st.Perm()&0o077 != 0:
		return made, fmt.Errorf("%s is not a folder that belongs to this account alone", path)
	}
	return made, nil
}

func syncFolder(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop box cannot be opened
	} else if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// usage returns how much a journal holds, and when it was last written.
func (f folder) usage() (size int64, written time.Time) {
	if info, err := os.Lstat(string(f)); err == nil {
		written = info.ModTime()
	}
	for _, name := range f.names("") {
		if info, err := os.Lstat(f.path(name)); err == nil {
			size += info.Size()
		}
	}
	return size, written
}

// names lists the files whose names start with a prefix.
func (f folder) names(prefix string) (names []string) {
	entries, _ := os.ReadDir(string(f)) // it has been found to be there
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), prefix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// maxRuns is how many journals an account keeps.
const maxRuns = 100

// prune removes the journals that are too old, and the oldest of those that together are too large or too many.
func prune(home string, j *wire.Journal) {
	type kept struct {
		folder
		size    int64
		written time.Time
	}
	var all []kept
	for _, name := range folder(home).names("") {
		if k := (kept{folder: folder(home + "/" + name)}); name != j.Run {
			k.size, k.written = k.usage()
			all = append(all, k)
		}
	}
	slices.SortFunc(all, func(a, b kept) int { return b.written.Compare(a.written) })
	var total int64
	for i, k := range all {
		if total += k.size; (total > j.MaxBytes || i+1 >= maxRuns || time.Since(k.written) > j.MaxAge) && !k.inUse() {
			// The logs of a journal that is half gone would pass for the whole run.
			if gone := home + "/." + strings.TrimPrefix(filepath.Base(string(k.folder)), "."); gone == string(k.folder) || os.Rename(string(k.folder), gone) == nil {
				_ = os.RemoveAll(gone) // the next run tries again
			}
		}
	}
}

// inUse reports whether a process is writing the journal, or is its timer.
func (f folder) inUse() bool {
	return slices.ContainsFunc(append(f.names(logPrefix), f.names(waitingPrefix)...), func(name string) bool { return isHeld(f.path(name)) })
}

// isHeld reports whether some process has locked a file for itself.
func isHeld(path string) bool {
	f, err := inspect.OpenInode(path)
	if err != nil {
		return false
	}
	defer release(f)
	return errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// release unlocks a file, which closing does not do while a child that has just been forked shares it.
func release(f *os.File) {
	_ = unix.Flock(int(f.Fd()), unix.LOCK_UN)
	f.Close()
}

var errBusy = errors.New("a task of that run, or another undo of it, is still at work on this host")

// lock is shared by the actions that are under way. An undo has it alone.
func (f folder) lock(ctx context.Context, how int, patience time.Duration) (*os.File, error) {
	dir, err := inspect.OpenInode(string(f))
	if err != nil {
		return nil, err
	}
	if err = await(ctx, patience, func() error { return unix.Flock(int(dir.Fd()), how|unix.LOCK_NB) }); err != nil {
		if dir.Close(); errors.Is(err, unix.EWOULDBLOCK) {
			err = errBusy
		}
		return nil, err
	}
	return dir, nil
}

// await tries for a lock until it is no longer another's.
func await(ctx context.Context, patience time.Duration, try func() error) error {
	for deadline := time.Now().Add(patience); ; {
		if err := try(); !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
			return err
		}
		if err := interrupt.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
}
