package inventory

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/project/config"
)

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
	if len(plain) == 0 && len(narrowing) > 0 {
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
	hosts = g.distinct(hosts)
	var excluded []*Host
	for _, term := range narrowing {
		switch found, err := g.matchTerm(term[1:]); {
		case err != nil:
			return nil, err
		case term[0] == '&':
			hosts = filter(hosts, found, true)
		default:
			excluded = append(excluded, found...)
		}
	}
	return filter(hosts, excluded, false), nil
}

// filter keeps, in place, the hosts that are among others, or those that are not.
func filter(hosts, others []*Host, among bool) []*Host {
	set := make(map[string]bool, len(others))
	for _, host := range others {
		set[host.Name] = true
	}
	return slices.DeleteFunc(hosts, func(h *Host) bool { return set[h.Name] != among })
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
	if glob.HasWildcard(pattern) || strings.HasPrefix(pattern, "~") {
		if groups, hosts, err = g.scan(pattern); err != nil {
			return nil, selectionErrorf("Invalid host list pattern: %s: %w", pattern, err)
		}
	} else {
		if group := g.groupNamed[pattern]; group != nil {
			groups = append(groups, group)
		}
		if groups == nil || strings.Contains(pattern, ".") {
			if host := g.useHost(pattern); host != nil {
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
		found = append(found, g.useHost(pattern))
	}
	return found, nil
}

func (g *graph) scan(pattern string) (groups []*Group, hosts []*Host, err error) {
	matches := func(name string) bool { return glob.Match(pattern, name) }
	if expression, ok := strings.CutPrefix(pattern, "~"); ok {
		var re *pyregex.Regexp
		if re, err = pyregex.Compile(expression, 0); err != nil {
			return nil, nil, err
		}
		matches = func(name string) bool {
			var m *pyregex.Match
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

// maxHints bounds the searches for a near name, each of which visits every host. A stale limit file may ask for thousands.
const maxHints = 10

func (g *graph) mismatch(pattern string) error {
	opts := g.inv.opts
	policy := config.HostPatternMismatch.In(opts.Config)
	if policy == "ignore" || policy == "warning" && opts.Warn == nil {
		return nil
	}
	message, hint := "Could not match supplied host pattern, ignoring: "+pattern, ""
	if g.mismatches.Add(1) <= maxHints {
		hint = diag.DidYouMean(pattern, append(sortedNames(g.groups), Names(g.hosts)...))
	}
	if policy == "error" {
		return selectionErrorf("%s", message).WithHint(hint)
	}
	opts.Warn(diag.Warning{Msg: message, Hint: hint})
	return nil
}
