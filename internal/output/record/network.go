package record

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// SQLite's log is shared through mapped memory, and a run is alive by a lock. Neither can be relied on between
// machines, so on a network file system each machine has a store of its own, beside the one that the settings name.

// isShared and machineName are variables for the tests' sake.
var (
	isShared    = onNetwork
	machineName = func() string {
		// Clones have one id, and strangers may have one name.
		name, _ := os.Hostname()
		id, _ := os.ReadFile("/etc/machine-id")
		return fmt.Sprintf("%s-%.4x", strings.ReplaceAll(name, "/", "_"), sha256.Sum256(id))
	}
)

// ownPath returns the store of this machine, which need not exist yet, and the one that path names after any links.
func ownPath(path string) (own, named string) {
	named = path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		named = target
	}
	if !isShared(filepath.Dir(named)) {
		return named, named
	}
	return named + "." + machineName(), named
}

// Files lists the files that a store consists of on this machine.
func (o Options) Files() (files []string) {
	if o.Path == "" {
		return nil
	}
	own, _ := ownPath(o.Path)
	for _, path := range []string{o.Path, own} {
		files = append(files, path, path+"-journal", path+"-wal", path+"-shm", path+"-live", path+"-plans", path+"-schedules")
	}
	return files
}

// Exists reports whether there is a store to open without making a file.
func (o Options) Exists() bool {
	own, named := ownPath(o.Path)
	_, errOwn := os.Stat(own)
	_, errNamed := os.Stat(named)
	return o.URL != "" || errOwn == nil || errNamed == nil
}

// localPath returns the file to open. A machine's own store begins as a copy of one that all machines used to share.
func localPath(path string) (string, error) {
	own, named := ownPath(path)
	if _, err := os.Lstat(own); own == named || err == nil {
		return own, nil
	}
	if info, err := os.Stat(named); errors.Is(err, fs.ErrNotExist) {
		return own, nil
	} else if err != nil || !info.Mode().IsRegular() || unix.Access(filepath.Dir(named), unix.W_OK) != nil {
		return named, nil // opening it says what is wrong, or else it is someone's store to read
	}
	dir, err := os.MkdirTemp(filepath.Dir(own), filepath.Base(own)+"-copy")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	copied := filepath.Join(dir, "db")
	if err := snapshot(named, copied); err != nil {
		return "", fmt.Errorf("it is on a network file system, and could not be copied for this machine: %w", err)
	}
	// Unlike a rename, a link leaves alone the copy of a process that came first. Some file systems have no links.
	if err := os.Link(copied, own); err != nil {
		if _, err := os.Lstat(own); err != nil {
			return own, os.Rename(copied, own)
		}
	}
	return own, nil
}

// snapshot makes one whole file of a store and its log. It takes no lock and maps nothing, since another machine may be
// using them, and so it checks the copy instead.
func snapshot(from, to string) error {
	if err := cmp.Or(copyFile(from, to), copyFile(from+"-wal", to+"-wal")); err != nil {
		return err
	}
	s := &sqlite{path: to}
	if err := s.connect(); err != nil {
		return err
	}
	var verdict string
	err := s.db.row("PRAGMA quick_check(1)").Scan(&verdict)
	if err == nil && verdict != "ok" {
		err = errors.New(verdict)
	} else if err == nil {
		err = s.db.exec("PRAGMA wal_checkpoint(truncate)")
	}
	return cmp.Or(err, s.close())
}

// copyFile copies a file, if there is one.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Sync(), target.Close())
}
