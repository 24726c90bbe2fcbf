package wire

import (
	"fmt"
	"strings"

	release "github.com/muster/muster/internal/base/version"
)

// version changes whenever the frames or messages do.
const version = "1"

// Greet returns what a helper says about itself: the protocol, the build and its modules.
func Greet(modules []string) string {
	return version + " " + release.Build() + " " + strings.Join(modules, " ")
}

// ReadGreeting returns the modules of a helper, if it is of this build.
func ReadGreeting(greeting string) ([]string, error) {
	words := strings.Fields(greeting)
	if len(words) < 2 {
		return nil, fmt.Errorf("%w: the greeting %q", ErrProtocol, greeting)
	}
	theirs, ours := words[1], release.Build()
	if words[0] != version || theirs != ours && theirs != release.Unknown && ours != release.Unknown {
		return nil, fmt.Errorf("the helper is of build %q and muster of build %q: install both from one release", theirs, ours)
	}
	return words[2:], nil
}
