package python

import (
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/inventory"
)

// Parse adds what an inventory plugin finds in a source. It returns false if the plugin does not take such a source.
func (b *Bridge) Parse(plugin, source string, into *inventory.Builder) (bool, error) {
	answer, err := b.runRequest().do("inventory", "plugin", plugin, "source", source, "known", into.Known())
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
	into.SetGroupVars(group, found.Dict("vars"))
	return nil
}
