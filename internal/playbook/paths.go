package playbook

import (
	"os"
	"path/filepath"
	"strings"
)

// absolute resolves a path that the user wrote, from dir.
func absolute(dir, name string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(name, "~/") {
		return filepath.Join(home, name[2:])
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	if path, err := filepath.Abs(name); err == nil {
		return path
	}
	return name
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// entries lists a folder, for suggestions. One that cannot be read suggests nothing.
func entries(dir string) []string {
	found, _ := os.ReadDir(dir)
	names := make([]string, len(found))
	for i, entry := range found {
		names[i] = entry.Name()
	}
	return names
}

func within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}
