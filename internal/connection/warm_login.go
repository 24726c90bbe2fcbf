package connection

import (
	"context"
	"encoding/json"
	"io"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection/warm"
	"github.com/muster/muster/internal/wire/launch"
)

// keepAlive ends a kept ssh whose network has gone, which nothing else would. A setting of the user's comes first.
const keepAlive = " -o ServerAliveInterval=30"

func (p *Pool) keepsWarm(e Endpoint) bool { return p.options.Warm > 0 && e.Connection == SSH }

// dropWarm ends the login that an earlier run has left, whether or not this one takes such.
func (p *Pool) dropWarm(e Endpoint) {
	if kept := warm.Take(sync.OnceValue(func() string { return p.warmKey(e) })); kept != nil {
		kept.Close()
	}
}

// warmNote is what a run needs to know of a login that it did not make.
type warmNote struct {
	Host launch.Host
	Sum  string
}

// takeWarm returns the keys under which a login is to be kept, and the one that an earlier run has left, if any.
func (p *Pool) takeWarm(e Endpoint) (keys warm.Keys, kept *warm.Login) {
	if keys.Shortcut = p.warmShortcut(e); keys.Shortcut != "" {
		if kept = warm.Take(func() string { return keys.Shortcut }); kept != nil {
			return kept.Keys, kept
		}
	}
	if keys.Key = p.warmKey(e); keys.Key != "" {
		kept = warm.Take(func() string { return keys.Key })
	}
	return keys, kept
}

// resume wakes the helper of a login that an earlier run has left, and reports whether there is one that still works.
func (c *Conn) resume(ctx context.Context, kept *warm.Login, listening func(io.Writer)) (remoteHelper, bool) {
	if kept == nil {
		return remoteHelper{}, false
	}
	var note warmNote
	_ = json.Unmarshal([]byte(kept.Note), &note) // this very build wrote it
	stream, greeting, err := launch.Wake(ctx, kept.Input, kept.Output, c.settings.Timeout, listening)
	if err != nil {
		c.pool.trace(c.settings.Host, "WARM login has ended: %v", err)
		return remoteHelper{}, false
	}
	c.pool.trace(c.settings.Host, "WARM login taken over")
	helper, err := greeted(stream, greeting, note.Host)
	helper.sum = note.Sum
	return helper, err == nil
}

// keepWarm hands the logins that are in good order to a keeper. No task is running.
func (p *Pool) keepWarm() {
	var (
		mu      sync.Mutex
		kept    []*warm.Login
		resting sync.WaitGroup
	)
	p.mu.Lock()
	for e, l := range p.logins {
		if l.users > 0 || !l.started() || l.broken() || l.warmKeys.Key == "" || l.outdated.Load() || l.client.Overdue() {
			continue
		}
		delete(p.open, l)
		delete(p.logins, e)
		resting.Go(func() {
			defer l.stream.Close()
			if !l.client.Rest(p.options.Warm) {
				return
			}
			note, _ := json.Marshal(warmNote{l.host, l.sum}) // it is plain data
			if input, output, err := l.stream.(launch.Parker).Park(); err == nil {
				login := &warm.Login{Keys: l.warmKeys, Note: string(note), Input: input, Output: output}
				mu.Lock()
				defer mu.Unlock()
				kept = append(kept, login)
			}
		})
	}
	p.mu.Unlock()
	if resting.Wait(); len(kept) == 0 {
		return
	}
	self, err := p.helpers.program()
	if err == nil {
		err = warm.Keep(self, kept, p.options.Warm)
	}
	if err != nil {
		p.options.Warn.Warnf(diag.Pos{}, "The logins are not kept for the next run: %v.", err)
	}
	for _, login := range kept {
		login.Close()
	}
}
