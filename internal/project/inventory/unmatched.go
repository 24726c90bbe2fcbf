package inventory

import (
	"strings"

	"github.com/muster/muster/internal/base/glob"
)

// Unmatched returns the terms of a pattern that name no host and no group. It warns of nothing.
func (inv *Inventory) Unmatched(pattern string) (unmatched []string) {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	for _, term := range splitPatterns([]string{pattern}) {
		term = strings.TrimLeft(term, "!&")
		if name, _, _, _, ok := cutSubscript(term); ok {
			term = name
		}
		found := inv.graph.groupNamed[term] != nil || inv.graph.hostNamed[term] != nil || IsLocalName(term)
		if glob.HasWildcard(term) || strings.HasPrefix(term, "~") {
			groups, hosts, _ := inv.graph.scan(term) // what is no pattern matches nothing
			found = found || len(groups)+len(hosts) > 0
		}
		if !found {
			unmatched = append(unmatched, term)
		}
	}
	return unmatched
}
