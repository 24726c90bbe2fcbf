package run

import (
	"os"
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
	return slices.Concat(path, config.CollectionsPaths.In(cfg), BundledCollections(cfg))
}

// BundledCollections returns the collections folders among Python's packages, where the ansible package puts its own.
// They are found from where the interpreter is, without starting it.
func BundledCollections(cfg *config.Config) (dirs []string) {
	if !config.CollectionsScanSysPath.In(cfg) {
		return nil
	}
	prefix := filepath.Dir(filepath.Dir(python.New(python.Options{Config: cfg}).Interpreter()))
	prefixes := []string{prefix}
	if _, err := os.Stat(filepath.Join(prefix, "pyvenv.cfg")); err != nil {
		prefixes = []string{userfile.Expand("~/.local", cfg.LookupEnv), prefix + "/local", prefix}
	}
	for _, prefix := range prefixes {
		found, _ := filepath.Glob(prefix + "/lib/python3*/*-packages/ansible_collections") // it fails only on a bad pattern
		dirs = append(dirs, found...)
	}
	return dirs
}
