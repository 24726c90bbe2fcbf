package facts

import (
	"cmp"
	"slices"
	"strings"
)

// A clue is a sign of a kind of virtualisation. The first one found names the host's.
type clue struct {
	found      bool
	kind, role string
}

func virtual(h *host, s *sheet) {
	var kind, role string
	tech := map[string][]string{"guest": {}, "host": {}}
	containers := h.containerClues()
	for i, c := range slices.Concat(containers, h.machineClues()) {
		if !c.found {
			continue
		}
		kind, role = cmp.Or(kind, c.kind), cmp.Or(role, c.role)
		tech[c.role] = append(tech[c.role], c.kind)
		if i < len(containers) && c.role == "guest" {
			tech["guest"] = append(tech["guest"], "container")
		}
	}
	s.add("virtualization_type", cmp.Or(kind, "NA"), "virtualization_role", cmp.Or(role, "NA"),
		"virtualization_tech_guest", sortedSet(tech["guest"]), "virtualization_tech_host", sortedSet(tech["host"]))
}

func (h *host) containerClues() []clue {
	cgroup, declared := h.text("/proc/1/cgroup"), between("\x00"+h.text("/proc/1/environ")+"\x00", "\x00container=", "\x00")
	openvz, managed := h.exists("/proc/vz") && !h.exists("/proc/lve"), h.text("/run/systemd/container")
	return []clue{
		{containsAny(cgroup, "/docker/", "/docker-"), "docker", "guest"},
		{containsAny(cgroup, "/lxc/", "/machine.slice/machine-lxc") || declared == "lxc", "lxc", "guest"},
		{containsAny(cgroup, "/system.slice/containerd.service"), "containerd", "guest"},
		{declared == "podman", "podman", "guest"},
		{declared != "", "container", "guest"},
		{openvz && h.exists("/proc/bc"), "openvz", "host"},
		{openvz && !h.exists("/proc/bc"), "openvz", "guest"},
		{managed != "", managed, "guest"},
		{h.exists("/.dockerenv", "/.dockerinit"), "docker", "guest"},
	}
}

func (h *host) machineClues() []clue {
	product, vendor, bios := h.text(dmi+"product_name"), h.text(dmi+"sys_vendor"), h.text(dmi+"bios_vendor")
	xen, dom0 := h.exists("/proc/xen"), strings.Contains(h.text("/proc/xen/capabilities"), "control_d")
	modules := "\n" + h.text("/proc/modules")
	return []clue{
		{dom0, "xen", "host"},
		{xen && !dom0, "xen", "guest"},
		{vendor == "oVirt", "oVirt", "guest"},
		{vendor == "Red Hat" && h.text(dmi+"product_family") == "RHV", "RHV", "guest"},
		{product == "RHEV Hypervisor", "RHEV", "guest"},
		{slices.Contains([]string{"KVM", "KVM Server", "Bochs", "AHV"}, product), "kvm", "guest"},
		{strings.HasPrefix(product, "VMware"), "VMware", "guest"},
		{product == "OpenStack Compute" || product == "OpenStack Nova", "openstack", "guest"},
		{bios == "Xen", "xen", "guest"},
		{bios == "innotek GmbH", "virtualbox", "guest"},
		{slices.Contains([]string{"Amazon EC2", "DigitalOcean", "Hetzner"}, bios), "kvm", "guest"},
		{slices.Contains([]string{"QEMU", "Amazon EC2", "DigitalOcean", "Google", "Scaleway", "Nutanix"}, vendor), "kvm", "guest"},
		{vendor == "KubeVirt", "KubeVirt", "guest"},
		{vendor == "Microsoft Corporation", "VirtualPC", "guest"},
		{strings.HasPrefix(vendor, "Parallels"), "parallels", "guest"},
		{vendor == "OpenStack Foundation", "openstack", "guest"},
		{containsAny(h.cpuinfo(), "QEMU Virtual CPU", "(emulated by qemu)"), "kvm", "guest"},
		{containsAny(h.cpuinfo(), "User Mode Linux"), "uml", "guest"},
		{containsAny(h.cpuinfo(), "IBM/S390"), "ibm_systemz", "guest"},
		{containsAny(modules, "\nkvm "), "kvm", "host"},
		{containsAny(modules, "\nvboxdrv "), "virtualbox", "host"},
		{containsAny(modules, "\nvirtio "), "kvm", "guest"},
		{product == "BHYVE", "bhyve", "guest"},
		{h.exists("/dev/kvm"), "kvm", "host"},
	}
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
