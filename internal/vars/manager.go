package vars

import (
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/inventory"
	"github.com/muster/muster/internal/project"
	"github.com/muster/muster/internal/template"
	"github.com/muster/muster/internal/value"
)

// Manager holds the variables of a run. Set its fields before the first call. It is safe for concurrent use.
type Manager struct {
	Config    *config.Config
	Files     *project.Loader
	Templates *template.Engine
	Inventory *inventory.Inventory
	Cache     *Cache
	Warn      diag.Warner
	// Extra are the variables from the command line, and Run the magic variables that hold for the whole run.
	Extra, Run *value.Dict
	// Merge is hash_behaviour=merge.
	Merge bool

	hosts  sync.Map // of name to *Host
	listed atomic.Pointer[listing]
	// parts holds what each flattened layer was made of, after [Manager.KeepLosers].
	parts      map[*value.Dict][]*value.Dict
	extraParts []*value.Dict
}

// Host returns what the run knows of a host, which need not be in the inventory. A name for the controller that no host
// has stands for the one that is known by another.
func (m *Manager) Host(name string) *Host {
	if inventory.IsLocalName(name) && m.Inventory != nil {
		name = m.Inventory.Host(name).Name
	}
	h, known := m.hosts.Load(name)
	if !known {
		fresh := &Host{name: name, merge: m.Merge, inject: config.InjectFactsAsVars.In(m.Config)}
		fresh.setFacts(m.Cache.load(name, m.Warn))
		h, _ = m.hosts.LoadOrStore(name, fresh)
	}
	return h.(*Host)
}

// SetExtra gives the extra variables, of which the later win.
func (m *Manager) SetExtra(dicts []*value.Dict) {
	m.Extra, m.extraParts = &value.Dict{}, dicts
	for _, d := range dicts {
		m.Extra.Combine(d, m.Merge)
	}
}
