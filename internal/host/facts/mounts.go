package facts

import (
	"cmp"
	"context"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/lang/value"
)

// Mount is a line of fstab or of the kernel's table of mounts.
type Mount struct {
	Device, Point, Type, Options string
	Dump, Pass                   int64
}

// ParseMount reads a line in the format of fstab. It is false for a comment, and for a line that is too short.
func ParseMount(line string) (Mount, bool) {
	f := strings.Fields(line)
	if len(f) < 4 || strings.HasPrefix(f[0], "#") {
		return Mount{}, false
	}
	f = append(f, "0", "0")
	return Mount{unescape(f[0]), unescape(f[1]), f[2], unescape(f[3]), integer(f[4]), integer(f[5])}, true
}

// unescape undoes the octal escapes in which those tables write spaces.
func unescape(field string) string {
	parts := strings.Split(field, `\`)
	for i, part := range parts[1:] {
		if code, err := strconv.ParseUint(part[:min(3, len(part))], 8, 8); err == nil && len(part) >= 3 {
			parts[i+1] = string([]byte{byte(code)}) + part[3:]
		} else {
			parts[i+1] = `\` + part
		}
	}
	return strings.Join(parts, "")
}

// Usage returns the sizes of the file systems at points. That of one which does not answer in time is nil.
func Usage(ctx context.Context, points []string, patience time.Duration) []*value.Dict {
	return usageBy(ctx, statfs, points, patience)
}

func usageBy(ctx context.Context, measure func(string) *value.Dict, points []string, patience time.Duration) []*value.Dict {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pending := make([]chan *value.Dict, len(points))
	for i, point := range points {
		pending[i] = make(chan *value.Dict, 1)
		go func() { pending[i] <- measure(point) }()
	}
	sizes := make([]*value.Dict, len(points))
	for i := range points {
		sizes[i], _ = await(ctx, pending[i])
	}
	return sizes
}

// UUIDs returns a function that gives the UUID of the file system on a device, or "".
func UUIDs(r inspect.Reader) func(device string) string { return newHost(r, "").uuids() }

func (h *host) uuids() func(device string) string {
	links := h.linksIn("/dev/disk/by-uuid")
	// Where no udev keeps those links, lsblk asks udev's database, or reads the devices if it is root.
	listed := sync.OnceValue(func() map[string]string {
		if h.reader.Env().UID() != 0 && !inspect.Exists(h.reader, h.root+"/run/udev/data") {
			return nil
		}
		out, _ := h.ask("lsblk", "--list", "--noheadings", "--paths", "--output", "NAME,UUID", "--exclude", "2") // 2 is floppies
		return pairs(out, " ")
	})
	return func(device string) string {
		if len(links) == 0 && strings.HasPrefix(device, "/dev/") {
			return listed()[device]
		}
		return cmp.Or(links[cmp.Or(h.linked(device), filepath.Base(device))]...)
	}
}

func mounts(h *host, s *sheet) {
	bound := map[string]bool{}
	for line := range strings.Lines(h.text("/proc/self/mountinfo")) {
		if f := strings.Fields(line); len(f) > 4 && f[3] != "/" {
			bound[unescape(f[4])] = true
		}
	}
	found, uuid := []*value.Dict{}, h.uuids()
	var points []string
	for line := range strings.Lines(h.text("/proc/mounts")) {
		m, ok := ParseMount(line)
		if !ok || m.Type == "none" || !strings.ContainsAny(m.Device[:1], `/\`) && !strings.Contains(m.Device, ":/") {
			continue
		}
		if bound[m.Point] {
			m.Options += ",bind"
		}
		points = append(points, h.root+m.Point)
		found = append(found, value.DictOf("mount", m.Point, "device", m.Device, "fstype", m.Type, "options", m.Options,
			"dump", m.Dump, "passno", m.Pass, "uuid", cmp.Or(uuid(m.Device), "N/A")))
	}
	for i, size := range Usage(h.ctx, points, h.patience) {
		if found[i].Update(size); size == nil {
			found[i].Set("note", "Could not get extra information due to timeout")
			s.warnf("Timeout exceeded when getting mount info for %s", found[i].At("mount"))
		}
	}
	s.Set("mounts", found)
}
