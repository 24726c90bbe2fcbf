package pathexpand

import (
	"os"
	"path/filepath"
	"strings"
)

// MaxLinks is how many links one path may pass through, as in the kernel.
const MaxLinks = 40

// Real resolves every link in an absolute path, and each `..` after the link before it. What does not exist stays as it
// was written.
func Real(path string, readlink func(string) (string, error)) string {
	resolved, rest := "", path
	for links := 0; rest != ""; {
		var name string
		switch name, rest, _ = strings.Cut(rest, "/"); name {
		case "", ".":
			continue
		case "..":
			resolved = resolved[:max(strings.LastIndexByte(resolved, '/'), 0)]
			continue
		}
		target, err := readlink(resolved + "/" + name)
		if err != nil || links == MaxLinks {
			resolved += "/" + name
			continue
		}
		if links, rest = links+1, target+"/"+rest; strings.HasPrefix(target, "/") {
			resolved = ""
		}
	}
	return "/" + strings.TrimPrefix(resolved, "/")
}

// RealHere is [Real] for any path of this process.
func RealHere(path string) string {
	if !strings.HasPrefix(path, "/") {
		dir, _ := os.Getwd() // without one, no relative path leads anywhere
		path = dir + "/" + path
	}
	return Real(path, os.Readlink)
}

// Existing is [RealHere] for a path that must lead somewhere.
func Existing(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
