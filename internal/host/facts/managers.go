package facts

import (
	"cmp"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

func packageManager(h *host, s *sheet) { s.Set("pkg_mgr", h.packageManager()) }

func serviceManager(h *host, s *sheet) { s.Set("service_mgr", h.serviceManager()) }

// packageManager goes by the family first, since Debian packages dnf and Fedora packages apt.
func (h *host) packageManager() string {
	switch family := h.distribution().family(); {
	case family == "Debian":
		return "apt"
	case family == "RedHat" && h.exists("/run/ostree-booted"):
		return "atomic_container"
	case family == "RedHat" && cmp.Or(h.linked("/usr/bin/dnf"), h.linked("/usr/bin/microdnf")) == "dnf5":
		return "dnf5"
	case family == "RedHat" && h.exists("/usr/bin/dnf", "/usr/bin/microdnf"):
		return "dnf"
	case family == "RedHat" && h.exists("/usr/bin/yum"):
		return "yum"
	}
	for _, known := range [][2]string{
		{"/usr/bin/swupd", "swupd"}, {"/usr/bin/xbps-install", "xbps"}, {"/usr/bin/emerge", "portage"}, {"/sbin/apk", "apk"},
		{"/bin/opkg", "opkg"}, {"/usr/bin/pacman", "pacman"}, {"/usr/sbin/urpmi", "urpmi"}, {"/usr/bin/zypper", "zypper"},
		{"/usr/bin/apt-get", "apt"}, {"/usr/bin/dnf5", "dnf5"}, {"/usr/bin/dnf-3", "dnf"}, {"/usr/bin/yum", "dnf"},
	} {
		if h.exists(known[0]) {
			return known[1]
		}
	}
	return "unknown"
}

func (h *host) serviceManager() string {
	switch first := h.text("/proc/1/comm"); {
	case first == "procd":
		return "openwrt_init"
	case first == "svscan":
		return "svc"
	case first == "runit-init" || first == "openrc-init":
		return strings.TrimSuffix(first, "-init")
	case first != "" && first != "init" && !strings.HasSuffix(first, "sh"):
		return first
	case h.systemdBooted():
		return "systemd"
	case h.has("initctl") && h.exists("/etc/init/"):
		return "upstart"
	case h.exists("/sbin/openrc"):
		return "openrc"
	case h.has("systemctl") && h.linked("/sbin/init") == "systemd":
		return "systemd"
	case h.exists("/etc/init.d/"):
		return "sysvinit"
	case h.exists("/etc/dinit.d/"):
		return "dinit"
	}
	return "service"
}

func (h *host) systemdBooted() bool { return h.exists("/run/systemd/system/") && h.has("systemctl") }

func systemd(h *host, s *sheet) {
	if !h.systemdBooted() {
		return
	}
	out, ok := h.ask("systemctl", "--version")
	if lines := strings.Split(out, "\n"); ok && len(lines) > 1 {
		s.Set("systemd", value.DictOf("features", lines[1], "version", integer(strings.TrimPrefix(lines[0], "systemd"))))
	}
}
