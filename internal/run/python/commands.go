package python

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/muster/muster/internal/project/config"
)

// Commands returns where one of Ansible's own commands is: beside the Python that the settings name, and on PATH. Each
// of those is a script, which no copy of muster is.
func Commands(cfg *config.Config, name string) (paths []string) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if config.Python.In(cfg) != "" {
		beside, _ := filepath.Abs(filepath.Dir(locate(cfg))) // a relative folder is passed over
		dirs = append([]string{beside}, dirs...)
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) && isScript(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isScript(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 2)) // what cannot be read is none
	return string(start) == "#!"
}
