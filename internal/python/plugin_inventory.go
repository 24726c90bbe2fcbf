package python

import (
	"slices"

	"github.com/muster/muster/internal/collection"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/inventory"
	"github.com/muster/muster/internal/value"
)

// Parse adds what an inventory plugin finds in a source. It returns false if the plugin does not take such a source.
func (b *Bridge) Parse(plugin, source string, into *inventory.Builder) (bool, error) {
	r := b.request()
	r.keepTrust = true
	answer, err := r.do("inventory", "plugin", plugin, "source", source, "known", into.Known())
	found, ok := answer.(*value.Dict)
	if !ok {
		return false, err
	}
	hosts := map[string]*inventory.Host{}
	for name := range found.Dict("hosts").All() {
		if hosts[name], err = into.AddHost(name, 0); err != nil {
			return true, err
		}
		into.SetHostVars(hosts[name], found.Dict("hosts").Dict(name))
	}
	for name := range found.Dict("groups").All() {
		if err := addGroup(into, name, found.Dict("groups").Dict(name), hosts); err != nil {
			return true, err
		}
	}
	return true, nil
}

func addGroup(into *inventory.Builder, name string, found *value.Dict, hosts map[string]*inventory.Host) error {
	group, err := into.AddGroup(name)
	if err != nil {
		return err
	}
	for _, member := range value.Strings(found.At("hosts")) {
		if hosts[member] != nil {
			into.Join(group, hosts[member])
		}
	}
	for _, member := range value.Strings(found.At("children")) {
		child, err := into.AddGroup(member)
		if err == nil {
			err = into.Nest(group, child)
		}
		if err != nil {
			return err
		}
	}
	return into.SetGroupVars(group, found.Dict("vars"))
}

type entityKey struct {
	dir, name string
	group     bool
	version   int
}

type layers = []*value.Dict

// Vars returns what the vars plugins, other than host_group_vars, say of a host or a group, given the folder of an
// inventory or a playbook. Each is asked once.
func (b *Bridge) Vars(dir, name string, group bool) ([]*value.Dict, error) {
	foreign := func(plugin string) bool { return collection.Short(plugin) != "host_group_vars" }
	if !slices.ContainsFunc(config.VariablePluginsEnabled.In(b.opts.Config), foreign) && !b.holdPlugins(b.pluginFolders(varsPlugins, config.VarsPluginPath)) {
		return nil, nil
	}
	return b.entities.get(entityKey{dir, name, group, b.version()}, func() (found layers, _ error) {
		r := b.request()
		r.keepTrust = true
		answer, err := r.do("vars", "path", dir, "name", name, "group", group)
		if err != nil {
			return nil, diag.Locate(err, diag.Variables, diag.Pos{})
		}
		for _, item := range value.Items(answer) {
			if vars, _ := item.(*value.Dict); vars.Len() > 0 {
				found = append(found, vars)
			}
		}
		return found, nil
	})
}
