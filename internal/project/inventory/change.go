package inventory

import (
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// AddHost does what add_host does. The name may end in :port.
func (inv *Inventory) AddHost(name string, groups []string, vars *value.Dict) error {
	name, vars = withoutPort(name, vars)
	return inv.change(func(b *Builder) error {
		isNew := b.hostNamed[name] == nil
		host, err := b.AddHost(name, 0)
		if err != nil {
			return err
		}
		if isNew {
			b.Join(b.all(), host)
		}
		b.SetHostVars(host, vars)
		return b.joinAll(host, groups)
	})
}

// GroupBy does what group_by does.
func (inv *Inventory) GroupBy(host, group string, parents []string) error {
	return inv.change(func(b *Builder) error {
		child, err := b.AddGroup(group)
		for i := 0; i < len(parents) && err == nil; i++ {
			var parent *Group
			if parent, err = b.AddGroup(parents[i]); err == nil {
				err = b.Nest(parent, child)
				b.settleGroup(parent)
			}
		}
		if member := b.useHost(host); err == nil && member != nil { // a reload may have dropped the host
			if slices.Contains(withAncestors(member.parents), child) {
				b.settleGroup(child) // being in a child group counts
			} else {
				err = b.joinAll(member, []string{group})
			}
		}
		return err
	})
}

// AddGroup makes a group if there is none of that name, and returns the name that the settings give it.
func (inv *Inventory) AddGroup(name string) (given string, err error) {
	err = inv.change(func(b *Builder) error {
		group, err := b.AddGroup(name)
		if err == nil {
			given = group.Name
			b.settleGroup(group)
		}
		return err
	})
	return given, err
}

// Amend sets and removes variables of a host or a group. A reload undoes that.
func (inv *Inventory) Amend(name string, isGroup bool, set *value.Dict, removed []string) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	defer inv.version.Add(1)
	b := &Builder{graph: inv.graph}
	if group := b.groupNamed[name]; isGroup && group != nil {
		group.vars = group.vars.Amended(nil, append(set.Names(), removed...))
		b.SetGroupVars(group, set)
		return nil
	}
	if host := b.useHost(name); !isGroup && host != nil {
		host.vars = host.vars.Amended(set, removed)
		return nil
	}
	return failf(diag.Pos{}, "%s is not in the inventory", name)
}

func (inv *Inventory) change(change func(*Builder) error) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	before := inv.graph.edits
	err := change(&Builder{graph: inv.graph})
	if err == nil {
		inv.changes = append(inv.changes, change)
	}
	if inv.graph.edits != before {
		inv.version.Add(1)
	}
	return err
}

func withoutPort(address string, vars *value.Dict) (string, *value.Dict) {
	name, port, ok := ParseAddress(address)
	if !ok {
		return address, vars
	}
	if port != 0 {
		vars = vars.Clone()
		vars.Set("ansible_ssh_port", port)
	}
	return name, vars
}
