package system

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/host/facts"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
)

type mountFacts struct {
	Sources   []string `arg:"sources" doc:"Files in the format of fstab, or all, dynamic, static or mount. The first to have a mount point describes it."`
	Devices   []string `arg:"devices" doc:"Shell patterns for the devices to list."`
	Types     []string `arg:"fstypes" doc:"Shell patterns for the types to list."`
	Binary    any      `arg:"mount_binary" default:"mount" doc:"The program behind the source mount."`
	Timeout   *float64 `arg:"timeout" doc:"Seconds to wait for a mount's sizes. By default there is no limit."`
	OnTimeout string   `arg:"on_timeout" choices:"error,warn,ignore" default:"error" doc:"What to do about one that does not answer."`
	Aggregate *bool    `arg:"include_aggregate_mounts" doc:"Also list every entry of every source, as aggregate_mounts."`
}

func (m mountFacts) sources(host inspect.Reader) (paths []string) {
	if m.Sources == nil {
		m.Sources = []string{"all"}
	}
	aliases := map[string][]string{"all": {"/etc/mtab", "/proc/mounts", "/etc/fstab"}, "dynamic": {"/etc/mtab", "/proc/mounts"}, "static": {"/etc/fstab"}}
	seen := map[string]bool{}
	for _, source := range m.Sources {
		named := aliases[source]
		if named == nil {
			named = []string{source}
		}
		for _, path := range named {
			if target := inspect.RealPath(host, path); !seen[target] {
				seen[target], paths = true, append(paths, path)
			}
		}
	}
	return paths
}

func (m mountFacts) entries(host inspect.Reader, source string) (entries []*value.Dict, err error) {
	text, _ := host.ReadFile(source) // a source that is missing is passed over
	parse := facts.ParseMount
	if source == "mount" {
		text, err = process.Succeeded(host.Query(process.Command(value.Str(m.Binary))))
		parse = parseMountOutput
	}
	matches := func(patterns []string, text string) bool {
		return len(patterns) == 0 || slices.ContainsFunc(patterns, func(p string) bool { return glob.Match(p, text) })
	}
	for line := range strings.SplitSeq(text, "\n") {
		if e, ok := parse(line); ok && matches(m.Devices, e.Device) && matches(m.Types, e.Type) {
			entry := value.DictOf("device", e.Device, "mount", e.Point, "fstype", e.Type, "options", e.Options,
				"ansible_context", value.DictOf("source", source, "source_data", line))
			if source != "mount" {
				entry.Update(value.DictOf("dump", e.Dump, "passno", e.Pass))
			}
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// parseMountOutput reads "device on point type kind (options)".
func parseMountOutput(line string) (m facts.Mount, ok bool) {
	m.Device, line, _ = strings.Cut(line, " on ")
	m.Point, line, _ = strings.Cut(line, " type ")
	m.Type, m.Options, ok = strings.Cut(strings.TrimSuffix(line, ")"), " (")
	return m, ok
}

func (m mountFacts) Query(task *module.Task) error {
	patience := time.Duration(math.MaxInt64)
	if m.Timeout != nil {
		if patience = time.Duration(*m.Timeout * float64(time.Second)); patience <= 0 {
			return fail.Errorf("argument 'timeout' must be a positive number or null, not %v", *m.Timeout)
		}
	}
	all, points, repeated := []*value.Dict{}, []string{}, []string{}
	for _, source := range m.sources(task.Host) {
		entries, err := m.entries(task.Host, source)
		if err != nil {
			return err
		}
		start := len(points)
		for _, entry := range entries {
			point := value.Str(entry.At("mount"))
			if slices.Contains(points[start:], point) {
				repeated = append(repeated, point)
			}
			all, points = append(all, entry), append(points, point)
		}
	}
	byPoint, uuidOf := &value.Dict{}, facts.UUIDs(task.Host)
	for i, size := range facts.Usage(task.Context(), points, patience) {
		switch {
		case size == nil && m.OnTimeout == "error":
			return fail.Errorf("Timed out getting mount size for mount %s (type %s)", points[i], all[i].At("fstype"))
		case size == nil && m.OnTimeout == "warn":
			task.Warnf("Timed out getting mount size for mount %s (type %s)", points[i], all[i].At("fstype"))
		}
		all[i].Update(size)
		all[i].Set("uuid", nil)
		device := value.Str(all[i].At("device"))
		if _, written, _ := strings.Cut(device, "UUID="); cmp.Or(written, uuidOf(device)) != "" {
			all[i].Set("uuid", cmp.Or(written, uuidOf(device)))
		}
		if !byPoint.Has(points[i]) {
			byPoint.Set(points[i], all[i])
		}
	}
	if m.Aggregate == nil && len(repeated) > 0 {
		task.Warnf("mount_facts: only the first mount is listed at %s. Set include_aggregate_mounts to see the others, or to silence this.", strings.Join(repeated, ", "))
	}
	if m.Aggregate == nil || !*m.Aggregate {
		all = all[:0]
	}
	task.Return("ansible_facts", value.DictOf("mount_points", byPoint, "aggregate_mounts", all))
	return nil
}
