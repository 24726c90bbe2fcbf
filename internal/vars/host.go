package vars

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/value"
)

// Host is what a run has learnt about one host. It is safe for concurrent use.
type Host struct {
	name  string
	merge bool
	// gathered are the facts as they were returned. The layers below are changed in place, so that a run of many
	// set_fact tasks costs no more than its length.
	gathered             *value.Dict
	facts, included, set guarded
	// registered holds a [Registration] for each registered variable.
	registered guarded
	inject     bool

	inventory atomic.Pointer[inventoryLayers]
	outside   atomic.Pointer[outsideView]
}

// guarded is a layer that changes while other hosts' tasks read it.
type guarded struct {
	mu   sync.RWMutex
	vars value.Dict
}

func (g *guarded) Get(name string) (any, bool) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.vars.Get(name)
}

func (g *guarded) Names() []string {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.vars.Names()
}

func (g *guarded) change(f func(*value.Dict)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f(&g.vars)
}

// Set stores variables from set_fact or register.
func (h *Host) Set(vars *value.Dict) { h.set.change(func(d *value.Dict) { d.Update(vars) }) }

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
	h.Set(vars)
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

// Facts returns the facts under the names with which they were returned.
func (h *Host) Facts() *value.Dict { return h.gathered }

// AddFacts stores facts, in the fact cache too. One goroutine at a time may add, clear or read a host's facts.
func (m *Manager) AddFacts(h *Host, facts *value.Dict) {
	all := h.gathered.Clone()
	all.Update(facts)
	h.setFacts(all)
	m.Cache.store(h.name, all, m.Warn)
}

// ClearFacts forgets a host's facts, in the fact cache too.
func (m *Manager) ClearFacts(h *Host) {
	h.setFacts(nil)
	m.Cache.remove(h.name, m.Warn)
}

func (h *Host) setFacts(facts *value.Dict) {
	h.gathered = facts
	layer := FactVars(nil, facts, h.inject)
	h.facts.change(func(d *value.Dict) { *d = *layer })
}

// FactVars returns the variables that facts give: ansible_facts, which extends the one given, and with inject each fact
// under its own name. A fact never becomes a variable that steers a connection.
func FactVars(namespace, facts *value.Dict, inject bool) *value.Dict {
	vars, namespace := &value.Dict{}, namespace.Clone()
	for name, v := range facts.All() {
		short := name
		if name != "ansible_local" {
			short = strings.TrimPrefix(name, "ansible_")
		}
		namespace.Put(value.Entry{Key: short, Value: v})
		if inject && !Restricted(name) || name == "ansible_local" {
			vars.Put(value.Entry{Key: name, Value: v})
		}
	}
	vars.Set("ansible_facts", namespace)
	return vars
}

// Restricted reports whether a variable says how or as whom a host is reached, or what runs there or here.
func Restricted(name string) bool {
	setting, ok := strings.CutPrefix(name, "ansible_")
	switch {
	case !ok:
		return strings.HasPrefix(name, "_ansible_") || strings.HasPrefix(name, "muster_")
	case strings.HasPrefix(setting, "ssh_host_key_") && (strings.HasSuffix(setting, "_public") || strings.HasSuffix(setting, "_keytype")),
		strings.HasSuffix(setting, "_bridge"), strings.HasSuffix(setting, "_gwbridge"):
		return false
	}
	family, _, _ := strings.Cut(setting, "_")
	return strings.HasSuffix(setting, "_interpreter") ||
		family != setting && slices.Contains([]string{
			"ssh", "sshpass", "scp", "sftp", "local", "docker", "podman", "chroot", "winrm", "psrp", "paramiko",
			"become", "sudo", "su", "doas", "shell", "private", "control",
		}, family) ||
		slices.Contains([]string{
			"host", "port", "user", "password", "connection", "connection_user", "become", "timeout", "pipelining",
			"executable", "host_key_checking", "remote_tmp", "system_tmpdirs", "async_dir", "admin_users", "rsync_path",
			"playbook_python", "facts", "facts_modules", "network_os", "module_compression", "common_remote_group",
		}, setting)
}
