package ahead

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/fleet"
	"github.com/muster/muster/internal/wire"
)

// Where nobody has set forks, it bounds only the tasks themselves. Hosts that are waiting for one are logged in to and
// read meanwhile.

// width is how many hosts that is at once. Like TCP's window, it grows while logins are quick and shrinks when they are
// not, so that a controller which is short of processors does not run them into their time limit.
type width struct {
	mu          sync.Mutex
	extra, busy int
	freed       chan struct{}
}

const (
	// leastWidth keeps the first logins, with those of five forks, under the ten at which sshd starts to turn some away.
	leastWidth = 4
	maxWidth   = 256
	slowLogin  = 3 * time.Second
)

func (w *width) loggedIn(took time.Duration) {
	w.change(func() {
		if took < slowLogin {
			w.extra = min(w.extra+2, maxWidth-leastWidth)
		} else {
			w.extra = max(w.extra-1, 0)
		}
	})
}

func (w *width) change(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f(); w.freed != nil {
		close(w.freed)
		w.freed = nil
	}
}

func (w *width) acquire(ctx context.Context) bool {
	for ctx.Err() == nil {
		w.mu.Lock()
		if w.busy < leastWidth+w.extra {
			w.busy++
			w.mu.Unlock()
			return true
		}
		if w.freed == nil {
			w.freed = make(chan struct{})
		}
		freed := w.freed
		w.mu.Unlock()
		select {
		case <-freed:
		case <-ctx.Done():
		}
	}
	return false
}

func (w *width) release() { w.change(func() { w.busy-- }) }

// Prepare reads ahead for a host whose task has not begun, once there is room. Unbegun runs a function unless the task has
// begun by then, and keeps it from beginning meanwhile.
func (r *Reads) Prepare(ctx context.Context, scout Scout, name string, unbegun func(func())) {
	if !r.width.acquire(ctx) {
		return
	}
	var t *trip
	unbegun(func() { t = r.setOut(ctx, scout, name) })
	if t == nil {
		r.width.release()
		return
	}
	go func() {
		<-t.answered
		r.width.release()
	}()
}

// setOut returns the trip that is for the host's current task, if one has left.
func (r *Reads) setOut(ctx context.Context, scout Scout, name string) *trip {
	s := r.explore(ctx, scout, name, nil)
	if s == nil {
		return nil
	}
	r.mu.Lock()
	h := r.host(name)
	untried := len(h.reached) == 0
	r.mu.Unlock()
	// The first trip takes the task's own way, so that a login which fails is that task's.
	if len(s.questions) == 0 || s.questions[0].to != s.first {
		if s.first == nil || !untried && len(s.questions) == 0 {
			return nil
		}
		login, ok := r.pose(s.first, &wire.Call{Module: "ping", Args: &value.Dict{}})
		if !ok {
			return nil
		}
		s.questions = slices.Insert(s.questions, 0, login)
	}
	if !r.keep(name, s.questions, 0) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	h.early = s.questions[0].trip
	return h.early
}

// earlyFailure waits for the login that was begun for a task, and returns why it failed.
func (r *Reads) earlyFailure(ctx context.Context, to *fleet.Target) error {
	r.mu.Lock()
	h := r.host(to.Host)
	t := h.early
	h.early = nil
	r.mu.Unlock()
	if t == nil || t.to.Task != to.Task || t.to.Settings.Endpoint != to.Settings.Endpoint {
		return nil
	}
	err := t.failure(t.await(ctx, t.answered))
	if t.to.Settings != to.Settings && !connection.NeverReached(err) {
		return ctx.Err()
	}
	return err
}
