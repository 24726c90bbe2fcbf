package facts

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

func hardware(h *host, s *sheet) {
	processors(h.cpuinfo(), s)
	memory(pairs(h.text("/proc/meminfo"), ":"), s)
	firmware(h, s)
	if seconds, err := strconv.ParseFloat(firstWord(h.text("/proc/uptime")), 64); err == nil {
		s.Set("uptime_seconds", int64(seconds))
	}
}

func processors(cpuinfo string, s *sheet) {
	words, sockets := []string{}, map[string]bool{}
	var logical, cores, siblings int64
	var flags string
	for line := range strings.Lines(cpuinfo) {
		key, text, _ := strings.Cut(line, ":")
		switch key, text = strings.TrimSpace(key), strings.TrimSpace(text); key {
		case "processor":
			logical++
			words = append(words, text)
		case "model name", "Processor", "vendor_id", "cpu", "Vendor":
			words = append(words, text)
		case "# processors":
			logical = integer(text)
		case "physical id":
			sockets[text] = true
		case "cpu cores":
			cores = cmp.Or(cores, integer(text))
		case "siblings":
			siblings = cmp.Or(siblings, integer(text))
		case "flags":
			flags = text
		}
	}
	s.Set("processor", words)
	if flags != "" {
		s.Set("flags", strings.Fields(flags))
	}
	count, cores := cmp.Or(int64(len(sockets)), logical), max(cores, 1)
	threads := max(siblings/cores, 1)
	s.add("processor_count", count, "processor_cores", cores, "processor_threads_per_core", threads,
		"processor_vcpus", count*cores*threads, "processor_nproc", runtime.NumCPU())
}

func memory(meminfo map[string]string, s *sheet) {
	mb := func(name string) int64 { return integer(meminfo[name]) / 1024 }
	total, free, swap, swapFree := mb("MemTotal"), mb("MemFree"), mb("SwapTotal"), mb("SwapFree")
	reclaimable := free + mb("Cached") + mb("Buffers")
	s.add("memtotal_mb", total, "memfree_mb", free, "swaptotal_mb", swap, "swapfree_mb", swapFree, "memory_mb", value.DictOf(
		"real", value.DictOf("total", total, "used", total-free, "free", free),
		"nocache", value.DictOf("free", reclaimable, "used", total-reclaimable),
		"swap", value.DictOf("total", swap, "free", swapFree, "used", swap-swapFree, "cached", mb("SwapCached"))))
}

const dmi = "/sys/devices/virtual/dmi/id/"

// chassisTypes are SMBIOS's, in the order of their numbers.
const chassisTypes = "Unknown,Other,Unknown,Desktop,Low Profile Desktop,Pizza Box,Mini Tower,Tower,Portable,Laptop,Notebook," +
	"Hand Held,Docking Station,All In One,Sub Notebook,Space-saving,Lunch Box,Main Server Chassis,Expansion Chassis,Sub Chassis," +
	"Bus Expansion Chassis,Peripheral Chassis,RAID Chassis,Rack Mount Chassis,Sealed-case PC,Multi-system,CompactPCI,AdvancedTCA," +
	"Blade,Blade Enclosure,Tablet,Convertible,Detachable,IoT Gateway,Embedded PC,Mini PC,Stick PC"

func firmware(h *host, s *sheet) {
	for name := range strings.FieldsSeq("bios_date bios_vendor bios_version board_asset_tag board_name board_serial board_vendor " +
		"board_version chassis_asset_tag chassis_serial chassis_vendor chassis_version product_name product_serial product_uuid product_version") {
		s.Set(name, cmp.Or(h.text(dmi+name), "NA"))
	}
	s.add("system_vendor", cmp.Or(h.text(dmi+"sys_vendor"), "NA"), "form_factor", "NA")
	if number := h.text(dmi + "chassis_type"); number != "" {
		s.Set("form_factor", "unknown ("+number+")")
		if types, i := strings.Split(chassisTypes, ","), int(integer(number)); i < len(types) {
			s.Set("form_factor", types[i])
		}
	}
	if !h.exists(dmi+"product_name") && h.has("dmidecode") {
		for name, keyword := range dmiKeywords.All() {
			if out, ok := h.ask("dmidecode", "-s", keyword); ok {
				s.Set(name, cmp.Or(withoutComments(out), "NA"))
			}
		}
	}
}

// dmiKeywords has dmidecode's name for each fact, for a kernel that does not show the firmware's tables in sysfs.
var dmiKeywords = value.DictOf("bios_date", "bios-release-date", "bios_vendor", "bios-vendor", "bios_version", "bios-version",
	"board_asset_tag", "baseboard-asset-tag", "board_name", "baseboard-product-name", "board_serial", "baseboard-serial-number",
	"board_vendor", "baseboard-manufacturer", "board_version", "baseboard-version", "chassis_asset_tag", "chassis-asset-tag",
	"chassis_serial", "chassis-serial-number", "chassis_vendor", "chassis-manufacturer", "chassis_version", "chassis-version",
	"form_factor", "chassis-type", "product_name", "system-product-name", "product_serial", "system-serial-number",
	"product_uuid", "system-uuid", "product_version", "system-version", "system_vendor", "system-manufacturer")

func withoutComments(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.HasPrefix(line, "#") }), "")
}

// volumes describes LVM, which only root may ask.
func volumes(h *host, s *sheet) {
	report := func(program, columns string, facts ...string) (*value.Dict, bool) {
		out, ok := h.ask(program, "--noheadings", "--nosuffix", "--units", "g", "--separator", ",", "-o", columns)
		found := &value.Dict{}
		for line := range strings.Lines(out) {
			if fields := strings.Split(strings.TrimSpace(line), ","); len(fields) == len(facts)+1 {
				entry := &value.Dict{}
				for i, fact := range facts {
					entry.Set(fact, fields[i+1])
				}
				found.Set(fields[0], entry)
			}
		}
		return found, ok
	}
	groups, ok := report("vgs", "vg_name,vg_size,vg_free,lv_count,pv_count", "size_g", "free_g", "num_lvs", "num_pvs")
	if !ok {
		s.Set("lvm", "N/A")
		return
	}
	logical, _ := report("lvs", "lv_name,lv_size,vg_name", "size_g", "vg")
	physical, _ := report("pvs", "pv_name,pv_size,pv_free,vg_name", "size_g", "free_g", "vg")
	s.Set("lvm", value.DictOf("lvs", logical, "vgs", groups, "pvs", physical))
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
