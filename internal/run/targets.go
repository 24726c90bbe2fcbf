package run

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/vars"
)

// foresee enters the hosts that the plays name, so that those of a play which is never reached are accounted for too.
func (r *Run) foresee() {
	c := r.recording
	if c == nil {
		return
	}
	m, keys := r.Project.Vars, r.Engine.PlayKeys(r.Playbooks)
	for _, pb := range r.Playbooks {
		for _, play := range pb.Plays {
			patterns, known := knownPatterns(m, play)
			hosts := m.Inventory.Foresee(patterns)
			// The implicit localhost becomes a target under the name that its first play gives it.
			c.addTargets(inventory.Names(slices.DeleteFunc(hosts, func(h *inventory.Host) bool { return h.Implicit })))
			if known {
				c.unreached[keys[play]] = patterns
			}
			c.tracker.Add(unfinished.Entry{Kind: unfinished.Expected, Play: keys[play], Hosts: possibleHosts(m, play)})
		}
	}
}

// possibleHosts returns those that a play selects, and all the others too if that is not known yet.
func possibleHosts(m *vars.Manager, play *playbook.Play) []string {
	patterns, known := knownPatterns(m, play)
	hosts := inventory.Names(m.Inventory.Foresee(patterns))
	if !known || namesUnknownGroup(m.Inventory, patterns) {
		hosts = append(hosts, inventory.Names(m.Inventory.Foresee([]string{inventory.All}))...)
	}
	return hosts
}

// knownPatterns returns a play's hosts, unless they are a template that has to wait for its play: one that could have
// effects, or reads more than the extra variables.
func knownPatterns(m *vars.Manager, play *playbook.Play) (patterns []string, known bool) {
	hosts := play.Keywords[playbook.Hosts]
	if hosts == nil {
		return nil, true
	}
	names, pure := template.Reads(hosts.Value, false)
	if !pure || slices.ContainsFunc(names, func(name string) bool { _, plain := m.Extra().At(name).(string); return !plain }) {
		return nil, false
	}
	v, err := m.Templates.With(m.Extra()).Value(hosts.Value)
	return value.Strings(v), err == nil
}

// namesUnknownGroup reports whether patterns may select more once group_by has run.
func namesUnknownGroup(inv *inventory.Inventory, patterns []string) bool {
	terms := strings.FieldsFunc(strings.Join(patterns, ","), func(r rune) bool { return strings.ContainsRune(",:& ", r) })
	return slices.ContainsFunc(terms, func(term string) bool {
		return !strings.ContainsAny(term, "!*?~[") && !inventory.IsLocalName(term) && inv.Group(term) == nil && inv.Host(term) == nil
	})
}

// lookAgain settles, as a run ends, whom the plays that it never reached would select with the groups that it has made.
func (c *recording) lookAgain(inv *inventory.Inventory) {
	for key, patterns := range c.unreached {
		c.tracker.Add(unfinished.Entry{Kind: unfinished.Expected, Play: key, Hosts: inventory.Names(inv.Foresee(patterns))})
	}
}

// addTargets passes over the hosts that a play has added to the inventory, and reports whether any target is new.
func (c *recording) addTargets(hosts []string) bool {
	if c.start.Review != "" || c.isTarget == nil { // a review has fixed them, or the project is not open
		return false
	}
	before := len(c.start.Targets)
	for _, host := range hosts {
		if !c.isTarget[host] && (c.inInventory[host] || inventory.IsLocalName(host)) {
			c.isTarget[host], c.start.Targets = true, append(c.start.Targets, host)
		}
	}
	return len(c.start.Targets) > before
}
