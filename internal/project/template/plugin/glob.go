package plugin

import (
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/pyregex"
)

// GlobFiles returns the regular files that match a pattern, in order. A wildcard does not match a leading dot.
func GlobFiles(pattern string) []string {
	found := []string{""}
	for part := range strings.SplitAfterSeq(pattern, "/") {
		name := strings.TrimSuffix(part, "/")
		var next []string
		for _, dir := range found {
			if !pyregex.IsGlob(name) {
				next = append(next, dir+part)
				continue
			}
			entries, _ := os.ReadDir(dir + ".") // a folder that cannot be read has no matches
			for _, entry := range entries {
				if pyregex.Fnmatch(name, entry.Name()) && (name[0] == '.' || entry.Name()[0] != '.') {
					next = append(next, dir+entry.Name()+part[len(name):])
				}
			}
		}
		found = next
	}
	return slices.DeleteFunc(found, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}
