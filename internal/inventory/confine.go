package inventory

// Confine keeps [Inventory.Select] to the hosts of exactly these names from now on, whatever the limit, a task or a
// reload brings in. Unlike the terms of a limit, the names are never patterns or groups.
func (inv *Inventory) Confine(names []string) {
	confined := make(map[string]bool, len(names))
	for _, name := range names {
		confined[name] = true
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.confined = confined
}
