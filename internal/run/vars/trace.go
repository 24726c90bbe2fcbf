package vars

import (
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Definition is one place that gives a variable a value.
type Definition struct {
	// Value is as it was written.
	Value any
	Level Level
	// Group is the inventory group that has the definition, if one does.
	Group string
	Pos   diag.Pos
}

// Same reports whether two definitions come from one place.
func (d Definition) Same(other Definition) bool {
	return d.Level == other.Level && d.Group == other.Group && d.Pos == other.Pos
}

// KeepOverridden has the manager remember the variables that others replace, for [Frame.Trace]. Call it before the play
// is started, and then use the manager from one goroutine.
func (m *Manager) KeepOverridden() { m.parts = map[*value.Dict][]*value.Dict{m.Extra(): m.extraParts} }

// Trace is [Frame.For] with every definition of one variable, the winner first. Own are the variables of the task
// itself, which are told from those of its blocks.
func (f *Frame) Trace(host *Host, name string, own *value.Dict) (*Stack, []Definition, error) {
	s := &Stack{merge: f.m.Merge, sources: []source{}}
	if err := f.fill(s, host); err != nil {
		return nil, nil, err
	}
	var found []Definition
	for i, layer := range slices.Backward(s.layers) {
		for _, part := range slices.Backward(f.m.partsOf(layer)) {
			v, ok := part.Get(name)
			if !ok {
				continue
			}
			d := Definition{Value: v, Level: s.sources[i].level, Group: s.sources[i].group}
			if written, ok := part.(*value.Dict); ok {
				if d.Pos = written.Where(name).Key.Or(written.Where(name).Value); written == own && d.Level == BlockVars {
					d.Level = TaskVars
				}
			}
			// A role's files are layers of the play and of the role's own tasks, and are named once.
			if d.Level == ExtraVars || !slices.ContainsFunc(found, d.Same) {
				found = append(found, d)
			}
		}
	}
	return s, found, nil
}

// partsOf undoes [Manager.flatten].
func (m *Manager) partsOf(layer value.View) []value.View {
	flat, _ := layer.(*value.Dict)
	if m.parts[flat] == nil {
		return []value.View{layer}
	}
	var all []value.View
	for _, part := range m.parts[flat] {
		all = append(all, m.partsOf(part)...)
	}
	return all
}
