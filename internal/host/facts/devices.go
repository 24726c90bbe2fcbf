package facts

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// deviceLinks holds, for each of ids, uuids, labels and masters, the names that each device has.
type deviceLinks map[string]map[string][]string

func (links deviceLinks) of(device string) *value.Dict {
	d := &value.Dict{}
	for _, kind := range []string{"ids", "uuids", "labels", "masters"} {
		d.Set(kind, append([]string{}, links[kind][device]...))
	}
	return d
}

// linksIn maps each device to the links that a folder has to it.
func (h *host) linksIn(dir string) map[string][]string {
	found := map[string][]string{}
	for _, name := range h.list(dir) {
		device := h.linked(dir + "/" + name)
		found[device] = append(found[device], name)
	}
	return found
}

func devices(h *host, s *sheet) {
	disks := h.list("/sys/block")
	links := deviceLinks{"ids": h.linksIn("/dev/disk/by-id"), "uuids": h.linksIn("/dev/disk/by-uuid"), "labels": h.linksIn("/dev/disk/by-label"), "masters": {}}
	for _, disk := range disks {
		for _, part := range h.list("/sys/block/" + disk + "/slaves") {
			links["masters"][part] = append(links["masters"][part], disk)
		}
	}
	controllers, _ := h.ask("lspci", "-D")
	found := &value.Dict{}
	for _, disk := range disks {
		found.Set(disk, h.disk(disk, links, controllers))
	}
	s.add("devices", found, "device_links", map[string]map[string][]string(links))
}

func (h *host) disk(name string, links deviceLinks, controllers string) *value.Dict {
	dir := "/sys/block/" + name
	d := value.DictOf("virtual", 1, "links", links.of(name))
	// Most of a host's block devices are loops and mappings, which are not worth six failing opens each.
	physical := h.exists(dir + "/device")
	for _, key := range []string{"vendor", "model", "sas_address", "sas_device_handle"} {
		if d.Set(key, nil); physical {
			d.Set(key, h.textOrNil(dir+"/device/"+key))
		}
	}
	if physical {
		d.Update(nonEmpty("serial", h.serial(name)))
	}
	for _, id := range links["ids"][name] {
		if wwn, ok := strings.CutPrefix(id, "wwn-"); ok {
			d.Set("wwn", wwn)
		}
	}
	sectorSize := cmp.Or(h.text(dir+"/queue/logical_block_size"), "512")
	partitions := &value.Dict{}
	for _, part := range h.list(dir) {
		if !strings.HasPrefix(part, name) {
			continue
		}
		p := value.DictOf("links", links.of(part), "start", h.text(dir+"/"+part+"/start"), "sectorsize", 512, "uuid", nil)
		if uuids := links["uuids"][part]; uuids != nil {
			p.Set("uuid", uuids[0])
		}
		h.extent(dir+"/"+part, 512, p)
		partitions.Set(part, p)
	}
	d.Update(value.DictOf("removable", h.textOrNil(dir+"/removable"), "support_discard", h.textOrNil(dir+"/queue/discard_granularity"),
		"partitions", partitions, "rotational", h.textOrNil(dir+"/queue/rotational"),
		"scheduler_mode", between(h.text(dir+"/queue/scheduler"), "[", "]"), "sectorsize", sectorSize, "host", h.controller(dir, controllers)))
	h.extent(dir, integer(sectorSize), d)
	return d
}

// serial prefers the unit serial number page, which is what sg_inq would ask the disk for.
func (h *host) serial(disk string) string {
	const header = 4
	if page, _ := h.reader.ReadFile(h.root + "/sys/block/" + disk + "/device/vpd_pg80"); len(page) > header && h.has("sg_inq") {
		return strings.Trim(page[header:], " \x00")
	}
	return h.text("/sys/block/" + disk + "/device/serial")
}

// extent adds the size of a disk or partition, which sysfs always counts in 512 bytes, and what is built on it.
func (h *host) extent(dir string, sectorSize int64, d *value.Dict) {
	size := integer(h.text(dir+"/size")) * 512
	holders := h.list(dir + "/holders")
	for i, holder := range holders {
		holders[i] = cmp.Or(h.text(dir+"/holders/"+holder+"/dm/name"), holder)
	}
	d.Update(value.DictOf("sectors", size/max(sectorSize, 1), "size", humanSize(size), "holders", holders))
}

// controller returns lspci's line for the last PCI device on the way to a disk.
func (h *host) controller(dir, controllers string) (description string) {
	if controllers == "" {
		return ""
	}
	path, _ := h.reader.Readlink(h.root + dir)
	for element := range strings.SplitSeq(path, "/") {
		description = cmp.Or(between("\n"+controllers+"\n", "\n"+element+" ", "\n"), description)
	}
	return description
}

func humanSize(bytes int64) string {
	size, units := float64(bytes), []string{"Bytes", "KB", "MB", "GB", "TB", "PB", "EB"}
	for size >= 1024 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.2f %s", size, units[0])
}
