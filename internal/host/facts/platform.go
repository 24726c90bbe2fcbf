package facts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func platform(h *host, s *sheet) {
	var uts unix.Utsname
	if err := unix.Uname(&uts); err != nil {
		s.warnf("The platform facts are missing: uname: %v", err)
		return
	}
	machine, node := unix.ByteSliceToString(uts.Machine[:]), unix.ByteSliceToString(uts.Nodename[:])
	s.add("system", unix.ByteSliceToString(uts.Sysname[:]), "kernel", unix.ByteSliceToString(uts.Release[:]),
		"kernel_version", unix.ByteSliceToString(uts.Version[:]), "machine", machine)
	if p := h.python(); p != nil {
		s.Set("python_version", p.version)
	}
	fqdn := h.fqdn(node)
	short, _, _ := strings.Cut(node, ".")
	_, domain, _ := strings.Cut(fqdn, ".")
	bits := h.userspaceBits()
	s.add("fqdn", fqdn, "hostname", short, "nodename", node, "domain", domain, "userspace_bits", bits, "architecture", machine)
	if len(machine) == 4 && strings.HasSuffix(machine, "86") {
		s.Set("architecture", "i386")
	}
	if strings.Contains(machine, "86") {
		s.Set("userspace_architecture", map[string]string{"32": "i386", "64": "x86_64"}[bits])
	}
	if id := cmp.Or(h.text("/var/lib/dbus/machine-id"), h.text("/etc/machine-id")); id != "" {
		s.Set("machine_id", firstWord(id))
	}
}

// userspaceBits asks the shell's ELF header: the helper is built for the kernel, which may be wider.
func (h *host) userspaceBits() string {
	var head [5]byte
	if f, err := h.reader.Open(h.root + "/bin/sh"); err == nil {
		defer f.Close()
		if _, err := f.Read(head[:]); err == nil && string(head[:4]) == "\x7fELF" {
			return strconv.Itoa(32 * int(head[4]))
		}
	}
	return strconv.Itoa(strconv.IntSize)
}

// fqdn looks up a name and then its address, and returns the first answer that has a dot, as Python's getfqdn does.
func (h *host) fqdn(name string) string {
	var names []string
	if sources := pairs(h.text("/etc/nsswitch.conf"), ":")["hosts"]; sources == "" || firstWord(sources) == "files" {
		names = namesInHosts(h.text("/etc/hosts"), name)
	}
	if names == nil {
		if forward, ok := h.ask("getent", "--", "ahosts", name); ok {
			reverse, _ := h.ask("getent", "hosts", firstWord(forward))
			names = namesAt(reverse, firstWord(forward))
		}
	}
	if i := slices.IndexFunc(names, func(n string) bool { return strings.Contains(n, ".") }); i >= 0 {
		return names[i]
	}
	return cmp.Or(append(names, name)...)
}

func namesInHosts(hosts, name string) []string {
	for line := range strings.Lines(hosts) {
		address, names := hostsEntry(line)
		if slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) }) {
			return namesAt(hosts, address)
		}
	}
	return nil
}

func namesAt(hosts, wanted string) []string {
	for line := range strings.Lines(hosts) {
		if address, names := hostsEntry(line); address == wanted {
			return names
		}
	}
	return nil
}

func hostsEntry(line string) (address string, names []string) {
	line, _, _ = strings.Cut(line, "#")
	if fields := strings.Fields(line); len(fields) > 1 {
		return fields[0], fields[1:]
	}
	return "", nil
}
