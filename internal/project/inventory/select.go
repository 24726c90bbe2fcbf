package inventory

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/base/diag"
)

func selectionErrorf(format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Selection, diag.Pos{}, format, args...)
}

// Limit narrows what [Inventory.Select] returns, as --limit does. A term @path stands for the lines of that file.
//
// It refuses a limit that an empty file or a shell's empty variable has left without hosts, which would allow them all.
// That includes one in which such a gap stands before terms that only narrow, as in "$hosts,!db".
func (inv *Inventory) Limit(pattern string) error {
	var terms []string
	hasGap := strings.IndexAny(strings.TrimSpace(pattern), ",:") == 0
	for _, term := range splitPatterns([]string{pattern}) {
		path, isFile := strings.CutPrefix(term, "@")
		if !isFile {
			terms = append(terms, term)
			continue
		}
		lines, err := readLimit(path)
		if err != nil {
			return err
		}
		terms, hasGap = append(terms, lines...), hasGap || len(lines) == 0
	}
	says := func(term string) bool { return strings.TrimLeft(term, "!&~") != "" && term[0] != '#' }
	adds := func(term string) bool { return says(term) && term[0] != '!' && term[0] != '&' }
	if !slices.ContainsFunc(terms, adds) && (hasGap || !slices.ContainsFunc(terms, says)) {
		return selectionErrorf("The limit '%s' names no host.", pattern).WithHint("To select every host, give no limit, or 'all'.")
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.limit = terms
	return nil
}

func readLimit(path string) ([]string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, selectionErrorf(`Limit starting with "@" must be a file, not a directory: %s`, path)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, selectionErrorf("Unable to find limit file %s: %w", path, err)
	}
	return trimAll(strings.Split(bom.Trim(string(text)), "\n")), nil
}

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

// Exclude keeps some hosts out of every play, whatever the limit.
func (inv *Inventory) Exclude(excluded func(*Host) bool) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.excluded = excluded
}

// Match returns the hosts that patterns select, whatever the limit. Each may hold several terms, with commas or colons
// between them. The caller owns the result.
func (inv *Inventory) Match(patterns []string) ([]*Host, error) {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	return inv.graph.evaluate(splitPatterns(patterns))
}

// Select is [Inventory.Match] within the limit.
func (inv *Inventory) Select(patterns []string) ([]*Host, error) {
	inv.mu.RLock()
	defer inv.mu.RUnlock()
	hosts, err := inv.graph.evaluate(splitPatterns(patterns))
	if inv.confined != nil {
		hosts = slices.DeleteFunc(hosts, func(h *Host) bool { return !inv.confined[h.Name] })
	}
	if inv.excluded != nil {
		hosts = slices.DeleteFunc(hosts, inv.excluded)
	}
	if err != nil || len(inv.limit) == 0 {
		return hosts, err
	}
	allowed, err := inv.graph.evaluate(inv.limit)
	return filter(hosts, allowed, true), err
}

// Foresee returns the hosts that [Inventory.Select] would give now, and has none of its effects: it warns of nothing,
// and does not settle the name of the implicit localhost, as its first use does. Patterns that fail select nothing.
// Nothing else may use the inventory meanwhile.
func (inv *Inventory) Foresee(patterns []string) []*Host {
	warn, localhost := inv.opts.Warn, inv.graph.localhost.Load()
	inv.opts.Warn = nil
	hosts, _ := inv.Select(patterns)
	inv.opts.Warn = warn
	inv.graph.localhost.Store(localhost)
	return hosts
}

// Order sorts hosts in place, as a play's keyword order says.
func Order(hosts []*Host, order string) error {
	switch order {
	case "", "inventory", "reverse_inventory":
	case "sorted", "reverse_sorted":
		slices.SortFunc(hosts, func(a, b *Host) int { return cmp.Compare(a.Name, b.Name) })
	case "shuffle":
		rand.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	default:
		return selectionErrorf("Invalid 'order' specified for inventory hosts: %s", order).
			WithHint("It is one of inventory, reverse_inventory, sorted, reverse_sorted and shuffle.")
	}
	if strings.HasPrefix(order, "reverse_") {
		slices.Reverse(hosts)
	}
	return nil
}
