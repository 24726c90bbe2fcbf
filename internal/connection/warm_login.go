package connection

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection/warm"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/wire/launch"
)

// keepAlive ends a kept ssh whose network has gone, which nothing else would. A setting of the user's comes first.
const keepAlive = " -o ServerAliveInterval=30"

func (p *Pool) keepsWarm(e Endpoint) bool { return p.options.Warm > 0 && e.Connection == SSH }

// warmKey is equal for two runs that would log in to the same place in the same way, and send the same helper. It holds all
// of ssh's own settings, since a name in its configuration may have come to mean another machine.
func (p *Pool) warmKey(e Endpoint) string {
	known, _ := p.warmKeys.LoadOrStore(e, sync.OnceValue(func() string {
		config, _ := e.askSSH(context.Background(), "-G") // then the rest must do
		helper, _ := p.helpers.find(everydayHelper, ownPlatform)
		dir, _ := os.Getwd()
		return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %q", e, []string{config, helper, userfile.Stamp(helper), dir, os.Getenv("SSH_AUTH_SOCK")})))
	}))
	return known.(func() string)()
}

func (p *Pool) takeWarm(e Endpoint) *warm.Login {
	if !p.keepsWarm(e) {
		return nil
	}
	return warm.Take(func() string { return p.warmKey(e) })
}

// warmNote is what a run needs to know of a login that it did not make.
type warmNote struct {
	Host launch.Host
	Sum  string
}

// resume wakes the helper of a login that an earlier run has left, and reports whether there was one that still works.
func (c *Conn) resume(ctx context.Context, listening func(io.Writer)) (remoteHelper, bool) {
	kept := c.pool.takeWarm(c.settings.Endpoint)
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
	for _, l := range p.logins {
		e := l.key.(Endpoint)
		if !p.keepsWarm(e) || l.users > 0 || !l.started() || l.broken() || l.outdated.Load() || l.client.Overdue() {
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
				login := &warm.Login{Key: p.warmKey(e), Note: string(note), Input: input, Output: output}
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
