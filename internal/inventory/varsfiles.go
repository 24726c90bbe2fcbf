package inventory

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/muster/muster/internal/collection"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/value"
)

// varsFolder gives, for each name that a group_vars or host_vars folder may have files for, a way to load them once.
// Listing the folder first spares a large fleet several look-ups for each host that has none, and keeps a name with a
// slash in it from leading anywhere else.
type varsFolder func() (map[string]func() ([]*value.Dict, error), error)

// GroupVars returns the content of a group's files in dir/group_vars, and then what vars plugins add.
func (inv *Inventory) GroupVars(dir, group string) ([]*value.Dict, error) {
	return inv.entityVars(dir, "/group_vars", group)
}

// HostVars returns the content of a host's files in dir/host_vars, and then what vars plugins add.
func (inv *Inventory) HostVars(dir, host string) ([]*value.Dict, error) {
	return inv.entityVars(dir, "/host_vars", host)
}

func (inv *Inventory) entityVars(dir, folder, name string) ([]*value.Dict, error) {
	layers, err := inv.varsFiles(dir+folder, name)
	if err != nil || inv.opts.Plugins == nil {
		return layers, err
	}
	more, err := inv.opts.Plugins.Vars(dir, name, folder == "/group_vars")
	return append(slices.Clip(layers), more...), err
}

func (inv *Inventory) varsFiles(dir, name string) ([]*value.Dict, error) {
	folder, found := inv.folders.Load(dir)
	if !found {
		folder, _ = inv.folders.LoadOrStore(dir, inv.openFolder(dir))
	}
	names, err := folder.(varsFolder)()
	if load := names[name]; load != nil {
		return load()
	}
	return nil, err
}

func (inv *Inventory) openFolder(dir string) varsFolder {
	return sync.OnceValues(func() (map[string]func() ([]*value.Dict, error), error) {
		if !slices.ContainsFunc(config.VariablePluginsEnabled.In(inv.opts.Config), func(name string) bool {
			return collection.Short(name) == "host_group_vars"
		}) {
			return nil, nil
		}
		entries, err := os.ReadDir(dir)
		if errors.Is(err, syscall.ENOTDIR) {
			inv.opts.Warn.Warnf(diag.Pos{}, "Found %s that is not a directory, skipping: %s", filepath.Base(dir), dir)
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, diag.Locate(err, diag.Variables, diag.Pos{})
		}
		names := make(map[string]func() ([]*value.Dict, error), 2*len(entries))
		for _, entry := range entries {
			for _, name := range []string{entry.Name(), strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name()))} {
				names[name] = sync.OnceValues(func() ([]*value.Dict, error) { return inv.loadVars(dir, name) })
			}
		}
		return names, nil
	})
}

func (inv *Inventory) loadVars(dir, name string) ([]*value.Dict, error) {
	paths, err := inv.opts.Files.VarsFiles(dir, name)
	if err != nil {
		return nil, diag.Locate(err, diag.Variables, diag.Pos{})
	}
	var layers []*value.Dict
	for _, path := range paths {
		data, err := inv.opts.Files.Data(path)
		if err != nil {
			return nil, diag.Locate(err, diag.Variables, diag.Pos{File: path})
		}
		if !value.Truth(data) {
			continue
		}
		vars, ok := data.(*value.Dict)
		if !ok {
			return nil, diag.Errorf(diag.Variables, diag.Pos{File: path},
				"A file of variables must hold a mapping, not a %s.", value.TypeName(data)).
				WithHint("Write each variable as 'name: value'.")
		}
		layers = append(layers, vars)
	}
	return layers, nil
}
