package vars

import (
	"github.com/muster/muster/internal/value"
)

// hostVars is the variable hostvars: each host's variables, without those of any play or role.
type hostVars struct {
	m   *Manager
	dir string
}

func (v hostVars) Names() []string { return v.m.list().hosts }

func (v hostVars) Get(name string) (any, bool) {
	if v.m.Inventory.Host(name) == nil {
		return nil, false
	}
	h := v.m.Host(name)
	layers, err := v.m.inventoryOf(h, []string{v.dir})
	if err != nil {
		return unreadable(err), true
	}
	if known := h.outside.Load(); known != nil && known.from == layers {
		return known.scope, true
	}
	s := &Stack{merge: v.m.Merge}
	layers.pushOn(s)
	s.layers = append(s.layers, &h.facts, &h.included, &h.set, v.m.Extra, v.m.Run, layers.magic, v.magic())
	known := &outsideView{layers, value.Scope{View: s}}
	h.outside.Store(known)
	return known.scope, true
}

// unreadable returns a value that fails the template which reads it. A view has no way to return an error, and a
// [value.Vaulted] is the one value that is opened late and may then fail.
func unreadable(err error) any {
	return &value.Vaulted{Decrypt: func() (string, error) { return "", err }}
}

// outsideView is a host's entry in hostvars.
type outsideView struct {
	from  *inventoryLayers
	scope any
}

// magic gives what a host's own templates may need. It does not list hostvars, so that printing a host ends.
func (v hostVars) magic() value.View {
	return computed{[]string{"groups", "playbook_dir"}, func(name string) (any, bool) {
		switch name {
		case "groups":
			return v.m.list().groups, true
		case "playbook_dir":
			return v.dir, true
		case "hostvars":
			return v, true
		}
		return nil, false
	}}
}
