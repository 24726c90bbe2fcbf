package console

import (
	"fmt"

	"github.com/muster/muster/internal/output/event"
)

// ForksHint speaks once, at the first batch that the default number of forks holds up badly.
type ForksHint struct {
	*Display
	// Forks is that number, or zero once the hint has been given.
	Forks int
}

// Emit implements [event.Sink].
func (h *ForksHint) Emit(e event.Event) {
	if play, ok := e.(*event.PlayStart); ok && h.Forks > 0 && len(play.Hosts) >= 5*h.Forks {
		hosts := len(play.Hosts)
		h.write(h.Err, "INFO", h.Palette.Verbose, fmt.Sprintf(
			"[HINT]: %d hosts are taken %d at a time. Forks are cheap in muster: try --forks %d.", hosts, h.Forks, min(hosts, 100)))
		h.Forks = 0
	}
}
