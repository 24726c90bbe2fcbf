package facts

import (
	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/lang/value"
)

func statfs(point string) *value.Dict {
	var fs unix.Statfs_t
	if unix.Statfs(point, &fs) != nil {
		return &value.Dict{}
	}
	return value.DictOf("size_total", uint64(fs.Frsize)*fs.Blocks, "size_available", uint64(fs.Frsize)*fs.Bavail,
		"block_size", fs.Bsize, "block_total", fs.Blocks, "block_available", fs.Bavail, "block_used", fs.Blocks-fs.Bavail,
		"inode_total", fs.Files, "inode_available", fs.Ffree, "inode_used", fs.Files-fs.Ffree)
}

func loadAverage(_ *host, s *sheet) {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		load := func(i int) float64 { return float64(info.Loads[i]) / (1 << unix.SI_LOAD_SHIFT) }
		s.Set("loadavg", value.DictOf("1m", load(0), "5m", load(1), "15m", load(2)))
	}
}
