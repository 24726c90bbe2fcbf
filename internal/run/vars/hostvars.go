package vars

import (
	"sync"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// hostVars is the variable hostvars: each host's variables, without those of any play or role.
type hostVars struct {
	m   *Manager
	dir string
}

func (v hostVars) Names() []string { return v.m.Inventory.HostNames() }

func (v hostVars) Get(name string) (any, bool) {
	if v.m.Inventory.Host(name) == nil {
		return nil, false
	}
	h := v.m.Host(name)
	layers, err := v.m.inventoryOf(h, []string{v.dir})
	if err == nil && v.m.Gone != nil {
		err = v.m.Gone.VariablesOf(h.name)
	}
	if err != nil {
		return &value.Failure{Err: err}, true
	}
	if known := h.outside.Load(); known != nil && known.from == layers {
		return known.scope, true
	}
	s := &Stack{merge: v.m.Merge}
	layers.pushOn(s)
	s.layers = append(s.layers, &h.facts, &h.included, &h.set, v.m.Extra(), v.m.Run, layers.magic, v.magic())
	known := &hostVarsEntry{Stack: s, from: layers}
	known.scope = value.Scope{View: known}
	h.outside.Store(known)
	return known.scope, true
}

// hostVarsEntry is a host's entry in hostvars.
type hostVarsEntry struct {
	*Stack
	from  *inventoryLayers
	scope any // itself as a [value.Scope], boxed once
	// plain has, by name, the last list or dict that was found to hold nothing lazy.
	plain sync.Map
}

// IsPlain is part of [jinja.PlainCache]. A value never changes once it is a variable, so one look is enough.
func (o *hostVarsEntry) IsPlain(name string, v any) bool {
	if known, ok := o.plain.Load(name); ok && known == v {
		return true
	}
	plain := jinja.IsPlain(v)
	if plain {
		o.plain.Store(name, v)
	}
	return plain
}

// magic gives what a host's own templates may need. It does not list hostvars, so that printing a host ends.
func (v hostVars) magic() value.View {
	return computed{[]string{"groups", "playbook_dir"}, func(name string) (any, bool) {
		switch name {
		case "groups":
			return groupsView{v.m.Inventory}, true
		case "playbook_dir":
			return v.dir, true
		case "hostvars":
			return v, true
		}
		return nil, false
	}}
}
