// Package pathexpand expands `~`, `$NAME` and links in paths, as Python's os.path does: what is not known stays as it was
// written, where [os.Expand] would drop it. The caller says whose environment and accounts count.
package pathexpand

import (
	"cmp"
	"strings"
)

// Lookup finds the text that belongs to a name.
type Lookup = func(name string) (text string, found bool)

// All expands variables, and then a leading tilde.
func All(path string, env, homeOf Lookup) string { return Tilde(Variables(path, env), env, homeOf) }

// Tilde expands a leading ~ or ~user. If $HOME is not set, homeOf is asked for "", which is the current user.
func Tilde(path string, env, homeOf Lookup) string {
	if !strings.HasPrefix(path, "~") {
		return path
	}
	name, _, _ := strings.Cut(path[1:], "/")
	home, found := env("HOME")
	if name != "" || !found {
		if home, found = homeOf(name); !found {
			return path
		}
	}
	return cmp.Or(strings.TrimRight(home, "/")+path[1+len(name):], "/")
}

// Variables expands $NAME and ${NAME}.
func Variables(text string, env Lookup) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		if !found {
			return out.String() + text
		}
		text = strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
		name := rest[:len(rest)-len(text)]
		if strings.HasPrefix(rest, "{") && strings.Contains(rest, "}") {
			name, text, _ = strings.Cut(rest[1:], "}")
		}
		replacement, known := env(name)
		if !known {
			replacement = "$" + rest[:len(rest)-len(text)]
		}
		out.WriteString(before + replacement)
	}
}
