// Package glob matches names and finds paths by shell patterns, as Python's fnmatch and glob do. [path.Match] and
// [path/filepath.Glob] have other rules: for `[!x]`, a backslash, an open bracket, a slash and a leading dot.
package glob

import (
	"slices"
	"strings"
)

// Tree is what [Find] asks of a file system. What cannot be read has no matches, so there are no errors.
type Tree struct {
	Names  func(dir string) []string // the entries of a folder, in order
	Exists func(path string) bool
}

// Find returns the paths that match a pattern, in order. A wildcard matches neither a slash nor a leading dot.
func Find(pattern string, tree Tree) []string {
	found, listed := []string{""}, false
	for part := range strings.SplitAfterSeq(pattern, "/") {
		name := strings.TrimSuffix(part, "/")
		listed = HasWildcard(name)
		var next []string
		for _, dir := range found {
			if !listed {
				next = append(next, dir+part)
				continue
			}
			for _, entry := range tree.Names(dir + ".") {
				if (name[0] == '.' || entry[0] != '.') && Match(name, entry) {
					next = append(next, dir+entry+part[len(name):])
				}
			}
		}
		found = next
	}
	if listed {
		return found
	}
	return slices.DeleteFunc(found, func(path string) bool { return !tree.Exists(path) })
}
