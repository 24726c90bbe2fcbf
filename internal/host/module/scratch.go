package module

import (
	"cmp"
	"io"
	"os"

	"github.com/muster/muster/internal/host/module/inspect"
)

// What a task downloads or works out on its way is no change of the host: it is private, and goes when the call ends.

// TempDir returns the task's own folder.
func (t *Task) TempDir() (string, error) {
	err := t.InTurn()
	if err == nil && t.scratch == "" {
		t.scratch, err = os.MkdirTemp(inspect.TempFolders(t.Host)[0], "muster-")
		t.litter = append(t.litter, t.scratch)
	}
	return t.scratch, err
}

// TempFile keeps content in a folder, or in the task's own, in a file whose name has an ending. It returns the file's
// absolute path and its size.
func (t *Task) TempFile(dir, ending string, content io.Reader) (path string, size int64, err error) {
	if err = t.InTurn(); dir == "" {
		dir, err = t.TempDir()
	}
	if err != nil {
		return "", 0, err
	}
	f, err := os.CreateTemp(t.Host.Env().Abs(dir), ".muster-*"+ending)
	if err != nil {
		return "", 0, err
	}
	t.litter = append(t.litter, f.Name())
	size, err = io.Copy(f, content)
	return f.Name(), size, cmp.Or(err, f.Close())
}

// TempLink makes a link to a file in the task's own folder, for a program that goes by a file's name.
func (t *Task) TempLink(name, target string) (path string, err error) {
	dir, err := t.TempDir()
	if err != nil {
		return "", err
	}
	return dir + "/" + name, os.Symlink(t.Host.Env().Abs(target), dir+"/"+name)
}

func (t *Task) cleanUp() {
	for _, path := range t.litter {
		_ = os.RemoveAll(path) // the result is already decided
	}
}
