package cli

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/python"
)

// collections lists where collections are looked for: beside the playbooks first.
func (a *app) collections(playbooks []string) collection.Path {
	var path collection.Path
	for _, name := range playbooks {
		if dir, err := filepath.Abs(filepath.Dir(name)); err == nil {
			path = append(path, filepath.Join(dir, "collections"))
		}
	}
	return slices.Concat(path, config.CollectionsPaths.In(a.cfg), a.bundledCollections())
}

// bundledCollections returns the collections folders among Python's packages, where the ansible package puts its own.
// They are found from where the interpreter is, without starting it.
func (a *app) bundledCollections() (dirs []string) {
	if !config.CollectionsScanSysPath.In(a.cfg) {
		return nil
	}
	prefix := filepath.Dir(filepath.Dir(python.New(python.Options{Config: a.cfg}).Interpreter()))
	prefixes := []string{prefix}
	if _, err := os.Stat(filepath.Join(prefix, "pyvenv.cfg")); err != nil {
		prefixes = []string{userfile.Expand("~/.local", a.cfg.LookupEnv), prefix + "/local", prefix}
	}
	for _, prefix := range prefixes {
		found, _ := filepath.Glob(prefix + "/lib/python3*/*-packages/ansible_collections") // it fails only on a bad pattern
		dirs = append(dirs, found...)
	}
	return dirs
}
