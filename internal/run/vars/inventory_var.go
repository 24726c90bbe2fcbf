package vars

// InventoryVar evaluates a variable from a host's inventory and the extra variables alone, so that neither a task nor the
// host has a say in it. Dir is the playbook's folder, for a host that no task has looked at.
func (m *Manager) InventoryVar(host, dir, name string) (v any, found bool, err error) {
	h, dirs := m.Host(host), []string{dir}
	if last := h.inventory.Load(); last != nil {
		dirs = last.dirs
	}
	layers, err := m.inventoryOf(h, dirs)
	if err != nil {
		return nil, false, err
	}
	s := &Stack{merge: m.Merge}
	layers.pushOn(s)
	s.layers = append(s.layers, m.Extra(), layers.magic)
	return m.Templates.With(s).Var(name)
}
