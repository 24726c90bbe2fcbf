// Package interrupt turns the signals that ask a process to stop into the end of a context.
package interrupt

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// Context ends at SIGHUP, SIGINT or SIGTERM. One of the first two that was ignored when the process started, as under
// nohup, stays ignored, and children inherit that. Go's runtime does not tell the same of SIGTERM.
func Context() (ctx context.Context, stop context.CancelFunc) {
	heeded := slices.DeleteFunc([]os.Signal{syscall.SIGHUP, syscall.SIGINT}, signal.Ignored)
	return signal.NotifyContext(context.Background(), append(heeded, syscall.SIGTERM)...)
}

// grace is how long an interrupted process waits for a reader that takes nothing.
const grace = 2 * time.Second

// Lingering returns a context for one piece of output, which should get out after an interruption too, but must not
// keep the process alive. It ends a little after ctx does.
func Lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() { forget(); cancel() }
}

// On calls a function at the first of a signal, and ignores the later ones.
func On(sig os.Signal, do func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, sig)
	go func() {
		<-signals
		do()
	}()
}
