package pathexpand

import (
	"os"
	"testing"
)

func TestReal(t *testing.T) {
	links := map[string]string{"/a/deep": "b/c", "/a/far": "/x", "/a/first": "second", "/a/second": "../gone", "/loop": "loop"}
	readlink := func(path string) (string, error) {
		if target, found := links[path]; found {
			return target, nil
		}
		return "", os.ErrInvalid
	}
	for path, want := range map[string]string{
		"/": "/", "/..": "/", "//a/./b/": "/a/b", "/a/deep/..": "/a/b", "/a/far/y": "/x/y", "/a/first/z": "/gone/z", "/loop/a": "/loop/a",
	} {
		if got := Real(path, readlink); got != want {
			t.Errorf("Real(%q) = %q, want %q", path, got, want)
		}
	}
}
