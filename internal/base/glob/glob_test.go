package glob_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/base/glob"
)

func TestMatch(t *testing.T) {
	for c, want := range map[[2]string]bool{
		{"*.c", "a/.b.c"}: true, {"a?c", "aéc"}: true, {"[!a-c]", "b"}: false, {"[]x]*", "]"}: true,
		{"[", "["}: true, {"a*b*c", "abcb"}: false, {`\*`, `\x`}: true, {"[a-]", "-"}: true,
	} {
		if glob.Match(c[0], c[1]) != want {
			t.Errorf("Match(%q, %q) != %v", c[0], c[1], want)
		}
	}
}

func TestFind(t *testing.T) {
	folders := map[string][]string{".": {".hidden", "a", "b", "c.txt"}, "a": {"x.txt"}, "b": {"x.txt", "y.txt"}}
	tree := glob.Tree{
		Names: func(dir string) []string { return folders[path.Clean(dir)] },
		Exists: func(name string) bool {
			dir, base := path.Split(name)
			entries, isFolder := folders[path.Clean(dir)]
			return isFolder && base == "" || slices.Contains(entries, base)
		},
	}
	for pattern, want := range map[string]string{
		"*": "a b c.txt", ".*": ".hidden", "*/": "a/ b/", "*/y.txt": "b/y.txt", "?/*.txt": "a/x.txt b/x.txt b/y.txt", "c.txt": "c.txt", "d": "",
	} {
		if got := strings.Join(glob.Find(pattern, tree), " "); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}
