package playbooks

import (
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

// cause is something in a project on which muster means to differ from Ansible. It excuses a case only if that case
// passes once the cause is taken out, so everything else in it is still compared.
type cause struct {
	// words are some of its line in the manual.
	words string
	// shows, if set, reports whether the two runs differ in the way that the manual describes.
	shows func(*trial) bool
	// at reports whether the cause lies at a site, and remove takes it out there.
	at     func(*trial, site) bool
	remove func(site)
	// also, if set, is a second way to take it out, which keeps what the first loses. The case must pass both.
	also func(site)
	// invisible is true where taking it out must change nothing for muster.
	invisible bool
}

// explains reports whether a cause accounts for the difference in a trial.
func (r *runner) explains(why cause, c *trial) bool {
	if why.shows != nil && !why.shows(c) {
		return false
	}
	without := c.edited(why.at, why.remove)
	if without.text() == c.text() {
		return false
	}
	if why.invisible && !slices.Equal(r.own(without.project.archive()), c.got) {
		return false
	}
	if r.verdict(without) == unlisted || without.partsLike(c) {
		return false
	}
	if why.also == nil {
		return true
	}
	without = c.edited(why.at, why.also)
	return without.text() != c.text() && r.verdict(without) != unlisted
}

// partsLike reports whether two trials first differ in the same way, so that what sets them apart is not the cause.
func (c *trial) partsLike(other *trial) bool {
	i := parting(other.got, other.want)
	return parting(c.got, c.want) == i && slices.Equal(c.got[:i+1], other.got[:i+1]) && c.want[i] == other.want[i]
}

// edited returns a new trial, on a copy of the project in which some sites have been changed.
func (c *trial) edited(at func(*trial, site) bool, edit func(site)) *trial {
	project := c.project.clone()
	for _, s := range sites(project) {
		if at(c, s) {
			edit(s)
		}
	}
	return &trial{seed: c.seed, project: project}
}

func (c *trial) text() string { return string(txtar.Format(c.project.archive())) }

func (c *trial) uses(text string) bool { return strings.Contains(c.text(), text) }

func (c *trial) ordered() bool { return !unorderedPattern.MatchString(c.text()) }

// reaches reports whether the project has a site of some kind.
func (c *trial) reaches(at func(*trial, site) bool) bool {
	return slices.ContainsFunc(sites(c.project), func(s site) bool { return at(c, s) })
}

// ran reports whether muster gave a result of some kind, and ranAt whether the task at a site did.
func (c *trial) ran(is func(step) bool) bool { return slices.ContainsFunc(steps(c.got), is) }

func (c *trial) ranAt(task site, is func(step) bool) bool {
	return c.ran(func(s step) bool { return task.gave(s) && is(s) })
}

// counts reports whether a column of muster's recap is above zero for some host.
func (c *trial) counts(column string) bool {
	return slices.ContainsFunc(c.got, func(line string) bool {
		return recapPattern.MatchString(line) && strings.Contains(line, column+"=") && !strings.Contains(line, column+"=0")
	})
}

// departs reports whether the first results that differ for some host are of some kind. A run that has no more for that
// host gives the zero step.
func (c *trial) departs(is func(ours, theirs step) bool) bool {
	got, want := steps(c.got), steps(c.want)
	seen := map[string]bool{}
	for _, s := range slices.Concat(got, want) {
		if seen[s.host] {
			continue
		}
		seen[s.host] = true
		ofOthers := func(other step) bool { return other.host != s.host }
		ours, theirs := append(slices.DeleteFunc(slices.Clone(got), ofOthers), step{}), append(slices.DeleteFunc(slices.Clone(want), ofOthers), step{})
		for i := range min(len(ours), len(theirs)) {
			if ours[i] != theirs[i] {
				if is(ours[i], theirs[i]) {
					return true
				}
				break
			}
		}
	}
	return false
}
