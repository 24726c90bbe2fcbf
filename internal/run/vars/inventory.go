package vars

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/inventory"
)

// inventoryLayers is what one version of the inventory says of a host, with the group_vars and host_vars of some folders.
type inventoryLayers struct {
	version uint64
	dirs    []string
	vars    []inventoryLayer
	magic   *value.Dict
}

type inventoryLayer struct {
	source
	vars *value.Dict
}

func (l *inventoryLayers) add(level Level, group string, dicts ...*value.Dict) {
	for _, d := range dicts {
		if d.Len() > 0 {
			l.vars = append(l.vars, inventoryLayer{source{level, group}, d})
		}
	}
}

func (l *inventoryLayers) pushOn(s *Stack) {
	for _, layer := range l.vars {
		s.add(layer.source, layer.vars)
	}
}

func (m *Manager) inventoryOf(h *Host, playDirs []string) (*inventoryLayers, error) {
	l := h.inventory.Load()
	// A vars plugin may change the inventory while it is asked, so the first answer may be out of date already.
	for range 2 {
		version := m.Inventory.Version() + m.expired.Load()
		if l != nil && l.version == version && slices.Equal(l.dirs, playDirs) {
			break
		}
		var err error
		if l, err = m.readInventory(h, playDirs, version); err != nil {
			return nil, err
		}
		h.inventory.Store(l)
	}
	return l, nil
}

func (m *Manager) readInventory(h *Host, playDirs []string, version uint64) (*inventoryLayers, error) {
	l := &inventoryLayers{version: version, dirs: playDirs}
	groups, groupNames, own := []*inventory.Group{m.Inventory.Group(inventory.All)}, []string{}, (*value.Dict)(nil)
	if host := m.Inventory.Host(h.name); host != nil {
		groups, groupNames, own = host.Groups(), host.GroupNames(), host.Vars()
	}
	l.magic = value.DictOf("inventory_hostname", h.name, "inventory_hostname_short", inventory.ShortName(h.name), "group_names", groupNames)
	for _, step := range m.Inventory.Steps(groups) {
		if err := m.addGroupLayers(l, step); err != nil {
			return nil, err
		}
	}
	more, err := m.Inventory.StartVars(h.name, false)
	if err != nil {
		return nil, err
	}
	l.add(InventoryHost, "", append([]*value.Dict{own}, more...)...)
	for i, dirs := range [][]string{m.Inventory.Dirs(), playDirs} {
		for _, dir := range dirs {
			files, err := m.Inventory.HostVars(dir, h.name)
			if err != nil {
				return nil, err
			}
			for _, file := range files {
				l.add(InventoryHostFiles+Level(i), "", file.Vars)
			}
		}
	}
	return l, nil
}

func (m *Manager) addGroupLayers(l *inventoryLayers, step inventory.Step) error {
	if step.Declared {
		for _, group := range step.Groups {
			more, err := m.Inventory.StartVars(group.Name, true)
			if err != nil {
				return err
			}
			l.add(InventoryGroup, group.Name, group.Vars())
			l.add(InventoryGroup, group.Name, more...)
		}
		return nil
	}
	beside, inPlay := InventoryGroupFiles, PlaybookGroupFiles
	if step.OfAll {
		beside, inPlay = InventoryAllFiles, PlaybookAllFiles
	}
	dirs, level := m.Inventory.Dirs(), beside
	if step.InPlay {
		dirs, level = l.dirs, inPlay
	}
	for _, dir := range dirs {
		files, err := m.Inventory.GroupVars(dir, inventory.GroupNames(step.Groups)...)
		if err != nil {
			return err
		}
		for _, file := range files {
			l.add(level, file.Name, file.Vars)
		}
	}
	return nil
}

// groupsView is the variable groups. It lists only the groups that are read, since one change may reorder all.
type groupsView struct{ inv *inventory.Inventory }

func (g groupsView) Names() []string { return g.inv.GroupNames() }

func (g groupsView) Get(name string) (any, bool) {
	if group := g.inv.Group(name); group != nil {
		return group.HostNames(), true
	}
	return nil, false
}

// Dict implements [value.DictView].
func (g groupsView) Dict() *value.Dict {
	all := &value.Dict{}
	for _, group := range g.inv.Groups() {
		all.Put(value.Entry{Key: group.Name, Value: group.HostNames()})
	}
	return all
}
