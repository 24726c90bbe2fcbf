package files

import (
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/e2e/differential"
)

// shrink makes each call as simple as it can be with the same kind of difference. All take their steps together, so
// that a step costs one start of Ansible.
func (j *judge) shrink(calls []call) []call {
	smallest := slices.Clone(calls)
	questions, replies := make([]chan []call, len(calls)), make([]chan []verdict, len(calls))
	for i, first := range j.judge(calls) {
		questions[i], replies[i] = make(chan []call), make(chan []verdict)
		go func() {
			defer close(questions[i])
			smallest[i] = differential.Shrink(calls[i], simpler, func(candidates []call) (differs []bool) {
				questions[i] <- candidates
				for _, v := range <-replies[i] {
					differs = append(differs, v.kind() == first.kind())
				}
				return differs
			})
		}()
	}
	for {
		asked := make([][]call, len(calls))
		for i := range calls {
			asked[i] = <-questions[i]
		}
		verdicts := j.judge(slices.Concat(asked...))
		if len(verdicts) == 0 {
			return smallest
		}
		for i, candidates := range asked {
			if len(candidates) > 0 {
				replies[i] <- verdicts[:len(candidates)]
				verdicts = verdicts[len(candidates):]
			}
		}
	}
}

// simpler returns the calls that have one thing less.
func simpler(c call) (calls []call) {
	vary := func(change func(c *call)) {
		other := c.clone()
		change(&other)
		calls = append(calls, other)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Args)) {
		// Without its path, a module may work on the user's own files. Without flat, what fetch makes names the folder.
		if !strings.HasPrefix(c.text(name), dirMark) && name != "flat" {
			vary(func(c *call) { delete(c.Args, name) })
		}
	}
	if c.Check {
		vary(func(c *call) { c.Check = false })
	}
	for _, t := range c.Given.simpler() {
		vary(func(c *call) { c.Given = t })
	}
	for _, t := range c.Members.simpler() {
		vary(func(c *call) { c.Members = t })
	}
	return calls
}

// simpler returns the trees that lack one node with what depends on it, or one line of a file.
func (t tree) simpler() (trees []tree) {
	for _, path := range t.paths() {
		other := maps.Clone(t)
		within := func(p string) bool { return p == path || strings.HasPrefix(p, path+"/") }
		maps.DeleteFunc(other, func(p string, n node) bool { return within(p) || n.Kind == hard && within(n.Data) })
		trees = append(trees, other)
	}
	for _, path := range t.paths() {
		lines := slices.Collect(strings.Lines(t[path].Data))
		for i := range lines {
			if other, n := maps.Clone(t), t[path]; n.Kind == file {
				n.Data = strings.Join(slices.Concat(lines[:i], lines[i+1:]), "")
				other[path] = n
				trees = append(trees, other)
			}
		}
	}
	return trees
}
