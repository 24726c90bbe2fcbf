package files

import (
	"strings"
)

// join joins without cleaning, which would change what ".." after a link means.
func join(dir, name string) string {
	if dir == "" || strings.HasPrefix(name, "/") {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}
