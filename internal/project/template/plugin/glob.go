package plugin

import (
	"os"
	"slices"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/lang/jinja"
)

// Vet fails for a path that a guard of the project's files refuses.
func Vet(s *jinja.State, path string) string {
	jinja.Check(Of(s).Project.CheckPath(path))
	return path
}

// GlobFiles returns the regular files that match a pattern, in order. A wildcard does not match a leading dot.
func GlobFiles(s *jinja.State, pattern string) []string {
	isFile := func(path string) bool {
		info, err := os.Stat(Vet(s, path))
		return err == nil && info.Mode().IsRegular()
	}
	names := func(dir string) []string {
		entries, _ := os.ReadDir(dir) // a folder that cannot be read has no matches
		return jinja.Map(entries, os.DirEntry.Name)
	}
	return slices.DeleteFunc(glob.Find(pattern, glob.Tree{Names: names, Exists: isFile}), func(path string) bool { return !isFile(path) })
}
