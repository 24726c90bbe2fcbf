package connection

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/native/catalog"
	"github.com/muster/muster/internal/wire"
)

// A route is the links on the way to a helper, the login first.
type route struct {
	*Conn
	links []*link
	// eager is true of calls that change nothing, and so may leave before their helper has started.
	eager bool
	// ahead is true of calls that nobody may be waiting for. One that does not stop is not worth a login.
	ahead bool
}

// attempt takes calls to a helper, once.
func (c *Conn) attempt(ctx context.Context, calls []*wire.Call, deliver func(*wire.Result)) (err error) {
	r := &route{Conn: c, eager: !c.locks() && !slices.ContainsFunc(calls, mayAct), ahead: calls[0].Ahead}
	defer func() { r.leave(err) }()
	if err := r.logIn(ctx); err != nil {
		return err
	}
	announced, err := c.announce(ctx, r.links[0])
	defer announced()
	if err == nil {
		err = r.reach(ctx, calls)
	}
	if err != nil {
		return err
	}
	var notStarted error
	err = r.last().client.RunOnceStarted(ctx, calls, func() error {
		notStarted = r.await(ctx)
		return notStarted
	}, deliver)
	if _, located := errors.AsType[*diag.Error](err); err == nil || notStarted != nil || located || ctx.Err() != nil {
		return err
	}
	if lost := r.links[0].client.Err(); lost != nil {
		return diag.Errorf(diag.Connection, diag.Pos{}, "The connection was lost while the task ran, so it may have acted: %w", sshError{lost})
	}
	return diag.Errorf(diag.Execution, diag.Pos{}, "The helper failed while the task ran, so it may have acted: %w", err)
}

func mayAct(call *wire.Call) bool {
	spec := catalog.Find(call.Module)
	return !call.Ahead && (spec == nil || !spec.OnlyReads || call.Job != nil)
}

func (r *route) last() *link { return r.links[len(r.links)-1] }

// add extends the route by a link.
func (r *route) add(ctx context.Context, home links, key any, start starter) error {
	l, err := r.pool.hold(home, key, start)
	if err != nil {
		return err
	}
	if r.links = append(r.links, l); r.eager {
		return nil
	}
	return r.await(ctx)
}

// await returns once every helper on the route has started. It gives up the links from the first that has not.
func (r *route) await(ctx context.Context) error {
	for i, l := range r.links {
		err := l.await(ctx)
		if err == nil {
			continue
		}
		for _, unused := range slices.Backward(r.links[i:]) {
			r.pool.release(unused, false)
		}
		if r.links = r.links[:i]; i > 0 && r.links[0].client.Err() != nil {
			return r.unreachable(r.links[0].client.Err())
		}
		return err
	}
	return nil
}

// leave releases the links. A helper that is stuck or stale is replaced.
func (r *route) leave(err error) {
	stale := errors.Is(err, wire.ErrStale)
	if stale && len(r.links) == 1 {
		r.pool.outdate(r.links[0])
	}
	for i, l := range r.links {
		r.pool.release(l, i == len(r.links)-1 && (errors.Is(err, wire.ErrStuck) && !r.ahead || i > 0 && stale))
	}
}

// logIn starts the route. A login that has gone quiet must answer first, while a new one can still be made safely.
func (r *route) logIn(ctx context.Context) error {
	if err := r.add(ctx, r.pool.logins, r.endpoint(), r.login); err != nil {
		return err
	}
	l := r.last()
	if !l.started() || l.err != nil || !l.client.Overdue() {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, r.settings.Timeout)
	defer cancel()
	if l.client.Ping(brief) == nil {
		return nil
	}
	r.pool.release(l, true)
	r.links = nil
	return r.add(ctx, r.pool.logins, r.endpoint(), r.login)
}

// reach extends the route to a helper that can run some calls.
func (r *route) reach(ctx context.Context, calls []*wire.Call) (err error) {
	extend := func(key any, start func(context.Context, *link, func(io.Writer)) (remoteHelper, error)) {
		parent := r.last()
		err = r.add(ctx, parent.children, key, func(ctx context.Context, listening func(io.Writer)) (remoteHelper, error) {
			if r.settings.CacheDir != "" && parent.await(ctx) != nil { // which says what the cache has
				return remoteHelper{}, context.Canceled
			}
			return start(ctx, parent, listening)
		})
	}
	if r.last().outdated.Load() {
		extend(newShell, r.renew)
	}
	if err == nil && r.settings.Become != (Become{}) {
		extend(r.settings.Become, r.become)
	}
	if err != nil || !slices.ContainsFunc(calls, func(call *wire.Call) bool { return catalog.Find(call.Module) == nil }) {
		return err
	}
	// Only its greeting tells whether a helper has more than the everyday modules.
	if err = r.await(ctx); err == nil && slices.ContainsFunc(calls, func(call *wire.Call) bool { return !slices.Contains(r.last().modules, call.Module) }) {
		extend(fullHelper, r.upgrade)
	}
	return err
}
