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

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
)

// varsFolder gives, for each name that a group_vars or host_vars folder may have files for, a way to load them once.
// Listing the folder first spares a large fleet several look-ups for each host that has none, and keeps a name with a
// slash in it from leading anywhere else.
type varsFolder func() (map[string]func() ([]*value.Dict, error), error)

// Layer is variables of a host or a group.
type Layer struct {
	Name string
	Vars *value.Dict
}

// GroupVars returns what the files in dir/group_vars and the vars plugins say of some groups. As in Ansible, each
// plugin speaks of all the groups before the next does.
func (inv *Inventory) GroupVars(dir string, groups ...string) ([]Layer, error) {
	return inv.entityVars(dir, true, EachTask, groups...)
}

// HostVars is [Inventory.GroupVars] for dir/host_vars.
func (inv *Inventory) HostVars(dir string, hosts ...string) ([]Layer, error) {
	return inv.entityVars(dir, false, EachTask, hosts...)
}

func (inv *Inventory) entityVars(dir string, group bool, stage Stage, names ...string) ([]Layer, error) {
	folder := "/host_vars"
	if group {
		folder = "/group_vars"
	}
	var byPlugin [][]Layer
	for _, name := range names {
		answers, err := inv.askPlugins(dir, name, group, stage)
		if err != nil {
			return nil, err
		}
		if len(answers) == 0 {
			answers = []*value.Dict{nil}
		}
		for i, vars := range answers {
			dicts := []*value.Dict{vars}
			if vars == nil {
				if dicts, err = inv.varsFiles(dir+folder, name); err != nil {
					return nil, err
				}
			}
			for _, d := range dicts {
				for len(byPlugin) <= i {
					byPlugin = append(byPlugin, nil)
				}
				byPlugin[i] = append(byPlugin[i], Layer{name, d})
			}
		}
	}
	return slices.Concat(byPlugin...), nil
}

// StartVars returns what vars plugins add to the inventory's own variables of a host or a group.
func (inv *Inventory) StartVars(name string, group bool) ([]*value.Dict, error) {
	var all []*value.Dict
	for _, dir := range inv.dirs {
		answers, err := inv.askPlugins(dir, name, group, AtStart)
		if err != nil {
			return nil, err
		}
		all = append(all, answers...)
	}
	return all, nil
}

func (inv *Inventory) askPlugins(dir, name string, group bool, stage Stage) ([]*value.Dict, error) {
	if inv.opts.Plugins == nil {
		return nil, nil
	}
	return inv.opts.Plugins.Vars(dir, name, group, stage)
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
