// Package atomicfile writes the controller's own files so that a reader finds each either whole or as it was.
//
// github.com/google/renameio has the rename, which is the small part. It replaces a link or a device where this package
// writes through it, and always waits for the disk.
package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write replaces the content of a file that the user keeps, so that even a crash loses nothing. It writes through a
// link, and keeps the owner and mode; a new file is private. What is not a plain file, such as /dev/stdout, is written
// in place.
func Write(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return replace(path, data, (*os.File).Sync)
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return os.WriteFile(path, data, 0o600)
	}
	return replace(path, data, func(staged *os.File) error {
		owner := old.Sys().(*syscall.Stat_t)
		_ = staged.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
		return cmp.Or(staged.Chmod(old.Mode().Perm()), staged.Sync())
	})
}

// Replace puts a private file in the place of whatever has that name, and does not wait for the disk. It suits what
// can be made again, such as a cache.
func Replace(path string, data []byte) error {
	return replace(path, data, func(*os.File) error { return nil })
}

func replace(path string, data []byte, finish func(staged *os.File) error) error {
	staged, err := os.CreateTemp(filepath.Dir(path), ".muster-*")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name())
	_, err = staged.Write(data)
	if err := cmp.Or(err, finish(staged), staged.Close()); err != nil {
		return err
	}
	return os.Rename(staged.Name(), path)
}
