package userfile

import (
	"os"

	"github.com/muster/muster/internal/lang/value"
)

// Unseen returns a loader whose reading leaves no trace in the run. It warns of nothing, opens no vault, and leaves
// pipes and devices alone.
func (l *Loader) Unseen() *Loader {
	return &Loader{Context: l.Context, Duplicates: l.Duplicates, Extensions: l.Extensions, Guards: []Guard{noStreams{}}}
}

type noStreams struct{}

func (noStreams) CheckPath(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return value.Unknown(path + " gives its content only once")
	}
	return nil
}
