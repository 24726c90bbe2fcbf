package inventory

import (
	"slices"

	"github.com/muster/muster/internal/value"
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
			err = b.joinAll(member, []string{group})
		}
		return err
	})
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

// HasHost reports whether [Inventory.AddHost] would change nothing.
func (inv *Inventory) HasHost(name string, groups []string, vars *value.Dict) bool {
	name, vars = withoutPort(name, vars)
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	b := &Builder{graph: inv.graph}
	host := b.hostNamed[name]
	return host != nil && b.areAmong(groups, host.parents) && value.Equal(host.vars, inv.combined(host.vars, vars))
}

// IsGrouped reports whether [Inventory.GroupBy] would change nothing.
func (inv *Inventory) IsGrouped(host, group string, parents []string) bool {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	b := &Builder{graph: inv.graph}
	member, child := b.findHost(host), b.findGroup(group)
	return member != nil && slices.Contains(member.parents, child) && b.areAmong(parents, child.parents)
}

func (b *Builder) areAmong(names []string, groups []*Group) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(groups, b.findGroup(name)) })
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
