package module

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// NewFolders lists the folders that a task makes, outermost first, so that they can go again if it fails.
type NewFolders []string

// Expect notes those of a folder and its parents that do not exist yet.
func (n *NewFolders) Expect(dir string) {
	at := len(*n)
	for dir = strings.TrimRight(dir, "/"); dir != ""; dir = strings.TrimRight(dir[:strings.LastIndexByte(dir, '/')+1], "/") {
		if _, err := os.Lstat(dir); err == nil || errors.Is(err, fs.ErrPermission) {
			return
		}
		*n = slices.Insert(*n, at, dir)
	}
}

// Remove removes those that are empty, and returns them.
func (n *NewFolders) Remove() map[string]bool {
	removed := map[string]bool{}
	for _, dir := range slices.Backward(*n) {
		if unix.Rmdir(dir) == nil {
			removed[dir] = true
		}
	}
	*n = nil
	return removed
}

// ExpectFolders says that the task is about to make a folder, with the parents that it lacks. If the task fails, those
// that are still empty are removed.
func (h *Host) ExpectFolders(dir string) { h.folders.Expect(h.Abs(dir)) }

// MakeFolders makes a folder and its parents, as [Host.ExpectFolders] announces them.
func (h *Host) MakeFolders(dir string) error {
	h.ExpectFolders(dir)
	return os.MkdirAll(h.Abs(dir), 0o777)
}
