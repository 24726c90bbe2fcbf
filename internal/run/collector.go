package run

import (
	"os"
	"runtime/debug"
)

// collector tunes the garbage collector to the size of a run.
type collector struct {
	// headroom is never touched, and so costs nothing, but counts as live.
	headroom []byte
}

// relax keeps it from running again and again while the heap is small. GOGC would do that too, but also multiply a large heap.
func (c *collector) relax() { c.headroom = make([]byte, 16<<20) }

// tighten has it run three times as often, for a fleet whose facts make the heap large and whose logins take far longer than
// collecting does.
func (c *collector) tighten() {
	if c.headroom = nil; os.Getenv("GOGC") == "" {
		debug.SetGCPercent(33)
	}
}
