package vars

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Host is what a run has learnt about one host. It is safe for concurrent use.
type Host struct {
	name  string
	merge bool
	// The layers are changed in place, so that a run of many set_fact tasks costs no more than its length.
	facts         factLayer
	included, set lockedLayer
	// registered holds a [Registration] for each registered variable.
	registered lockedLayer

	inventory atomic.Pointer[inventoryLayers]
	outside   atomic.Pointer[hostVarsEntry]
}

// lockedLayer is a layer that changes while other hosts' tasks read it.
type lockedLayer struct {
	mu   sync.RWMutex
	vars value.Dict
	// under, if set, is the layer that this one adds to.
	under *lockedLayer
}

func (g *lockedLayer) Get(name string) (any, bool) {
	v, _, ok := g.Find(name)
	return v, ok
}

func (g *lockedLayer) Find(name string) (any, *value.Origin, bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if v, origin, ok := g.vars.Find(name); ok || g.under == nil {
		return v, origin, ok
	}
	return g.under.Find(name)
}

func (g *lockedLayer) Names() []string {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.under == nil {
		return g.vars.Names()
	}
	return append(slices.DeleteFunc(g.under.Names(), func(name string) bool { return g.vars.Has(name) }), g.vars.Names()...)
}

func (g *lockedLayer) change(f func(*value.Dict)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f(&g.vars)
}

// Set stores variables from set_fact.
func (h *Host) Set(vars *value.Dict) {
	h.set.change(func(d *value.Dict) { d.Update(vars) })
	h.registered.change(func(d *value.Dict) {
		for name := range vars.All() {
			if d.Has(name) {
				d.Put(value.Entry{Key: name, Value: Registration{}})
			}
		}
	})
}

// Registration is how a variable came to be registered.
type Registration struct {
	Task diag.Pos
	// Observed is whether a host was asked for the value, and Skipped whether the task did not run.
	Observed, Skipped bool
	// Replaced is the last task that did run and registered under the same name, if Skipped is true.
	Replaced diag.Pos
}

// Register stores variables from register.
func (h *Host) Register(vars *value.Dict, how Registration) {
	h.set.change(func(d *value.Dict) { d.Update(vars) })
	h.registered.change(func(d *value.Dict) {
		for name := range vars.All() {
			now := how
			if before, _ := d.At(name).(Registration); how.Skipped && before.Skipped {
				now.Replaced = before.Replaced
			} else if how.Skipped {
				now.Replaced = before.Task
			}
			d.Put(value.Entry{Key: name, Value: now})
		}
	})
}

// Registered tells how a variable was last registered. It returns the zero Registration for one that never was.
func (h *Host) Registered(name string) Registration {
	v, _ := h.registered.Get(name)
	how, _ := v.(Registration)
	return how
}

// Observed reports whether a variable holds something that a host returned: a fact, or a registered result.
func (h *Host) Observed(name string) bool {
	fact, isFact := h.facts.Get(name)
	return h.Registered(name).Observed || isFact && (name != "ansible_facts" || value.Truth(fact))
}

// Include stores variables from include_vars.
func (h *Host) Include(vars *value.Dict) {
	h.included.change(func(d *value.Dict) { d.Combine(vars, h.merge) })
}
