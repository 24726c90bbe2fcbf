package inventory

import (
	"maps"
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

// Draft is what one task means to add to an inventory, which happens only once the task has succeeded. It tells whether
// an addition would change anything, after the ones before it. It is for one goroutine.
type Draft struct {
	inv *Inventory
	// earlier, if set, holds the changes that come before these.
	earlier *Draft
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

// Next returns a draft without changes, which tells what is a change after those of d.
func (d *Draft) Next() Draft { return Draft{inv: d.inv, earlier: d} }

// Adopt adds the changes of a later draft to d.
func (d *Draft) Adopt(later *Draft) {
	if d.links == nil {
		d.links, d.vars = map[link]bool{}, map[string]*value.Dict{}
	}
	d.changes = append(d.changes, later.changes...)
	maps.Copy(d.links, later.links)
	maps.Copy(d.vars, later.vars)
}

// AddHost plans an [Inventory.AddHost], and reports whether it is a change.
func (d *Draft) AddHost(address string, groups []string, given *value.Dict) (changed bool) {
	d.changes = append(d.changes, func() error { return d.inv.AddHost(address, groups, given) })
	name, vars := withoutPort(address, given)
	d.inv.mu.RLock()
	defer d.inv.mu.RUnlock()
	var parents []*Group
	old, known := d.vars[name]
	if !known && d.earlier != nil {
		old, known = d.earlier.vars[name]
	}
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

// GroupBy plans an [Inventory.GroupBy], and reports whether it is a change. It refuses to put a group inside itself.
func (d *Draft) GroupBy(host, group string, parents []string) (changed bool, err error) {
	d.inv.mu.RLock()
	defer d.inv.mu.RUnlock()
	for _, parent := range parents {
		if err := nestingError(parent, group, d.isInside(parent, group)); err != nil {
			return false, err
		}
	}
	d.changes = append(d.changes, func() error { return d.inv.GroupBy(host, group, parents) })
	var ofHost, ofGroup []*Group
	if member := d.inv.graph.findHost(host); member != nil {
		ofHost = withAncestors(member.parents) // being in a child group counts
	}
	if child := d.findGroup(group); child != nil {
		ofGroup = child.parents
	}
	joins, nests := d.join(hostName(host), ofHost, []string{group}), d.join(group, ofGroup, parents)
	return joins || nests, nil
}

// isInside reports whether the inventory has one group below another.
func (d *Draft) isInside(inner, outer string) bool {
	group := d.findGroup(inner)
	return outer == All || group != nil && slices.Contains(withAncestors(group.parents), d.findGroup(outer))
}

func (d *Draft) findGroup(name string) *Group { return (&Builder{graph: d.inv.graph}).findGroup(name) }

// join reports whether one of the groups is new to a member, which is in some already.
func (d *Draft) join(member any, in []*Group, groups []string) (changed bool) {
	if d.links == nil {
		d.links = map[link]bool{}
	}
	for _, group := range groups {
		planned := d.links[link{member, group}] || d.earlier != nil && d.earlier.links[link{member, group}]
		changed = changed || !planned && !slices.Contains(in, d.findGroup(group))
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
