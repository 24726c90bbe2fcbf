package helper

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster/muster/internal/wire/launch"
)

// cacheLife is the age at which a cached helper is removed when another arrives. Until then, controllers of different
// releases can share a host.
const cacheLife = 30 * 24 * time.Hour

// keep leaves a copy of this program in the cache. It gets its name only once all of it is on the disk.
func (h *helper) keep(path string) error {
	image, err := launch.ReadImage(h.self)
	if err != nil {
		return err
	}
	dir, name := filepath.Split(path)
	mine := name[:strings.LastIndexByte(name, '-')+1]
	prune(dir, mine)
	f, err := os.CreateTemp(dir, mine+"*.part")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = io.Copy(f, image.Open())
	if err := errors.Join(err, f.Chmod(0o500), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

func prune(dir, prefix string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed stays
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > cacheLife {
			os.Remove(dir + entry.Name())
		}
	}
}
