package vars

import (
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
)

// Manager holds the variables of a run. Set its fields before the first call. It is safe for concurrent use.
type Manager struct {
	Config    *config.Config
	Files     *userfile.Loader
	Templates *template.Engine
	Inventory *inventory.Inventory
	Cache     *Cache
	Warn      diag.Warner
	// Run are the magic variables that hold for the whole run.
	Run      *value.Dict
	Position Position
	// Pool is for facts.
	Pool value.Pool
	// ManyFacts, if set, is called once when those of hundreds of hosts have come.
	ManyFacts func()
	// Merge is hash_behaviour=merge.
	Merge bool
	// Gone is set in a run that has lost some hosts' state with an earlier engine.
	Gone Gone

	hosts sync.Map // of name to *Host
	extra atomic.Pointer[value.Dict]
	// withNewFacts is the set that [Manager.TakeHostsWithNewFacts] returns.
	withNewFacts lockedLayer
	// gathered counts the hosts that have been given facts.
	gathered atomic.Int64
	// expired counts the times that the hosts' layers have gone out of date.
	expired atomic.Uint64
	// parts holds what each flattened layer was made of, after [Manager.KeepOverridden].
	parts      map[*value.Dict][]*value.Dict
	extraParts []*value.Dict
}

// Gone says why something that the run once knew cannot be read, or returns nil.
type Gone interface {
	VariablesOf(host string) error
	// ActiveHosts is for the variables that list who is still in the current play.
	ActiveHosts() error
}

// Host returns what the run knows of a host, which need not be in the inventory. A name for the controller that no host
// has stands for the one that is known by another.
func (m *Manager) Host(name string) *Host {
	if inventory.IsLocalName(name) && m.Inventory != nil {
		name = m.Inventory.Host(name).Name
	}
	h, known := m.hosts.Load(name)
	if !known {
		fresh := &Host{name: name, merge: m.Merge}
		fresh.facts.inject, fresh.facts.pool = config.InjectFactsAsVars.In(m.Config), &m.Pool
		fresh.facts.gathered.Update(m.Cache.load(name))
		h, _ = m.hosts.LoadOrStore(name, fresh)
	}
	return h.(*Host)
}

// SetExtra gives the extra variables, of which the later win.
func (m *Manager) SetExtra(dicts []*value.Dict) {
	extra := &value.Dict{}
	for _, d := range dicts {
		extra.Combine(d, m.Merge)
	}
	m.extraParts = dicts
	m.ReplaceExtra(extra)
}

// Extra returns the extra variables.
func (m *Manager) Extra() *value.Dict { return m.extra.Load() }

// ReplaceExtra gives other extra variables, while the run is under way.
func (m *Manager) ReplaceExtra(extra *value.Dict) {
	m.extra.Store(extra)
	m.expired.Add(1)
}

// ExpirePluginVars has the layers of the inventory put together anew, with what vars plugins say by then.
func (m *Manager) ExpirePluginVars() { m.expired.Add(1) }
