package module

import (
	"os"
	"strings"

	"github.com/muster/muster/internal/base/glob"
)

// Glob returns the paths that match a pattern, in order, as Python's glob finds them: a wildcard does not match a
// leading dot, and a dangling link counts.
func (r *Reader) Glob(pattern string) []string {
	if !glob.HasWildcard(pattern) {
		if inode, _ := r.Lstat(pattern); inode == nil {
			return nil
		}
		return []string{pattern}
	}
	cut := strings.LastIndexByte(pattern, '/') + 1
	dirs, name := []string{pattern[:cut]}, pattern[cut:]
	if glob.HasWildcard(dirs[0]) {
		dirs = r.Glob(pattern[:cut-1])
		for i := range dirs {
			dirs[i] += "/"
		}
	}
	var found []string
	for _, dir := range dirs {
		if !glob.HasWildcard(name) {
			if inode, _ := r.Lstat(dir + name); inode != nil {
				found = append(found, dir+name)
			}
			continue
		}
		entries, _ := os.ReadDir(r.Abs(dir + ".")) // what cannot be listed has no matches
		for _, entry := range entries {
			if (name[0] == '.' || entry.Name()[0] != '.') && glob.Match(name, entry.Name()) {
				found = append(found, dir+entry.Name())
			}
		}
	}
	return found
}
