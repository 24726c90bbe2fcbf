package vars

import (
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
)

// Tasks are evaluated before their turn on copies, of which the run learns nothing.

// Unseen returns a copy that reads vars_files in another way, and warns of nothing. It is for one goroutine.
func (p *Play) Unseen(files *userfile.Loader, templates *template.Engine) *Play {
	other := p.Fork()
	other.reading = &reading{files: files, templates: templates}
	return other
}

// Unseen returns a copy of the host, whose changes stay with the copy.
func (h *Host) Unseen() *Host {
	other := &Host{name: h.name, merge: h.merge}
	other.included.under, other.set.under, other.registered.under = &h.included, &h.set, &h.registered
	other.facts.inject, other.facts.pool, other.facts.gathered = h.facts.inject, h.facts.pool, *h.Facts()
	other.facts.namespace.Store(h.facts.namespace.Load())
	other.inventory.Store(h.inventory.Load())
	return other
}

// SupposeFacts gives facts to a copy from [Host.Unseen].
func (h *Host) SupposeFacts(facts *value.Dict) {
	h.facts.change(func(d *value.Dict) { d.Update(facts) })
}
