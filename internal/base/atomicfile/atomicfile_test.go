package atomicfile_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/muster/muster/internal/base/atomicfile"
)

// describe lists each entry of a folder with its mode and content.
func describe(t *testing.T, dir string) (text string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		content, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // a folder has none
		text += fmt.Sprintf("%s %o %q, ", entry.Name(), info.Mode().Perm(), content)
	}
	return text
}

func TestLinksModesAndFailures(t *testing.T) {
	for name, c := range map[string]struct {
		write func(string, []byte) error
		want  string
	}{
		"Write":   {atomicfile.Write, `dir 700 "", file 640 "new", fresh 600 "new", link 640 "new", `},
		"Replace": {atomicfile.Replace, `dir 700 "", file 640 "old", fresh 600 "new", link 600 "new", `},
	} {
		dir := t.TempDir()
		err := cmp.Or(os.WriteFile(dir+"/file", []byte("old"), 0o600), os.Chmod(dir+"/file", 0o640),
			os.Symlink("file", dir+"/link"), os.Mkdir(dir+"/dir", 0o700),
			c.write(dir+"/link", []byte("new")), c.write(dir+"/fresh", []byte("new")))
		if err != nil {
			t.Fatal(err)
		}
		if c.write(dir+"/dir", []byte("new")) == nil {
			t.Errorf("%s wrote over a folder", name)
		}
		if got := describe(t, dir); got != c.want {
			t.Errorf("%s left %s\nwant %s", name, got, c.want)
		}
	}
}
