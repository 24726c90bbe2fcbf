package wire

import (
	"fmt"
	"runtime/debug"
	"strings"
)

// version changes whenever the frames or messages do.
const version = "1"

const unknownBuild = "(devel)"

// Greet returns what a helper says about itself: the protocol, the build and its modules.
func Greet(modules []string) string {
	return version + " " + build() + " " + strings.Join(modules, " ")
}

// ReadGreeting returns the modules of a helper, if it is of this build.
func ReadGreeting(greeting string) ([]string, error) {
	words := strings.Fields(greeting)
	if len(words) < 2 {
		return nil, fmt.Errorf("%w: the greeting %q", ErrProtocol, greeting)
	}
	theirs, ours := words[1], build()
	if words[0] != version || theirs != ours && theirs != unknownBuild && ours != unknownBuild {
		return nil, fmt.Errorf("the helper is of build %q and muster of build %q: install both from one release", theirs, ours)
	}
	return words[2:], nil
}

// build names the release or commit, where the Go tool recorded it.
func build() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return strings.TrimSuffix(info.Main.Version, "+dirty")
	}
	return unknownBuild
}
