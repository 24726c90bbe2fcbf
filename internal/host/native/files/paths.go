package files

import (
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/module"
)

func setAttributes(path string, attributes module.Attributes) module.Action {
	return module.Func(func(host *module.Host) error { return host.SetAttributes(path, attributes) })
}

// makeFolders makes a folder and those above it that are missing. Each that it makes gets the attributes.
func makeFolders(path string, attributes module.Attributes, stamps stamps) module.Action {
	return module.Func(func(host *module.Host) error {
		host.ExpectFolders(path)
		var made []string
		for end := 1; end <= len(path); end++ {
			if end < len(path) && path[end] != '/' || host.IsDir(path[:end]) {
				continue
			}
			if err := os.Mkdir(host.Abs(path[:end]), 0o777); err != nil && !host.IsDir(path[:end]) {
				return module.Failf("There was an issue creating %s as requested: %s", path[:end], module.Strerror(err)).With("path", path)
			}
			made = append(made, path[:end])
		}
		// The innermost comes first, while its way is still open.
		for _, dir := range slices.Backward(made) {
			if err := module.Steps(setAttributes(dir, attributes), stamps.set(dir)).Do(host); err != nil {
				return err
			}
		}
		return nil
	})
}

// join joins without cleaning, which would change what ".." after a link means.
func join(dir, name string) string {
	if dir == "" || strings.HasPrefix(name, "/") {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}
