// Package fleet is all that a run asks of its hosts. The engine reaches them in no other way, so whatever wraps a
// [Fleet] sees every call, and a test can stand in for the hosts.
package fleet

import (
	"context"
	"io"
	"time"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/wire"
)

// Target is whom a call is for, and how it gets there.
type Target struct {
	Task *playbook.Task
	// Host is the task's inventory_hostname, and Machine is where it runs: that host, or its delegate.
	Host, Machine string
	// Settings hold passwords.
	Settings connection.Settings
	// NoLog says that the task's arguments are not to be shown.
	NoLog bool
}

// Fleet takes calls to hosts, and connects to each when it is first needed. Its methods may be called at the same time.
// An error for which [connection.Unreachable] is true makes the target unreachable, and any other fails its task.
type Fleet interface {
	// Call runs modules in order, whether or not some fail, and delivers each result on the caller's goroutine.
	// Those that follow one which is not native are declined.
	Call(ctx context.Context, to *Target, calls []*wire.Call, deliver func(i int, result *wire.Result)) error
	// Start runs a module in the background, for no longer than limit. The result names the job for async_status.
	Start(ctx context.Context, to *Target, call *wire.Call, limit time.Duration) (*wire.Result, error)
	// Raw has the host's shell run a command line. Live, if set, gets the output as it comes.
	Raw(ctx context.Context, to *Target, line string, stdin []byte, live io.Writer) (connection.Output, error)
	// Reset ends the logins to a host, so that the next call logs in anew.
	Reset(ctx context.Context, to *Target)
	// RenewLocal has later calls on the controller see its environment as it is now.
	RenewLocal()
	// Close ends every connection.
	Close()
}

// CallOne is [Fleet.Call] for one module.
func CallOne(ctx context.Context, f Fleet, to *Target, call *wire.Call) (result *wire.Result, err error) {
	err = f.Call(ctx, to, []*wire.Call{call}, func(_ int, r *wire.Result) { result = r })
	return result, err
}

// Open returns the real hosts. It connects to none yet.
func Open(options connection.Options) Fleet { return connected{connection.NewPool(options)} }

type connected struct{ pool *connection.Pool }

func (c connected) conn(to *Target) *connection.Conn {
	if to.Machine != to.Host {
		return c.pool.Conn(to.Settings)
	}
	return c.pool.Conn(to.Settings).ForTarget(to.Host)
}

func (c connected) Call(ctx context.Context, to *Target, calls []*wire.Call, deliver func(int, *wire.Result)) error {
	return c.conn(to).CallAll(ctx, calls, deliver)
}

func (c connected) Start(ctx context.Context, to *Target, call *wire.Call, limit time.Duration) (*wire.Result, error) {
	return c.conn(to).Start(ctx, call, limit)
}

func (c connected) Raw(ctx context.Context, to *Target, line string, stdin []byte, live io.Writer) (connection.Output, error) {
	return c.conn(to).Raw(ctx, line, stdin, live)
}

func (c connected) Reset(ctx context.Context, to *Target) { c.conn(to).Reset(ctx) }

func (c connected) RenewLocal() { c.pool.RenewLocal() }

func (c connected) Close() { c.pool.Close() }
