package cli

import (
	"os"
	"runtime/debug"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/python"
)

// headroom is memory that is never touched, and so costs nothing. The collector counts it as live, which keeps it from
// running again and again while the heap is small. GOGC would do that too, but also multiply a large heap.
const headroom = 16 << 20

// thrift has the collector run twice as often for a large fleet, whose facts make the heap large and whose logins take
// far longer than collecting does.
func thrift(hosts int) {
	if hosts > 500 && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}

// pass is what one opening of the project has set up. A command makes one pass, or two under --fail-on not-idempotent.
type pass struct {
	actions  *action.Catalog
	bridge   *python.Bridge
	headroom []byte
	// arguments are the command line as Python plugins see it.
	arguments value.Dict
	// inventoryOptional is true while it is not known whether the lack of an inventory, which nobody named, matters.
	inventoryOptional bool
	// defaultForks is zero where the user has chosen the number.
	defaultForks int
	// tally and progress are among the sinks. The second is nil off a terminal.
	tally    *console.Tally
	progress *console.Progress
}

// release ends what the pass has started, and makes room for the next.
func (a *app) release() {
	if a.pass.progress != nil {
		a.pass.progress.Close()
	}
	if a.pass.bridge != nil {
		a.pass.bridge.Close()
	}
	a.pass = pass{}
}
