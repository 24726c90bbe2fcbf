// Package testbed gives tests real parts: the built programs, OpenSSH and PostgreSQL servers, and a throwaway root file system.
package testbed

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"syscall"
	"testing"
)

var (
	allPrograms = sync.OnceValues(func() (string, error) { return build("./cmd/...") })
	helpers     = sync.OnceValues(func() (string, error) { return build("./cmd/muster-helper", "./cmd/muster-helper-full") })
)

// Programs returns a folder that holds muster and its helpers, as they are in the tree now.
func Programs(t testing.TB) string {
	t.Helper()
	dir, err := allPrograms()
	check(t, err)
	return dir
}

// Helpers is [Programs] for a test that does not run muster itself, and so need not wait for it.
func Helpers(t testing.TB) string {
	t.Helper()
	dir, err := helpers()
	check(t, err)
	return dir
}

// build keeps one folder for each checkout, so that a program is linked again only when it has changed.
func build(packages ...string) (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	tree := filepath.Dir(string(goMod))
	dependOnSource(tree)
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	race := fmt.Sprintf("-race=%t", racing())
	dir := filepath.Join(cache, "muster-testbed", fmt.Sprintf("%.6x", sha256.Sum256([]byte(tree+race))))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	cmd := exec.Command("go", append([]string{"build", race, "-buildvcs=false", "-ldflags=-w", "-o", dir + "/"}, packages...)...)
	cmd.Dir = tree
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return dir, nil
}

// racing reports whether the test has the race detector, which the programs then get too.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// dependOnSource looks at each source file, since go test reuses a result until a file that the test looked at changes.
func dependOnSource(tree string) {
	for _, top := range []string{"cmd", "internal", "service"} {
		_ = filepath.WalkDir(filepath.Join(tree, top), func(path string, _ fs.DirEntry, _ error) error {
			_, _ = os.Stat(path) // what cannot be read is for the build to complain of
			return nil
		})
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// Build is [Programs] for a TestMain, which has no test to fail.
func Build() (dir string, err error) { return allPrograms() }
