package engine

import (
	"slices"

	"github.com/muster/muster/internal/project/inventory"
)

// reselection follows a play's patterns from batch to batch, since tasks may change what they select.
type reselection struct {
	inventory *inventory.Inventory
	outline   *Outline
	// snapshot is the inventory from which the batches were made, and version the one that was last looked at.
	snapshot inventory.Snapshot
	version  uint64
	// places counts the selected hosts from 1. It is nil while the plan holds.
	places map[string]int
}

// divide returns those of a batch's hosts that the play still selects, in the order that they have now, and the others.
func (s *reselection) divide(planned []string) (kept, dropped []string) {
	if now := s.inventory.Version(); now != s.version && !s.inventory.OnlyGrows(s.outline.Patterns, s.snapshot) {
		hosts, _ := s.inventory.Select(s.outline.Patterns) // a pattern that no longer holds selects nothing
		_ = inventory.Order(hosts, s.outline.order)        // the outline has checked it
		s.version, s.places = now, make(map[string]int, len(hosts))
		for i, h := range hosts {
			s.places[h.Name] = i + 1
		}
	}
	if s.places == nil {
		return planned, nil
	}
	for _, name := range planned {
		if s.places[name] == 0 {
			dropped = append(dropped, name)
		} else {
			kept = append(kept, name)
		}
	}
	slices.SortFunc(kept, func(a, b string) int { return s.places[a] - s.places[b] })
	return kept, dropped
}
