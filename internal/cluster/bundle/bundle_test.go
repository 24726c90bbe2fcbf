package bundle

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func content(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func skipGit(path string, _ fs.FileInfo) bool { return filepath.Base(path) == ".git" }

// send returns a folder with a project in it, and a worker's copy of that.
func send(t *testing.T, files map[string]string, links ...string) (string, *Set, *Copy) {
	dir := jinja.Must(filepath.EvalSymlinks(testbed.Tree(t, files)))
	for pair := range slices.Chunk(links, 2) {
		must(t, os.Symlink(os.Expand(pair[1], func(string) string { return dir }), filepath.Join(dir, pair[0])))
	}
	set, packed := &Set{Skip: skipGit}, &bytes.Buffer{}
	set.Add(dir + "/project")
	digest := jinja.Must(set.Pack(t.Context(), packed))
	if _, err := Unpack(bytes.NewReader(packed.Bytes()), t.TempDir(), "sha256:another"); err == nil {
		t.Error("files with another digest were taken")
	}
	return dir, set, jinja.Must(Unpack(packed, t.TempDir(), digest))
}

func TestLinksLeadWhereTheyDid(t *testing.T) {
	dir, _, c := send(t, map[string]string{"project/run": "#!", "project/.git/config": "x", "shared/real/file": "shared", "far/file": "far", "unrelated": "x"},
		"project/relative", "../alias/real", "alias", "shared", "project/absolute", "$DIR/far/file", "project/loop", "loop", "project/up", ".", "project/hidden", ".git/config")
	must(t, os.RemoveAll(dir))
	for path, want := range map[string]string{"project/relative/file": "shared", "project/absolute": "far", "project/up/run": "#!", "project/hidden": "", "unrelated": ""} {
		if got := content(filepath.Join(c.Root, dir, path)); got != want {
			t.Errorf("%s has %q, not %q", path, got, want)
		}
	}
	if mode := jinja.Must(os.Stat(c.Root + dir + "/project/run")).Mode(); mode&0o100 == 0 || !jinja.Must(c.Changes(func(string) bool { return false })).Empty() {
		t.Errorf("the copy is not as it was sent: %v", mode)
	}
}

func TestChangesComeBackAndCostNothingThatChangedMeanwhile(t *testing.T) {
	dir, set, c := send(t, map[string]string{
		"project/edited": "old", "project/both": "old", "project/gone/file": "old", "project/wanted": "old", "private": "old",
	})
	write := func(root, path, text string) {
		must(t, os.MkdirAll(filepath.Dir(root+dir+path), 0o755), os.WriteFile(root+dir+path, []byte(text), 0o600))
	}
	for _, path := range []string{"/project/edited", "/project/both", "/project/new/deep/file", "/project/.git/hook", "/private", "/outside", "/project/way/private"} {
		write(c.Root, path, "the run's")
	}
	write("", "/project/both", "the user's")
	write("", "/project/wanted", "the user's")
	must(t, os.RemoveAll(c.Root+dir+"/project/gone"), os.Remove(c.Root+dir+"/project/wanted"), os.Symlink("..", c.Root+dir+"/project/link"), os.Symlink("..", dir+"/project/way"))
	var packed bytes.Buffer
	must(t, jinja.Must(c.Changes(func(string) bool { return false })).Pack(&packed))
	aside := t.TempDir()
	for range 2 { // as a client that attaches again does
		putAside := jinja.Must(Apply(bytes.NewReader(packed.Bytes()), set.Roots, skipGit, aside))
		if want := []string{dir + "/outside", dir + "/private", dir + "/project/.git/hook", dir + "/project/both", dir + "/project/way/private"}; !slices.Equal(putAside, want) {
			t.Errorf("put aside %q, not %q", putAside, want)
		}
	}
	for path, want := range map[string]string{
		dir + "/project/edited": "the run's", dir + "/project/link/project/new/deep/file": "the run's", aside + dir + "/project/both": "the run's",
		dir + "/project/both": "the user's", dir + "/project/wanted": "the user's", dir + "/private": "old", dir + "/project/gone/file": "", dir + "/project/.git/hook": "",
	} {
		if got := content(path); got != want {
			t.Errorf("%s has %q, not %q", path, got, want)
		}
	}
}

func TestWhatCannotBeReadIsNotLeftOut(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("root reads everything")
	}
	for _, closed := range []string{"/host_vars", "/host_vars/web"} {
		dir, set := testbed.Tree(t, map[string]string{"host_vars/web": "port: 1"}), &Set{}
		must(t, os.Chmod(dir+closed, 0))
		set.Add(dir)
		if _, err := set.Pack(t.Context(), &bytes.Buffer{}); !errors.Is(err, fs.ErrPermission) {
			t.Errorf("with %s closed: %v", closed, err)
		}
		must(t, os.Chmod(dir+closed, 0o700))
	}
}

func TestALinkForTheHostsKeepsItsText(t *testing.T) {
	dir, _, c := send(t, map[string]string{"project/file": ""}, "project/current", "$DIR/only/on/hosts")
	if got := jinja.Must(os.Readlink(c.Root + dir + "/project/current")); got != dir+"/only/on/hosts" {
		t.Errorf("it leads to %s", got)
	}
}
