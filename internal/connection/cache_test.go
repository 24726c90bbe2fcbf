package connection_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

func cached(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, launch.CachePrefix+"*"))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// runsFromCache logs in anew, and reports whether the helper's file has a name. One that was sent has none.
func runsFromCache(t *testing.T, server *testbed.SSHD, dir string) bool {
	t.Helper()
	b := newBed(t, connection.Options{})
	defer b.Close()
	return !strings.HasSuffix(sh(t, b.ssh(server, "muster_helper_cache", dir), "readlink /proc/$PPID/exe"), "(deleted)")
}

func TestCacheKeepsBothHelpers(t *testing.T) {
	t.Parallel()
	server, dir := testbed.StartSSHD(t), filepath.Join(t.TempDir(), "it's new")
	for _, sent := range []int{1, 0} {
		b := newBed(t, connection.Options{})
		rare := &wire.Call{Module: "wait_for", Args: value.DictOf("path", "/")}
		if result, err := b.ssh(server, "muster_helper_cache", dir).Call(t.Context(), rare); err != nil || value.Truth(result.Values.At("failed")) {
			t.Fatalf("got %v, %v", result, err)
		}
		b.wantTraced("SEND muster-helper-full", sent)
	}
	if paths := cached(t, dir); len(paths) != 2 || !runsFromCache(t, server, dir) {
		t.Errorf("the cache holds %q, and is not used", paths)
	}
}

func TestCacheIsNotUsedWhereOthersCouldChangeIt(t *testing.T) {
	t.Parallel()
	server := testbed.StartSSHD(t)
	for name, spoil := range map[string]func(dir, file string) error{
		"an open folder":  func(dir, _ string) error { return os.Chmod(dir, 0o777) },
		"a group's":       func(dir, _ string) error { return os.Chmod(dir, 0o770) },
		"a writable file": func(_, file string) error { return os.Chmod(file, 0o522) },
		"a second name":   func(dir, file string) error { return os.Link(file, dir+"/other") },
		"a symbolic link": func(dir, file string) error {
			if err := os.Rename(file, dir+"/other"); err != nil {
				return err
			}
			return os.Symlink("other", file)
		},
	} {
		dir := filepath.Join(t.TempDir(), "cache")
		if runsFromCache(t, server, dir) {
			t.Fatal("an empty cache was used")
		}
		if err := spoil(dir, cached(t, dir)[0]); err != nil {
			t.Fatal(err)
		}
		if runsFromCache(t, server, dir) {
			t.Errorf("%s was trusted", name)
		}
	}
}

func TestCacheDropsOldHelpers(t *testing.T) {
	t.Parallel()
	server, dir := testbed.StartSSHD(t), filepath.Join(t.TempDir(), "cache")
	runsFromCache(t, server, dir)
	current, then := cached(t, dir)[0], time.Now().AddDate(0, -2, 0)
	if err := os.Rename(current, current+"0"); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(current+"0", then, then); err != nil {
		t.Fatal(err)
	}
	runsFromCache(t, server, dir)
	if paths := cached(t, dir); len(paths) != 1 || paths[0] != current {
		t.Errorf("the cache holds %q", paths)
	}
}

func TestHostWhoseDdCannotCountBytes(t *testing.T) {
	t.Parallel()
	shell := script(t, "sh", "PATH="+filepath.Dir(script(t, "dd", "exit 1"))+`:$PATH exec /bin/sh "$@"`)
	wantOutput(t, newBed(t, connection.Options{}).ssh(testbed.StartSSHD(t), "shell_executable", shell), "echo sent", "sent")
}
