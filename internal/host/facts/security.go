package facts

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

func (h *host) selinuxEnabled() bool {
	return h.exists("/sys/fs/selinux/enforce") && h.exists("/etc/selinux/config")
}

func selinux(h *host, s *sheet) {
	if !h.selinuxEnabled() {
		library := h.hasLibrary("libselinux.so.1")
		status := map[bool]string{true: "disabled", false: "Missing selinux Python library"}[library]
		s.add("selinux_python_present", library, "selinux", value.DictOf("status", status))
		return
	}
	config := pairs(h.text("/etc/selinux/config"), "=")
	mode := map[string]string{"1": "enforcing", "0": "permissive"}[h.text("/sys/fs/selinux/enforce")]
	s.add("selinux_python_present", true, "selinux", value.DictOf("status", "enabled",
		"policyvers", integer(h.text("/sys/fs/selinux/policyvers")), "config_mode", cmp.Or(config["SELINUX"], "unknown"),
		"mode", cmp.Or(mode, "unknown"), "type", cmp.Or(config["SELINUXTYPE"], "unknown")))
}

func (h *host) hasLibrary(name string) bool {
	return h.exists("/usr/lib64/"+name, "/usr/lib/"+name, "/lib/"+name) || strings.Contains(h.text("/etc/ld.so.cache"), "/"+name)
}

func apparmor(h *host, s *sheet) {
	status := map[bool]string{true: "enabled", false: "disabled"}[h.exists("/sys/kernel/security/apparmor")]
	s.Set("apparmor", value.DictOf("status", status))
}

func fips(h *host, s *sheet) { s.Set("fips", h.text("/proc/sys/crypto/fips_enabled") == "1") }

// capabilities gives what Ansible cuts out of the first line of capsh --print.
func capabilities(h *host, s *sheet) {
	if !h.has("capsh") {
		s.add("system_capabilities_enforced", "N/A", "system_capabilities", "N/A")
		return
	}
	current, plain := capabilityText(pairs(h.text("/proc/self/status"), ":"), int(integer(h.text("/proc/sys/kernel/cap_last_cap")))+1)
	if !plain {
		out, _ := h.ask("capsh", "--print")
		current = pairs(out, ":")["Current"]
	}
	if current == "=ep" {
		s.add("system_capabilities_enforced", "False", "system_capabilities", []string{})
		return
	}
	held := strings.Split(strings.TrimSpace(between(current+"=", "=", "=")), ",")
	s.add("system_capabilities_enforced", "True", "system_capabilities", held)
}

const capabilityNames = "chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap linux_immutable " +
	"net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module sys_rawio sys_chroot sys_ptrace sys_pacct " +
	"sys_admin sys_boot sys_nice sys_resource sys_time sys_tty_config mknod lease audit_write audit_control setfcap mac_override " +
	"mac_admin syslog wake_alarm block_suspend audit_read perfmon bpf checkpoint_restore"

// capabilityText words a process's sets as libcap does, in the usual case that each capability is wholly held or not.
func capabilityText(status map[string]string, count int) (text string, ok bool) {
	names := strings.Fields(capabilityNames)
	mask, err := strconv.ParseUint(status["CapEff"], 16, 64)
	if err != nil || count > len(names) || status["CapEff"] != status["CapPrm"] || strings.Trim(status["CapInh"], "0") != "" {
		return "", false
	}
	var held, lacking []string
	for bit, name := range names[:count] {
		if mask>>bit&1 == 1 {
			held = append(held, "cap_"+name)
		} else {
			lacking = append(lacking, "cap_"+name)
		}
	}
	switch {
	case len(held) == 0:
		return "=", true
	case len(lacking) == 0:
		return "=ep", true
	case len(held) > len(lacking):
		return "=ep " + strings.Join(lacking, ",") + "-ep", true
	}
	return strings.Join(held, ",") + "=ep", true
}
