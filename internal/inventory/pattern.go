package inventory

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/pyre"
)

func selectionErrorf(format string, args ...any) *diag.Error {
	return diag.Errorf(diag.Selection, diag.Pos{}, format, args...)
}

// Limit narrows what [Inventory.Select] returns, as --limit does. A term @path stands for the lines of that file.
func (inv *Inventory) Limit(pattern string) error {
	var terms []string
	for _, term := range splitPatterns([]string{pattern}) {
		path, isFile := strings.CutPrefix(term, "@")
		if !isFile {
			terms = append(terms, term)
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return selectionErrorf(`Limit starting with "@" must be a file, not a directory: %s`, path)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return selectionErrorf("Unable to find limit file %s: %w", path, err)
		}
		lines := trimAll(strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n"))
		if terms = append(terms, lines...); len(lines) == 0 {
			inv.opts.Warn.Warnf(diag.Pos{}, "The limit file %s is empty, so it limits nothing.", path)
		}
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.limit = terms
	return nil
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
	if err != nil || len(inv.limit) == 0 {
		return hosts, err
	}
	allowed, err := inv.graph.evaluate(inv.limit)
	return filter(hosts, allowed, true), err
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

func splitPatterns(patterns []string) []string {
	var terms []string
	for _, pattern := range patterns {
		if _, _, isAddress := parseRanged(pattern); isAddress || strings.Contains(pattern, ",") {
			terms = append(terms, strings.Split(pattern, ",")...)
			continue
		}
		bracketed := false
		terms = append(terms, strings.FieldsFunc(pattern, func(r rune) bool {
			bracketed = r == '[' || bracketed && r != ']'
			return !bracketed && (r == ':' || unicode.IsSpace(r))
		})...)
	}
	return trimAll(terms)
}

func trimAll(texts []string) []string {
	for i, text := range texts {
		texts[i] = strings.TrimSpace(text)
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// evaluate takes the union of the plain terms, then applies every &term and !term, wherever they stand.
func (g *graph) evaluate(terms []string) ([]*Host, error) {
	var plain, narrowing []string
	for _, term := range terms {
		if term[0] == '&' || term[0] == '!' {
			narrowing = append(narrowing, term)
		} else {
			plain = append(plain, term)
		}
	}
	if len(plain) == 0 {
		plain = []string{All}
	}
	var hosts []*Host
	for _, term := range plain {
		if host := g.hostNamed[term]; host != nil {
			hosts = append(hosts, host)
			continue
		}
		found, err := g.matchTerm(term)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, found...)
	}
	hosts = distinct(hosts)
	for _, term := range narrowing {
		found, err := g.matchTerm(term[1:])
		if err != nil {
			return nil, err
		}
		hosts = filter(hosts, found, term[0] == '&')
	}
	return hosts, nil
}

// filter keeps, in place, the hosts that are among others, or those that are not.
func filter(hosts, others []*Host, among bool) []*Host {
	set := make(map[*Host]bool, len(others))
	for _, host := range others {
		set[host] = true
	}
	return slices.DeleteFunc(hosts, func(h *Host) bool { return set[h] != among })
}

func (g *graph) matchTerm(term string) ([]*Host, error) {
	name, from, to, isRange, ok := cutSubscript(term)
	if !ok {
		return g.matchName(term)
	}
	hosts, err := g.matchName(name)
	switch {
	case err != nil || len(hosts) == 0:
		return nil, err
	case isRange:
		end := min(to, len(hosts)-1) + 1
		return hosts[min(from, end):end], nil
	case from < 0:
		from += len(hosts)
	}
	if from < 0 || from >= len(hosts) {
		return nil, selectionErrorf("No hosts matched the subscripted pattern '%s'", term)
	}
	return hosts[from : from+1], nil
}

// cutSubscript reads name[i] or name[from:to], whose end is included.
func cutSubscript(term string) (name string, from, to int, isRange, ok bool) {
	open := strings.LastIndexByte(term, '[')
	if open < 1 || term[0] == '~' || !strings.HasSuffix(term, "]") {
		return "", 0, 0, false, false
	}
	name, inside := term[:open], term[open+1:len(term)-1]
	if index, err := strconv.Atoi(inside); err == nil {
		return name, index, 0, false, true
	}
	first, last, isRange := strings.Cut(strings.Replace(inside, "-", ":", 1), ":")
	from, badFrom := strconv.Atoi(cmp.Or(first, "0"))
	to, badTo := strconv.Atoi(cmp.Or(last, "2147483647"))
	return name, from, to, true, isRange && badFrom == nil && badTo == nil && from >= 0 && to >= 0
}

// matchName returns the hosts of the groups that a name, glob or ~regex matches, and then the hosts that it matches.
func (g *graph) matchName(pattern string) ([]*Host, error) {
	var groups []*Group
	var hosts []*Host
	var err error
	if pyre.IsGlob(pattern) || strings.HasPrefix(pattern, "~") {
		if groups, hosts, err = g.scan(pattern); err != nil {
			return nil, selectionErrorf("Invalid host list pattern: %s: %w", pattern, err)
		}
	} else {
		if group := g.groupNamed[pattern]; group != nil {
			groups = append(groups, group)
		}
		if groups == nil || strings.Contains(pattern, ".") {
			if host := g.findHost(pattern); host != nil {
				hosts = append(hosts, host)
			}
		}
	}
	if groups == nil && hosts == nil {
		return nil, g.mismatch(pattern)
	}
	var found []*Host
	for _, group := range groups {
		found = append(found, group.hosts()...)
	}
	if found = append(found, hosts...); found == nil && IsLocalName(pattern) {
		found = append(found, g.findHost(pattern))
	}
	return found, nil
}

func (g *graph) scan(pattern string) (groups []*Group, hosts []*Host, err error) {
	matches := func(name string) bool { return pyre.Fnmatch(pattern, name) }
	if expression, ok := strings.CutPrefix(pattern, "~"); ok {
		var re *pyre.Regexp
		if re, err = pyre.Compile(expression, 0); err != nil {
			return nil, nil, err
		}
		matches = func(name string) bool {
			var m *pyre.Match
			if err == nil {
				m, err = re.Match(name)
			}
			return m != nil
		}
	}
	for _, group := range g.groups {
		if matches(group.Name) {
			groups = append(groups, group)
		}
	}
	for _, host := range g.hosts {
		if matches(host.Name) {
			hosts = append(hosts, host)
		}
	}
	return groups, hosts, err
}

func (g *graph) mismatch(pattern string) error {
	opts := g.inv.opts
	policy := config.HostPatternMismatch.In(opts.Config)
	if policy == "ignore" || policy == "warning" && opts.Warn == nil {
		return nil
	}
	message := "Could not match supplied host pattern, ignoring: " + pattern
	hint := diag.DidYouMean(pattern, append(sortedNames(g.groups), Names(g.hosts)...))
	if policy == "error" {
		return selectionErrorf("%s", message).WithHint(hint)
	}
	opts.Warn(diag.Warning{Msg: message, Hint: hint})
	return nil
}
