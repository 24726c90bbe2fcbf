package config

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/diag"
)

const fileName = "ansible.cfg"

// locate picks the configuration file. Files are never merged.
func (c *Config) locate() {
	var candidates []string
	if named, ok := c.env["ANSIBLE_CONFIG"]; ok {
		named = c.absolute(named, c.dir)
		if info, err := os.Stat(named); err == nil && info.IsDir() {
			named = filepath.Join(named, fileName)
		}
		candidates = append(candidates, named)
	}
	local := filepath.Join(c.dir, fileName)
	switch info, err := os.Stat(c.dir); {
	case err != nil || !readable(local):
	case info.Mode()&0o002 == 0:
		candidates = append(candidates, local)
	case len(candidates) == 0 || !readable(candidates[0]):
		// Anyone could have put it there, and a setting can run a program.
		c.Warnings = append(c.Warnings, diag.Warning{
			Msg:  "Ansible is being run in a world writable directory (" + c.dir + "), ignoring it as an ansible.cfg source.",
			Hint: "Run chmod o-w on the folder, or name the file in ANSIBLE_CONFIG.",
		})
	}
	for _, path := range append(candidates, c.absolute("~/."+fileName, c.dir), "/etc/ansible/"+fileName) {
		switch {
		case !readable(path) || path == c.File || slices.Contains(c.Lost, path):
		case c.File == "":
			c.File = path
		default:
			c.Lost = append(c.Lost, path)
		}
	}
}

func readable(path string) bool { return unix.Access(path, unix.R_OK) == nil }
