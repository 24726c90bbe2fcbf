package files

import (
	"cmp"
	"slices"
	"strings"
)

// An excuse is a difference that the manual lists. It accounts for no more than its words say.
type excuse struct {
	words string
	// restate rewrites a call, where Ansible does for another what muster does for this one. It reports whether it did.
	restate func(c *call) bool
	// verdictOnly holds a restatement back unless the verdicts differ.
	verdictOnly bool
	// mend changes the outcomes in what the difference concerns. It is given the call as it was generated.
	mend func(c call, theirs, ours *outcome)
}

// restatements returns the ways in which a call that came to a verdict can be put to Ansible in other words: each
// combination of the excuses that apply.
func restatements(c call, v verdict) [][]*excuse {
	ways := [][]*excuse{nil}
	for i, e := range excuses {
		if other := c.clone(); v.kind() != "" && e.restate != nil && e.restate(&other) && (!e.verdictOnly || strings.HasPrefix(v.kind(), "verdict")) {
			for _, way := range ways {
				ways = append(ways, append(slices.Clip(way), &excuses[i]))
			}
		}
	}
	return ways[1:]
}

// verdict is how muster differs from Ansible on a call, and the words of the listed differences that it showed.
type verdict struct{ disagreements, excuses []string }

// kind names the gravest disagreement, if there is any.
func (v verdict) kind() string {
	kind, _, _ := strings.Cut(cmp.Or(v.disagreements...), ":")
	return kind
}

func restate(c call, way []*excuse) call {
	c = c.clone()
	for _, e := range way {
		e.restate(&c)
	}
	return c
}

// weigh compares muster's outcome with Ansible's for the call as some excuses restate it.
func weigh(c call, way []*excuse, known answers, got outcome) (v verdict) {
	theirs, ours := known[restate(c, way).String()].Ansible.clone(), got.clone()
	for _, e := range way {
		if v.excuses = append(v.excuses, e.words); e.mend != nil {
			e.mend(c, theirs, ours)
		}
	}
	v.disagreements = disagreements(theirs, ours)
	for _, e := range excuses {
		if e.restate != nil || len(v.disagreements) == 0 {
			continue
		}
		e.mend(c, theirs, ours)
		left := disagreements(theirs, ours)
		if compact(left) != compact(v.disagreements) {
			v.excuses = append(v.excuses, e.words)
		}
		v.disagreements = left
	}
	return v
}
