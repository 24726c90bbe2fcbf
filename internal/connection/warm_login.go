package connection

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/filestamp"
	"github.com/muster/muster/internal/base/glob"
	"github.com/muster/muster/internal/connection/warm"
	"github.com/muster/muster/internal/wire/launch"
)

// keepAlive ends a kept ssh whose network has gone, which nothing else would. A setting of the user's comes first.
const keepAlive = " -o ServerAliveInterval=30"

func (p *Pool) keepsWarm(e Endpoint) bool { return p.options.Warm > 0 && e.Connection == SSH }

// warmKey is equal for two logins that would lead to the same place in the same way, and get the same helper. A name may
// have come to mean another machine, so it holds all of ssh's own settings. It is empty where ssh does not tell those.
func (p *Pool) warmKey(e Endpoint) string {
	config, err := e.askSSH(context.Background(), "-G")
	if err != nil {
		return ""
	}
	helper, _ := p.helpers.find(everydayHelper, ownPlatform) // the login says what is wrong
	dir, _ := os.Getwd()                                     // one that is gone has no name
	parts := []string{config, helper, filestamp.Text(helper), dir, os.Getenv("SSH_AUTH_SOCK")}
	for line := range strings.Lines(config) {
		switch setting, text, _ := strings.Cut(strings.TrimSpace(line), " "); setting {
		case "sendenv":
			parts = append(parts, environment(func(name string) bool { return glob.Match(text, name) })...)
		case "proxyjump":
			for hop := range strings.SplitSeq(text, ",") {
				jump := e
				jump.Host = "ssh://" + strings.TrimPrefix(hop, "ssh://")
				theirs, _ := jump.askSSH(context.Background(), "-G") // then the login fails too
				parts = append(parts, theirs)
			}
			fallthrough
		case "proxycommand": // which may go by anything, such as AWS_PROFILE or another name in ssh's own file
			parts = append(parts, filestamp.Text(os.ExpandEnv("$HOME/.ssh/config")))
			parts = append(parts, environment(func(name string) bool { return !fleeting(name) })...)
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v %q", e, parts)))
}

// fleeting reports whether a shell changes a variable from one command to the next.
func fleeting(name string) bool {
	return slices.Contains([]string{"_", "OLDPWD", "SHLVL", "COLUMNS", "LINES"}, name) || strings.Contains(name, "HISTORY")
}

func environment(wanted func(name string) bool) []string {
	return slices.Sorted(slices.Values(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !wanted(name)
	})))
}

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

// resume wakes the helper of a login that an earlier run has left, and reports whether there was one that still works.
func (c *Conn) resume(ctx context.Context, key string, listening func(io.Writer)) (remoteHelper, bool) {
	kept := warm.Take(func() string { return key })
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
	helper.sum, helper.warmKey = note.Sum, key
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
		if l.users > 0 || !l.started() || l.broken() || l.warmKey == "" || l.outdated.Load() || l.client.Overdue() {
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
				login := &warm.Login{Key: l.warmKey, Note: string(note), Input: input, Output: output}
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
