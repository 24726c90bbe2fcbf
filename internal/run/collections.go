package run

import (
	"path/filepath"
	"slices"

	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/python"
)

// Collections lists where collections are looked for: in the playbooks' folders first.
func Collections(cfg *config.Config, playbookDirs ...string) collection.Path {
	var path collection.Path
	for _, dir := range playbookDirs {
		if dir, err := filepath.Abs(dir); err == nil {
			path = append(path, filepath.Join(dir, "collections"))
		}
	}
	return slices.Concat(path, config.CollectionsPaths.In(cfg), PythonPathCollections(cfg), BundledCollections(cfg))
}

// PythonPathCollections returns the collections folders that PYTHONPATH adds.
func PythonPathCollections(cfg *config.Config) []string {
	if !config.CollectionsScanSysPath.In(cfg) {
		return nil
	}
	path, _ := cfg.LookupEnv("PYTHONPATH")
	return collectionsIn(filepath.SplitList(path))
}

func collectionsIn(importable []string) (dirs []string) {
	for _, dir := range importable {
		dir, err := filepath.Abs(filepath.Join(dir, "ansible_collections"))
		if err == nil && userfile.Exists(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// BundledCollections returns the collections folders among Python's packages, where the ansible package puts its own.
// They are found from where the interpreter is, without starting it.
func BundledCollections(cfg *config.Config) []string {
	if !config.CollectionsScanSysPath.In(cfg) {
		return nil
	}
	return collectionsIn(python.PackageFolders(cfg))
}
