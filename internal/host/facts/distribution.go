package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

type distro struct {
	name, version, minor, release string
	// The file that settled the name, the kind of file that it was taken for, and the words that were found in it.
	file, variety, marker string
}

func distribution(h *host, s *sheet) {
	d := h.distribution()
	major, _, _ := strings.Cut(d.version, ".")
	s.add("distribution", d.name, "distribution_release", d.release, "distribution_version", d.version, "distribution_major_version", major)
	if d.file != "" {
		s.add("distribution_file_path", d.file, "distribution_file_variety", d.variety)
	}
	if d.file != "" && d.file != "/etc/arch-release" {
		s.Set("distribution_file_parsed", true)
	}
	if d.marker != "" {
		s.Set("distribution_file_search_string", d.marker)
	}
	if d.minor != "" {
		s.Set("distribution_minor_version", d.minor)
	}
	s.Set("os_family", d.family())
}

func (d distro) family() string {
	for _, members := range [][]string{
		{"RedHat", "RHEL", "Fedora", "CentOS", "Scientific", "CloudLinux", "OracleLinux", "OVS", "OEL", "Amazon", "Amzn", "Virtuozzo", "XenServer", "Alibaba", "EulerOS", "openEuler", "AlmaLinux", "Rocky", "TencentOS", "EuroLinux", "Kylin Linux Advanced Server", "MIRACLE"},
		{"Debian", "Ubuntu", "Raspbian", "Neon", "KDE neon", "Linux Mint", "SteamOS", "Devuan", "Kali", "Cumulus Linux", "Pop!_OS", "Parrot", "Pardus GNU/Linux", "Uos", "Deepin", "OSMC", "Linux Mint Debian Edition", "Univention Corporate Server"},
		{"Suse", "SuSE", "SLES", "SLED", "openSUSE", "openSUSE Tumbleweed", "SLES_SAP", "SUSE_LINUX", "openSUSE Leap", "ALP-Dolomite", "SL-Micro", "openSUSE MicroOS"},
		{"Archlinux", "Antergos", "Manjaro"},
		{"Gentoo", "Funtoo"},
		{"ClearLinux", "Clear Linux OS", "Clear Linux Mix"},
	} {
		if slices.Contains(members, d.name) {
			return members[0]
		}
	}
	return d.name
}

func (h *host) osRelease() string {
	return cmp.Or(h.text("/etc/os-release"), h.text("/usr/lib/os-release"))
}

// findDistribution starts from os-release, and lets the first vendor's file that it recognises refine that.
func (h *host) findDistribution() distro {
	text := h.osRelease()
	fields := pairs(text, "=")
	d := distro{name: cmp.Or(capitalize(fields["ID"]), "OtherLinux"), version: cmp.Or(fields["VERSION_ID"], "NA")}
	var named bool
	if d.release, named = fields["VERSION_CODENAME"]; !named {
		d.release = cmp.Or(fields["UBUNTU_CODENAME"], between(fields["VERSION"], "(", ")"), between(h.text("/etc/redhat-release"), "(", ")"), "NA")
	}
	_, minor, _ := strings.Cut(d.version, ".")
	d.file = "/etc/os-release"
	switch {
	case h.byOwnFile(&d), h.redHat(&d):
	case strings.Contains(text, "Amazon"):
		d.name, d.variety, d.minor = "Amazon", "Amazon", cmp.Or(minor, "NA")
	case h.exists("/etc/alpine-release"):
		d.name, d.variety, d.file, d.version = "Alpine", "Alpine", "/etc/alpine-release", h.text("/etc/alpine-release")
	case h.exists("/etc/arch-release"):
		d.name, d.variety, d.file = "Archlinux", "Archlinux", "/etc/arch-release"
	case strings.Contains(text, "Arch Linux"):
		d.name, d.variety = "Archlinux", "Archlinux"
	case strings.Contains(strings.ToLower(text), "suse"):
		d.name, d.variety = fields["NAME"], "SUSE"
		if minor != "" || strings.Contains(text, "Enterprise") {
			d.release = cmp.Or(minor, "0")
		}
		if h.linked("/etc/products.d/baseproduct") == "SLES_SAP.prod" {
			d.name = "SLES_SAP"
		}
	case h.debian(&d, text, fields):
	case fields["ID"] == "flatcar":
		d.variety = d.name
	case fields["ID"] == "clear-linux-os":
		d.name, d.variety, d.file, d.release = fields["NAME"], "ClearLinux", "/usr/lib/os-release", fields["ID"]
	case text != "":
		d.name, d.variety = cmp.Or(fields["NAME"], d.name), "NA"
	default:
		d.file = ""
	}
	return d
}

// byOwnFile knows the distributions that a file names by being there.
func (h *host) byOwnFile(d *distro) bool {
	for _, f := range []distro{
		{file: "/etc/altlinux-release", name: "Altlinux", marker: "ALT"},
		{file: "/etc/slackware-version", name: "Slackware"},
		{file: "/etc/openwrt_release", name: "OpenWrt"},
	} {
		if h.exists(f.file) {
			d.file, d.name, d.variety, d.marker = f.file, f.name, f.name, f.marker
			return true
		}
	}
	return false
}

func (h *host) redHat(d *distro) bool {
	for _, f := range []distro{
		{file: "/etc/oracle-release", variety: "OracleLinux", marker: "Oracle Linux"},
		{file: "/etc/centos-release", variety: "CentOS"},
		{file: "/etc/redhat-release", variety: "RedHat", marker: "Red Hat"},
	} {
		text := h.text(f.file)
		if text == "" || f.variety == "CentOS" && !strings.Contains(text, "CentOS Stream") {
			continue
		}
		d.file, d.variety, d.name = f.file, f.variety, firstWord(text)
		switch {
		case f.variety == "CentOS":
			d.release = "Stream"
		case strings.Contains(text, f.marker):
			d.name, d.marker = f.variety, f.marker
		case d.name == "CentOS":
			// Its os-release has only the major version.
			parts := strings.Split(between(text+" ", "release ", " "), ".")
			d.version = cmp.Or(strings.Join(parts[:min(2, len(parts))], "."), d.version)
		}
		return true
	}
	return false
}

func (h *host) debian(d *distro, text string, fields map[string]string) bool {
	for _, known := range [][2]string{
		{"LMDE", "Linux Mint Debian Edition"}, {"Debian", "Debian"}, {"Raspbian", "Debian"}, {"Ubuntu", "Ubuntu"},
		{"SteamOS", "SteamOS"}, {"Kali", "Kali"}, {"Parrot", "Parrot"}, {"Devuan", "Devuan"},
		{"Cumulus", "Cumulus Linux"}, {"Mint", "Linux Mint"}, {"UOS", "Uos"}, {"Deepin", "Deepin"},
	} {
		if !strings.Contains(text, known[0]) {
			continue
		}
		d.name, d.variety = known[1], "Debian"
		if d.name == "Debian" {
			d.release = cmp.Or(between(fields["PRETTY_NAME"], "(", ")"), d.release)
			exact := h.text("/etc/debian_version")
			_, d.minor, _ = strings.Cut(exact, ".")
			if fields["ID"] == "debian" && (d.minor != "" || d.version == "NA") {
				d.version = cmp.Or(exact, d.version)
			}
		}
		return true
	}
	return false
}

func capitalize(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
}

func lsb(h *host, s *sheet) {
	var id, release, description, codename string
	if f := pairs(h.osRelease(), "="); h.has("lsb_release") && (f["ID"] == "debian" || f["ID"] == "ubuntu") {
		// There lsb_release is a slow script that repeats os-release.
		id, release, description, codename = capitalize(f["ID"]), cmp.Or(f["VERSION_ID"], "n/a"), f["PRETTY_NAME"], f["VERSION_CODENAME"]
	} else if out, ok := h.ask("lsb_release", "-a"); ok {
		f = pairs(out, ":")
		id, release, description, codename = f["Distributor ID"], f["Release"], f["Description"], f["Codename"]
	} else {
		f = pairs(h.text("/etc/lsb-release"), "=")
		id, release, description, codename = f["DISTRIB_ID"], f["DISTRIB_RELEASE"], f["DISTRIB_DESCRIPTION"], f["DISTRIB_CODENAME"]
	}
	major, _, _ := strings.Cut(release, ".")
	s.Set("lsb", nonEmpty("id", id, "description", description, "release", release, "codename", codename, "major_release", major))
}

// nonEmpty makes a dict of alternating names and texts, without the texts that are empty.
func nonEmpty(pairs ...string) *value.Dict {
	d := &value.Dict{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			d.Set(pair[0], pair[1])
		}
	}
	return d
}
