package python

import (
	"fmt"
	"slices"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
)

// varsPluginCache holds what the vars plugins have said. They have a worker to themselves, so that what one remembers, such as
// a file that it has decrypted, is there the next time.
type varsPluginCache struct {
	mu     sync.Mutex
	worker *worker
	known  map[inventory.Stage]map[entityKey][]*value.Dict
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
	b.varsPluginCache.mu.Lock()
	defer b.varsPluginCache.mu.Unlock()
	delete(b.varsPluginCache.known, inventory.EachTask)
	b.opts.Vars.ExpirePluginVars()
}

// Vars implements [inventory.Plugins].
func (b *Bridge) Vars(dir, name string, group bool, stage inventory.Stage) ([]*value.Dict, error) {
	if !b.hasVarsPlugins() {
		return nil, nil
	}
	e, key := &b.varsPluginCache, entityKey{dir, name, group}
	e.mu.Lock()
	defer e.mu.Unlock()
	if answers, ok := e.known[stage][key]; ok {
		return answers, nil
	}
	answers, err := b.askVars(key, stage)
	if err != nil {
		return nil, diag.Locate(err, diag.Variables, diag.Pos{})
	}
	if e.known == nil {
		e.known = map[inventory.Stage]map[entityKey][]*value.Dict{}
	}
	if e.known[stage] == nil {
		e.known[stage] = map[entityKey][]*value.Dict{}
	}
	e.known[stage][key] = answers
	return answers, nil
}

func (b *Bridge) askVars(key entityKey, stage inventory.Stage) (answers []*value.Dict, err error) {
	if b.varsPluginCache.worker == nil {
		if b.varsPluginCache.worker, err = b.workers.forkForRun(); err != nil {
			return nil, err
		}
	}
	answer, usable, err := b.runRequest().on(b.varsPluginCache.worker, "vars", "path", key.dir, "name", key.name, "group", key.group, "stage", string(stage))
	if !usable {
		b.varsPluginCache.worker = nil
	}
	for _, item := range value.Items(answer) {
		vars, isDict := item.(*value.Dict)
		if !isDict && item != nil {
			return nil, fmt.Errorf("a vars plugin returned a %s, not a dict", value.TypeName(item))
		}
		answers = append(answers, vars)
	}
	return answers, err
}
