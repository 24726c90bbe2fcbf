package inventory

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

// Draft is what one task means to add to an inventory, which happens only once the task has succeeded. It tells whether
// an addition would change anything, after the ones before it. It is for one goroutine.
type Draft struct {
	inv     *Inventory
	changes []func() error
	vars    map[string]*value.Dict
	links   map[link]bool
}

// link is a host or a group inside a group.
type link struct {
	member any // a [hostName] or the name of a group
	group  string
}

type hostName string

// Draft returns a draft without changes.
func (inv *Inventory) Draft() Draft { return Draft{inv: inv} }

// AddHost plans an [Inventory.AddHost], and reports whether it is a change.
func (d *Draft) AddHost(address string, groups []string, given *value.Dict) (changed bool) {
	d.changes = append(d.changes, func() error { return d.inv.AddHost(address, groups, given) })
	name, vars := withoutPort(address, given)
	d.inv.mu.RLock()
	defer d.inv.mu.RUnlock()
	var parents []*Group
	old, known := d.vars[name]
	if host := d.inv.graph.hostNamed[name]; host != nil {
		if parents = host.parents; !known {
			old, known = host.vars, true
		}
	}
	if d.vars == nil {
		d.vars = map[string]*value.Dict{}
	}
	d.vars[name] = d.inv.combined(old, vars)
	return d.join(hostName(name), parents, groups) || !known || !value.Equal(old, d.vars[name])
}

// GroupBy plans an [Inventory.GroupBy], and reports whether it is a change.
func (d *Draft) GroupBy(host, group string, parents []string) (changed bool) {
	d.changes = append(d.changes, func() error { return d.inv.GroupBy(host, group, parents) })
	d.inv.mu.RLock()
	defer d.inv.mu.RUnlock()
	var ofHost, ofGroup []*Group
	if member := d.inv.graph.findHost(host); member != nil {
		ofHost = withAncestors(member.parents) // being in a child group counts
	}
	if child := d.findGroup(group); child != nil {
		ofGroup = child.parents
	}
	joins, nests := d.join(hostName(host), ofHost, []string{group}), d.join(group, ofGroup, parents)
	return joins || nests
}

func (d *Draft) findGroup(name string) *Group { return (&Builder{graph: d.inv.graph}).findGroup(name) }

// join reports whether one of the groups is new to a member, which is in some already.
func (d *Draft) join(member any, in []*Group, groups []string) (changed bool) {
	if d.links == nil {
		d.links = map[link]bool{}
	}
	for _, group := range groups {
		changed = changed || !d.links[link{member, group}] && !slices.Contains(in, d.findGroup(group))
		d.links[link{member, group}] = true
	}
	return changed
}

// Empty reports whether nothing has been planned.
func (d *Draft) Empty() bool { return len(d.changes) == 0 }

// Apply makes the changes.
func (d *Draft) Apply() error {
	for _, change := range d.changes {
		if err := change(); err != nil {
			return err
		}
	}
	return nil
}
