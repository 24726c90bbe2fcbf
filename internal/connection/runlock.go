package connection

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/runlock"
	"github.com/muster/muster/internal/wire"
)

// Presence is how a run makes itself known on its targets, and what it does about the other runs there.
type Presence struct {
	// Run is the run's id, and Owner says whose it is.
	Run, Owner string
	// Lock keeps the run off a host while another is on it, for at most Wait. Then the host is unreachable.
	Lock bool
	Wait time.Duration
	// Tell is called, from any goroutine, once for each other run that is met.
	Tell func(message string)
}

// ForTarget marks a connection as one to a host of the run, under its name in the inventory, and not to a delegate.
func (c *Conn) ForTarget(name string) *Conn {
	c.target = name
	return c
}

func (c *Conn) locks() bool {
	return c.target != "" && c.pool.options.Presence != nil && c.pool.options.Presence.Lock
}

// announce makes the run known through a login, once. Without a lock, that travels beside the login's first call, and
// the caller must wait for it after that.
func (c *Conn) announce(ctx context.Context, login *link) (wait func(), err error) {
	wait = func() {}
	if c.target == "" || c.pool.options.Presence == nil || login.announced.Load() {
		return wait, nil
	}
	if c.locks() {
		return wait, c.lock(ctx, login)
	}
	if login.announced.Swap(true) {
		return wait, nil
	}
	var sending sync.WaitGroup
	sending.Go(func() {
		others, _ := c.claim(ctx, login) // a host that cannot tell has nothing to say
		for _, other := range others {
			c.pool.tellOnce(other, fmt.Sprintf("%s is also in use by %s. --lock keeps a run off such a host.", c.target, describe(other)))
		}
	})
	c.pool.mu.Lock()
	mayBeStale := !login.used.IsZero()
	c.pool.mu.Unlock()
	if mayBeStale { // a helper says that once, and the call must not overtake it
		sending.Wait()
	}
	return sending.Wait, nil
}

func (c *Conn) claim(ctx context.Context, login *link) (others []runlock.Other, err error) {
	p := c.pool.options.Presence
	calls := []*wire.Call{runlock.Claim{Run: p.Run, Owner: p.Owner, Alone: p.Lock}.Call()}
	var result *wire.Result
	keep := func(r *wire.Result) { result = r }
	if err = login.client.RunOnceStarted(ctx, calls, func() error { return login.await(ctx) }, keep); errors.Is(err, wire.ErrStale) {
		c.pool.outdate(login)
		err = login.client.Run(ctx, calls, keep)
	}
	if err != nil {
		return nil, err
	}
	return runlock.Others(result)
}

// lock returns once the run is alone on the host. Two that come at once both step back, so each has a few tries.
func (c *Conn) lock(ctx context.Context, login *link) error {
	const leastTries = 3
	p := c.pool.options.Presence
	giveUp := time.Now().Add(p.Wait)
	login.locking.Lock()
	defer login.locking.Unlock()
	for try := 1; !login.announced.Load(); try++ {
		others, err := c.claim(ctx, login)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return lockRefusal("The host cannot be locked: %w", err)
		case len(others) == 0:
			login.announced.Store(true)
			return nil
		case try >= leastTries && !time.Now().Before(giveUp):
			return lockRefusal("The host is in use by %s.", describe(others[0])).WithHint("--lock=10m waits for up to ten minutes.")
		case try >= leastTries:
			c.pool.tellOnce(others[0], fmt.Sprintf("%s is in use by %s. Waiting for up to %s.", c.target, describe(others[0]), p.Wait))
		}
		select {
		case <-time.After(time.Duration(min(try, 10)) * (10*time.Millisecond + rand.N(50*time.Millisecond))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func lockRefusal(format string, args ...any) *diag.Error {
	return &diag.Error{Stage: diag.Connection, Err: notReached{fmt.Errorf(format, args...)}}
}

func (p *Pool) tellOnce(other runlock.Other, message string) {
	if _, told := p.met.LoadOrStore(cmp.Or(other.Run, "unknown"), true); !told {
		p.options.Presence.Tell(message)
	}
}

// describe says who another is. What a host returns is data, so its text is quoted, and an id must look like one.
func describe(o runlock.Other) string {
	if o.UID < 0 {
		return "a process that holds muster's sockets and does not answer (ss -xap shows it)"
	}
	process := fmt.Sprintf("uid %d, process %d", o.UID, o.PID)
	if _, err := hex.DecodeString(o.Run); err != nil || len(o.Run) != 12 {
		return "a process that does not answer as muster does (" + process + ")"
	} else if o.Owner == "" {
		return "muster run " + o.Run + " of another account (" + process + ")"
	}
	return fmt.Sprintf("muster run %s, %.200q (%s)", o.Run, o.Owner, process)
}
