package inventory

import "slices"

// Foresee returns the names that [Inventory.Select] would give now, and has none of its effects: it warns of nothing,
// and leaves out the implicit localhost, whose name is settled by its first use. Patterns that fail select nothing.
// Nothing else may use the inventory meanwhile.
func (inv *Inventory) Foresee(patterns []string) []string {
	warn, localhost := inv.opts.Warn, inv.graph.localhost.Load()
	inv.opts.Warn = nil
	hosts, _ := inv.Select(patterns)
	inv.opts.Warn = warn
	inv.graph.localhost.Store(localhost)
	return Names(slices.DeleteFunc(hosts, func(h *Host) bool { return h.Implicit }))
}
