// Package vars gives each task on each host its variables, in Ansible's order of precedence.
//
// Nothing is copied or merged per task. A task's variables are a [Stack] of layers that it shares with every other
// task, and a name is looked up from the strongest layer down.
package vars

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

// Stack is layers of variables, of which the later win. It is a [value.View], and never changes.
type Stack struct {
	layers []value.View
	// merge is hash_behaviour=merge: a dict adds to the dicts below it and does not replace them.
	merge bool
	// sources has an entry for each layer if the stack is being traced, and is nil otherwise.
	sources []source
}

// Get returns the winning value of a variable, unevaluated.
func (s *Stack) Get(name string) (any, bool) {
	v, _, ok := s.Find(name)
	return v, ok
}

// Find implements [value.Finder].
func (s *Stack) Find(name string) (any, *value.Origin, bool) {
	for i, layer := range slices.Backward(s.layers) {
		v, origin, ok := value.Find(layer, name)
		if !ok {
			continue
		}
		if _, isDict := v.(*value.Dict); isDict && s.merge {
			below, from, _ := (&Stack{layers: s.layers[:i], merge: true}).Find(name)
			v, origin = Merged(below, v), value.Derived(from, origin)
		}
		return v, origin, true
	}
	return nil, nil, false
}

// Names lists the variables.
func (s *Stack) Names() []string {
	var names []string
	seen := map[string]bool{}
	for _, layer := range s.layers {
		for _, name := range layer.Names() {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	return names
}

// With returns the stack under further layers, which replace what they cover.
func (s *Stack) With(layers ...value.View) *Stack {
	return &Stack{layers: append(append(make([]value.View, 0, 1+len(layers)), s), layers...)}
}

// Over returns the stack on top of one more layer.
func (s *Stack) Over(layer value.View) *Stack { return &Stack{layers: []value.View{layer, s}} }

func (s *Stack) push(level Level, dicts ...*value.Dict) {
	for _, d := range dicts {
		if d.Len() > 0 {
			s.add(source{level: level}, d)
		}
	}
}

func (s *Stack) add(from source, layers ...value.View) {
	s.layers = append(s.layers, layers...)
	for s.sources != nil && len(s.sources) < len(s.layers) {
		s.sources = append(s.sources, from)
	}
}

// Merged lays over on top of base: dict by dict at every depth, and otherwise in its place.
func Merged(base, over any) any {
	lower, lowerIsDict := base.(*value.Dict)
	upper, upperIsDict := over.(*value.Dict)
	if !lowerIsDict || !upperIsDict {
		return over
	}
	merged := lower.Clone()
	merged.Combine(upper, true)
	return merged
}

// computed is a layer whose values are worked out when they are read.
type computed struct {
	names []string
	get   func(name string) (any, bool)
}

func (c computed) Get(name string) (any, bool) { return c.get(name) }

func (c computed) Names() []string {
	return slices.DeleteFunc(slices.Clone(c.names), func(name string) bool {
		_, ok := c.get(name)
		return !ok
	})
}
