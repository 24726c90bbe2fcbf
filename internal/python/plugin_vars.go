package python

import (
	"slices"
	"sync"

	"github.com/muster/muster/internal/collection"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/value"
)

// entities holds what the vars plugins have said. They have a worker to themselves, so that what one remembers, such as
// a file that it has decrypted, is there the next time.
type entities struct {
	mu     sync.Mutex
	worker *worker
	// atStart is from the plugins of the stage inventory, and ofTask from those of the stage task.
	atStart, ofTask map[entityKey]*value.Dict
}

type entityKey struct {
	dir, name string
	group     bool
}

func (b *Bridge) hasVarsPlugins() bool {
	foreign := func(plugin string) bool { return collection.Short(plugin) != "host_group_vars" }
	return slices.ContainsFunc(config.VariablePluginsEnabled.In(b.opts.Config), foreign) ||
		b.holdPlugins(b.pluginFolders(varsPlugins, config.VarsPluginPath))
}

// NextTask has the vars plugins asked again, as Ansible does for each task.
func (b *Bridge) NextTask() {
	if !b.hasVarsPlugins() {
		return
	}
	b.entities.mu.Lock()
	defer b.entities.mu.Unlock()
	b.entities.ofTask = nil
	b.opts.Vars.ExpirePluginVars()
}

// Vars returns what the vars plugins, other than host_group_vars, say of a host or a group, given the folder of an
// inventory or a playbook.
func (b *Bridge) Vars(dir, name string, group bool) ([]*value.Dict, error) {
	if !b.hasVarsPlugins() {
		return nil, nil
	}
	b.entities.mu.Lock()
	defer b.entities.mu.Unlock()
	key := entityKey{dir, name, group}
	var atStart, ofTask *value.Dict
	var err error
	if inv := b.opts.Vars.Inventory; inv == nil || slices.Contains(inv.Dirs(), dir) {
		atStart, err = b.askVars(&b.entities.atStart, key, "inventory")
	}
	if err == nil {
		ofTask, err = b.askVars(&b.entities.ofTask, key, "task")
	}
	if err != nil {
		return nil, diag.Locate(err, diag.Variables, diag.Pos{})
	}
	return slices.DeleteFunc([]*value.Dict{atStart, ofTask}, func(vars *value.Dict) bool { return vars.Len() == 0 }), nil
}

func (b *Bridge) askVars(known *map[entityKey]*value.Dict, key entityKey, stage string) (_ *value.Dict, err error) {
	if vars, ok := (*known)[key]; ok {
		return vars, nil
	}
	if b.entities.worker == nil {
		if b.entities.worker, err = b.workers.fork(); err != nil {
			return nil, err
		}
	}
	answer, usable, err := b.runRequest().on(b.entities.worker, "vars", "path", key.dir, "name", key.name, "group", key.group, "stage", stage)
	if !usable {
		b.entities.worker = nil
	}
	if err != nil {
		return nil, err
	}
	if *known == nil {
		*known = map[entityKey]*value.Dict{}
	}
	(*known)[key], _ = answer.(*value.Dict)
	return (*known)[key], nil
}
