package act

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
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

func (e *Executor) makeFolder(a MakeFolder) error {
	e.folders.Expect(e.abs(a.Path))
	if a.Private {
		if err := os.Mkdir(e.abs(a.Path), 0o700); errors.Is(err, fs.ErrExist) {
			return changed(a.Path)
		} else if err != nil {
			return fail.Errorf("Failed to create directory %s : %w", a.Path, fail.Cause(err))
		}
		policy := new("_default")
		a.SEUser, a.SERole, a.SEType = cmp.Or(a.SEUser, policy), cmp.Or(a.SERole, policy), cmp.Or(a.SEType, policy)
		return e.dressNew(a.Path, a.Attributes, a.Times)
	}
	var made []string
	for dir := range Way(a.Path) {
		if inspect.IsDir(e.host, dir) {
			continue
		}
		if err := os.Mkdir(e.abs(dir), 0o777); err != nil && !inspect.IsDir(e.host, dir) {
			return fail.Errorf("There was an issue creating %s as requested: %s", dir, fail.Strerror(err)).With("path", a.Path)
		}
		made = append(made, dir)
	}
	// The innermost comes first, while its way is still open.
	for _, dir := range slices.Backward(made) {
		if err := e.dressNew(dir, a.Attributes, a.Times); err != nil {
			return err
		}
	}
	return nil
}

// Way returns each folder that a path passes through, as it is written, and then the path.
func Way(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := 1; end <= len(path); end++ {
			if (end == len(path) || path[end] == '/') && !yield(path[:end]) {
				return
			}
		}
	}
}
