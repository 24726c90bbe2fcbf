package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

// A Step is one entry of the setting precedence, such as all_inventory or groups_plugins_play.
type Step struct {
	// Groups are those of a host that it concerns: only all if OfAll is set, and otherwise the rest.
	Groups []*Group
	OfAll  bool
	// Declared says that the variables are the inventory's own. Otherwise they are in group_vars folders, which lie
	// beside the playbook if InPlay is set, and else beside the inventory.
	Declared, InPlay bool
}

// Steps returns the order in which the variables of a host's groups are laid over each other. The first group is all.
func (inv *Inventory) Steps(groups []*Group) []Step {
	names := config.VariablePrecedence.In(inv.opts.Config)
	steps := make([]Step, len(names))
	for i, name := range names {
		which, from, _ := strings.Cut(name, "_")
		steps[i] = Step{Groups: groups[1:], OfAll: which == "all", Declared: from == "inventory", InPlay: from == "plugins_play"}
		if steps[i].OfAll {
			steps[i].Groups = groups[:1]
		}
	}
	return steps
}

// flatten returns a new dict of all that the inventory says of a host, with the group_vars and host_vars in the folders
// of the inventory and of the playbook. A run layers these instead. The host's groups must not change meanwhile.
func (inv *Inventory) flatten(host *Host, dirs, playDirs []string) (*value.Dict, error) {
	vars := &value.Dict{}
	var failure error
	add := func(layers []Layer, err error) {
		for _, layer := range layers {
			vars.Combine(layer.Vars, inv.merges())
		}
		failure = cmp.Or(failure, err)
	}
	addOwn := func(own *value.Dict, name string, group bool) {
		var more []*value.Dict
		var err error
		if inv.graph != nil { // the sources have been read
			more, err = inv.StartVars(name, group)
		}
		for _, d := range append([]*value.Dict{own}, more...) {
			vars.Combine(d, inv.merges())
		}
		failure = cmp.Or(failure, err)
	}
	for _, step := range inv.Steps(host.groups()) {
		folders := dirs
		if step.InPlay {
			folders = playDirs
		}
		if step.Declared {
			for _, group := range step.Groups {
				addOwn(group.vars, group.Name, true)
			}
			continue
		}
		for _, dir := range folders {
			add(inv.entityVars(dir, true, OutsideTasks, GroupNames(step.Groups)...))
		}
	}
	addOwn(host.vars, host.Name, false)
	for _, dir := range slices.Concat(dirs, playDirs) {
		add(inv.entityVars(dir, false, OutsideTasks, host.Name))
	}
	return vars, failure
}
