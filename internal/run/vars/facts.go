package vars

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
)

// factLayer is a host's facts as variables. Adding one costs the same however many there are.
type factLayer struct {
	inject bool
	pool   *value.Pool

	mu sync.RWMutex
	// gathered are the facts as they were returned. Namespace makes the variable ansible_facts of them when it is read.
	gathered  value.Dict
	namespace atomic.Pointer[value.Entry]
}

func (l *factLayer) Get(name string) (any, bool) {
	v, _, ok := l.Find(name)
	return v, ok
}

func (l *factLayer) Find(name string) (any, *value.Origin, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if name != "ansible_facts" {
		if v, origin, ok := l.gathered.Find(name); ok && injected(name, l.inject) {
			return v, origin, true
		}
		return nil, nil, false
	}
	known := l.namespace.Load()
	if known == nil {
		v, origin, _ := FactVars(nil, &l.gathered, false).Find(name)
		l.pool.Trim(v.(*value.Dict))
		known = &value.Entry{Value: v, Origin: origin}
		l.namespace.Store(known)
	}
	return known.Value, known.Origin, true
}

func (l *factLayer) Names() []string {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return append(slices.DeleteFunc(l.gathered.Names(), func(name string) bool { return !injected(name, l.inject) }), "ansible_facts")
}

func (l *factLayer) change(f func(*value.Dict)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f(&l.gathered)
	l.namespace.Store(nil)
}

func injected(name string, inject bool) bool {
	return inject && !Restricted(name) || name == "ansible_local"
}

// Facts returns the facts under the names with which they were returned.
func (h *Host) Facts() *value.Dict {
	h.facts.mu.RLock()
	defer h.facts.mu.RUnlock()
	return h.facts.gathered.Clone()
}

// manyHosts is how many have facts by the time that those fill most of the heap.
const manyHosts = 300

// AddFacts stores facts, in the fact cache too.
func (m *Manager) AddFacts(h *Host, facts *value.Dict) {
	h.facts.change(func(d *value.Dict) {
		if d.Len() > 0 {
			d.Update(facts) // and no more, or many small additions would each cost the whole
			return
		}
		*d = *facts.Clone()
		if m.Pool.Trim(d); m.gathered.Add(1) == manyHosts && m.ManyFacts != nil {
			m.ManyFacts()
		}
	})
	m.withNewFacts.change(func(d *value.Dict) { d.Set(h.name, nil) })
	if m.Cache != nil {
		m.Cache.store(h.name, h.Facts())
	}
}

// TakeHostsWithNewFacts returns the hosts that have been given facts since the last call.
func (m *Manager) TakeHostsWithNewFacts() (names []string) {
	m.withNewFacts.change(func(d *value.Dict) { names, *d = d.Names(), value.Dict{} })
	return names
}

// ClearFacts forgets a host's facts, in the fact cache too.
func (m *Manager) ClearFacts(h *Host) {
	h.facts.change(func(d *value.Dict) { *d = value.Dict{} })
	m.Cache.remove(h.name)
}

// FactVars returns the variables that facts give: ansible_facts, which extends the one given, and with inject each fact
// under its own name. A fact never becomes a variable that steers a connection.
func FactVars(namespace, facts *value.Dict, inject bool) *value.Dict {
	vars, namespace := &value.Dict{}, namespace.Clone()
	for _, e := range facts.Entries() {
		name := value.Str(e.Key)
		short := name
		if name != "ansible_local" {
			short = strings.TrimPrefix(name, "ansible_")
		}
		namespace.Put(value.Entry{Key: short, Value: e.Value, Origin: e.Origin})
		if injected(name, inject) {
			vars.Put(value.Entry{Key: name, Value: e.Value, Origin: e.Origin})
		}
	}
	vars.Put(value.Entry{Key: "ansible_facts", Value: namespace, Origin: namespace.Whole()})
	return vars
}

// Restricted reports whether a variable overrides a setting, or says how or as whom a host is reached, or what runs
// there or here.
func Restricted(name string) bool {
	setting, ok := strings.CutPrefix(name, "ansible_")
	switch {
	case !ok:
		return strings.HasPrefix(name, "_ansible_") || strings.HasPrefix(name, "muster_") || steersPlugin(name)
	case strings.HasPrefix(setting, "ssh_host_key_") && (strings.HasSuffix(setting, "_public") || strings.HasSuffix(setting, "_keytype")),
		strings.HasSuffix(setting, "_bridge"), strings.HasSuffix(setting, "_gwbridge"):
		return false
	}
	family, _, _ := strings.Cut(setting, "_")
	return config.IsVariable(name) || steersPlugin(name) || strings.HasSuffix(setting, "_interpreter") ||
		family != setting && slices.Contains([]string{
			"ssh", "sshpass", "scp", "sftp", "local", "docker", "podman", "chroot", "winrm", "psrp", "paramiko",
			"libssh", "network", "netconf", "httpapi", "terminal", "persistent",
			"become", "sudo", "su", "doas", "shell", "private", "control", "lookup",
		}, family) ||
		slices.Contains([]string{
			"connection", "connection_user", "become", "timeout", "rsync_path", "playbook_python", "facts", "network_os",
		}, setting)
}

// ofPlugins holds the variables that the Python connection, become and shell plugins in use declare, and the beginnings of
// those that they take undeclared. It is the process's, since it only grows and only forbids.
var ofPlugins struct {
	names    sync.Map
	prefixes atomic.Pointer[[]string]
	adding   sync.Mutex
}

// Restrict adds a plugin's variables to the [Restricted] ones. That also holds for the facts that are known already.
func Restrict(names, prefixes []string) {
	for _, name := range names {
		ofPlugins.names.Store(name, nil)
	}
	ofPlugins.adding.Lock()
	defer ofPlugins.adding.Unlock()
	if known := ofPlugins.prefixes.Load(); known != nil {
		prefixes = slices.Concat(*known, prefixes)
	}
	ofPlugins.prefixes.Store(&prefixes)
}

func steersPlugin(name string) bool {
	prefixes := ofPlugins.prefixes.Load()
	if prefixes == nil {
		return false
	}
	_, declared := ofPlugins.names.Load(name)
	return declared || slices.ContainsFunc(*prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
