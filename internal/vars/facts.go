package vars

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/value"
)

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
	for _, e := range facts.Entries() {
		name := value.Str(e.Key)
		short := name
		if name != "ansible_local" {
			short = strings.TrimPrefix(name, "ansible_")
		}
		namespace.Put(value.Entry{Key: short, Value: e.Value, Origin: e.Origin})
		if inject && !Restricted(name) || name == "ansible_local" {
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
		return strings.HasPrefix(name, "_ansible_") || strings.HasPrefix(name, "muster_")
	case strings.HasPrefix(setting, "ssh_host_key_") && (strings.HasSuffix(setting, "_public") || strings.HasSuffix(setting, "_keytype")),
		strings.HasSuffix(setting, "_bridge"), strings.HasSuffix(setting, "_gwbridge"):
		return false
	}
	family, _, _ := strings.Cut(setting, "_")
	return config.IsVariable(name) || strings.HasSuffix(setting, "_interpreter") ||
		family != setting && slices.Contains([]string{
			"ssh", "sshpass", "scp", "sftp", "local", "docker", "podman", "chroot", "winrm", "psrp", "paramiko",
			"become", "sudo", "su", "doas", "shell", "private", "control", "lookup",
		}, family) ||
		slices.Contains([]string{
			"connection", "connection_user", "become", "timeout", "rsync_path", "playbook_python", "facts", "network_os",
		}, setting)
}
