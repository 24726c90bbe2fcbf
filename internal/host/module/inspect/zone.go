package inspect

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"
)

// Zone returns the time zone that a program started by this task would be in. [time.Local] is read once for the life of
// the process, so it misses both a task's TZ and a zone that an earlier task has set.
func Zone(host Reader) *time.Location {
	setting, set := host.Env().Lookup("TZ")
	name := strings.TrimPrefix(setting, ":")
	path := name
	if !set {
		path = "/etc/localtime"
	} else if !filepath.IsAbs(name) {
		path = cmp.Or(host.Env().Get("TZDIR"), "/usr/share/zoneinfo") + "/" + name
	}
	data, err := host.ReadFile(path)
	if err != nil {
		data = zoneFileOf(name)
	}
	zone, _ := time.LoadLocationFromTZData(name, []byte(data)) // the C library too takes what it cannot read for UTC
	return cmp.Or(zone, time.UTC)
}

// zoneFileOf returns a zone file (RFC 8536) that holds nothing but a rule such as CET-1CEST,M3.5.0,M10.5.0/3, since
// package time reads those nowhere else.
func zoneFileOf(rule string) string {
	block := "TZif2" + strings.Repeat("\x00", 31) + "\x00\x00\x00\x01\x00\x00\x00\x04" + "\x00\x00\x00\x00\x00\x00" + "UTC\x00"
	return block + block + "\n" + rule + "\n"
}
