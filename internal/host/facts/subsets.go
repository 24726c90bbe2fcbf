package facts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/value"
)

// A collector gathers one subset of the facts, or a part of one.
type collector struct {
	name    string
	collect func(*host, *sheet)
	aliases string // other names that select it, between spaces
	needs   string // the subsets that come with it
	minimal bool   // it is part of min
	// unhurried marks one that runs the user's own programs, to which gather_timeout does not apply.
	unhurried bool
}

// A sheet is where one collector writes.
type sheet struct {
	value.Dict
	warnings []string
}

func (s *sheet) add(pairs ...any) { s.Update(value.DictOf(pairs...)) }

func (s *sheet) warnf(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

func (c collector) run(h *host) (s *sheet) {
	s = &sheet{}
	defer func() {
		// This goroutine is outside the module mechanism's own guard.
		if problem := recover(); problem != nil {
			s.warnf("The %s facts are incomplete because of a fault in muster: %v", c.name, problem)
		}
	}()
	c.collect(h, s)
	return s
}

func (c collector) prefix() string {
	if c.name == "facter" || c.name == "ohai" {
		return c.name + "_"
	}
	return "ansible_"
}

func (c collector) names() []string { return append(strings.Fields(c.aliases), c.name) }

func collectors() []collector {
	return []collector{
		{name: "platform", collect: platform, minimal: true, aliases: "system kernel kernel_version machine python_version architecture machine_id"},
		{name: "distribution", collect: distribution, minimal: true, aliases: "distribution_version distribution_release distribution_major_version os_family"},
		{name: "lsb", collect: lsb, minimal: true},
		{name: "selinux", collect: selinux, minimal: true},
		{name: "apparmor", collect: apparmor, minimal: true},
		{name: "chroot", collect: chroot, aliases: "is_chroot"},
		{name: "fips", collect: fips, minimal: true},
		{name: "python", collect: python, minimal: true},
		{name: "caps", collect: capabilities, minimal: true, aliases: "system_capabilities system_capabilities_enforced"},
		{name: "pkg_mgr", collect: packageManager, minimal: true, needs: "distribution"},
		{name: "service_mgr", collect: serviceManager, minimal: true, needs: "platform distribution"},
		{name: "systemd", collect: systemd},
		{name: "cmdline", collect: cmdline, minimal: true},
		{name: "date_time", collect: dateTime, minimal: true},
		{name: "env", collect: environment, minimal: true},
		{name: "loadavg", collect: loadAverage},
		{name: "ssh_pub_keys", collect: hostKeys, minimal: true, aliases: "ssh_host_pub_keys ssh_host_key_dsa_public ssh_host_key_rsa_public ssh_host_key_ecdsa_public ssh_host_key_ed25519_public"},
		{name: "user", collect: user, minimal: true, aliases: "user_id user_uid user_gid user_gecos user_dir user_shell real_user_id effective_user_id effective_group_ids"},
		{name: "hardware", collect: hardware, needs: "platform", aliases: "processor processor_cores processor_count mounts devices"},
		// What can hang is apart, so that the rest of the subset still arrives.
		{name: "hardware", collect: devices},
		{name: "hardware", collect: volumes},
		{name: "hardware", collect: mounts},
		{name: "dns", collect: dns, minimal: true},
		{name: "fibre_channel_wwn", collect: fibreChannel},
		{name: "network", collect: network, needs: "platform distribution", aliases: "interfaces default_ipv4 default_ipv6 all_ipv4_addresses all_ipv6_addresses"},
		{name: "iscsi", collect: iscsi},
		{name: "nvme", collect: nvme},
		{name: "virtual", collect: virtual, aliases: "virtualization_type virtualization_role virtualization_tech_guest virtualization_tech_host"},
		{name: "local", collect: local, minimal: true, unhurried: true},
		{name: "facter", collect: facter, unhurried: true},
		{name: "ohai", collect: ohai, unhurried: true},
	}
}

// choose reads gather_subset. A subset that is named outright wins over any exclusion.
func choose(subsets []string) ([]collector, error) {
	all := collectors()
	sets := map[string][]string{}
	for _, c := range all {
		sets["all"] = append(sets["all"], c.names()...)
		sets["!"+c.name] = append(sets["!"+c.name], c.names()...)
		if c.minimal {
			sets["min"] = append(sets["min"], c.name)
		}
	}
	sets["!min"] = sets["min"]
	sets["!all"] = without(sets["all"], sets["min"])

	wanted := slices.Clone(sets["min"])
	var named, unwanted []string
	for _, subset := range subsets {
		switch {
		case strings.HasPrefix(subset, "!"):
			unwanted = append(append(unwanted, subset[1:]), sets[subset]...)
		case sets[subset] != nil:
			wanted = append(wanted, sets[subset]...)
		case slices.Contains(sets["all"], subset):
			named = append(named, subset)
		default:
			return nil, fail.Errorf("Bad subset '%s' given to Ansible. gather_subset options allowed: all, %s", subset, strings.Join(sortedSet(sets["all"]), ", "))
		}
	}
	wanted = append(without(wanted, unwanted), named...)

	var chosen []string
	for _, c := range all {
		if slices.ContainsFunc(c.names(), func(name string) bool { return slices.Contains(wanted, name) }) {
			chosen = append(append(chosen, c.name), strings.Fields(c.needs)...)
		}
	}
	return slices.DeleteFunc(all, func(c collector) bool { return !slices.Contains(chosen, c.name) }), nil
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
