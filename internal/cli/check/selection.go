package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/review"
)

// checkHosts reports the terms of a play's pattern that match nothing, and that no earlier task may add.
func (c *checker) checkHosts(play *playbook.Play) {
	policy, level := config.HostPatternMismatch.In(c.Config), Warning
	if policy == "error" {
		level = Error
	}
	if c.reviewer.NoInventory || policy == "ignore" {
		return
	}
	for _, pattern := range play.Keywords[playbook.Hosts].Items() {
		if !review.Fixed(pattern.Value) {
			continue
		}
		inv := c.Vars.Inventory
		for _, term := range inv.Unmatched(pattern.Text()) {
			if !slices.ContainsFunc(c.makers, func(t *playbook.Task) bool { return mayMake(t, term) }) {
				c.Add(Hosts, level, diag.Errorf(diag.Selection, pattern.Pos, "No host or group matches '%s'.", term).
					WithHint(cmp.Or(diag.DidYouMean(term, slices.Concat(inv.GroupNames(), inv.HostNames())), "'muster inventory --graph' shows those that there are.")))
			}
		}
	}
}

// mayMake reports whether add_host or group_by may make something that a term matches.
func mayMake(t *playbook.Task, term string) bool {
	if t.ArgSources != nil || strings.ContainsAny(term, "*?~[") {
		return true
	}
	for _, key := range []string{"name", "host", "hostname", "groups", "group", "groupname", "key", "parents", playbook.FreeForm} {
		for _, text := range value.Strings(t.Args.At(key)) {
			if strings.Contains(text, term) || review.MayGive(text, term) {
				return true
			}
		}
	}
	return false
}

func (c *checker) checkTags(given []string) {
	for _, unmatched := range c.UnmatchedTags(given) {
		c.Add(Tags, Warning, unmatched)
	}
}
