package connection

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/wire/launch"
)

// A dialFailure is how far a failed ssh had come. Each try at authentication counts towards locking an account or
// banning an address, so a login is repeated only on evidence that none was made.
type dialFailure int

const (
	final            dialFailure = iota // authentication may have begun
	noContact                           // no server answered
	turnedAwayAtOnce                    // the server hung up before its banner, as it does at its MaxStartups
	proxyGone                           // a proxy ended before the server's banner, and did not say why
)

// dialFailureOf reads what ssh said at the level VERBOSE, and what a proxy said at whatever level it has.
func dialFailureOf(said string) dialFailure {
	says := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(said, text) })
	}
	hangUps := strings.Count(said, "_exchange_identification: Connection closed") + strings.Count(said, "_exchange_identification: read: Connection reset")
	switch {
	case says("Permission denied (", "Permission denied, please", "Received disconnect", "Host key verification"):
		return final
	case says("connect to host", "Could not resolve", "open failed", "timed out during banner exchange"):
		return noContact
	case hangUps == 0:
		return final
	case hangUps <= strings.Count(said, "UNKNOWN port 65535"): // the address of a pipe
		return proxyGone
	}
	return turnedAwayAtOnce
}

// dial hands try a command that runs a line on the host, and does so again after failures that may pass.
func (c *Conn) dial(ctx context.Context, line string, try func(*launch.Spec) error) error {
	e := c.settings.Endpoint
	if c.pool.keepsWarm(e) {
		e.ExtraArgs += keepAlive
	}
	giveUp := time.Now().Add(c.startLimit())
	for retries, turnedAway := 0, 0; ; {
		attempt, err := c.pool.dialing.join(ctx, e, c.pool.options.Wide)
		if err != nil {
			return err
		}
		err = c.dialOnce(e.argv(line, verbose), try)
		c.pool.dialing.leave(attempt, err == nil)
		exit, _ := errors.AsType[*launch.Exit](err)
		if _, sent := errors.AsType[*passwordSent](err); sent || exit == nil || e.Connection != SSH || exit.Code != launch.ExitUnreachable {
			return err
		}
		var pause time.Duration
		switch how := dialFailureOf(exit.Said); {
		case turnedAway < 7 && time.Now().Before(giveUp) && (how == turnedAwayAtOnce || how == proxyGone && attempt.crowdedOut(ctx)):
			pause = (25*time.Millisecond + rand.N(50*time.Millisecond)) << turnedAway
			turnedAway++
		case retries < e.Retries && how != final:
			pause = min(time.Second<<min(retries, 5)-time.Second, 30*time.Second)
			retries++
		default:
			return err
		}
		c.pool.trace(e.Host, "RETRY in %s after: %s", pause.Round(time.Millisecond), err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// passwordSent is the failure of an ssh that had taken the password.
type passwordSent struct {
	error
	refused bool
}

func (p *passwordSent) Unwrap() error { return p.error }

// afterPassword judges the end of an ssh that took the password. A server at its MaxAuthTries just hangs up, but so
// does one that is shutting down, so a password that has worked is given the benefit of the doubt, once.
func (p *Pool) afterPassword(e Endpoint, err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	exit, exited := errors.AsType[*launch.Exit](err)
	switch {
	case err == nil:
		p.accepted[e] = true
		return nil
	case !exited || exit.Code != launch.ExitUnreachable:
		return err
	case strings.Contains(exit.Said, authenticated+e.Host+" ") || strings.Contains(exit.Said, "System is booting up") || strings.Contains(exit.Said, "System is going down"):
		return &passwordSent{err, false} // the last two are pam_nologin's
	}
	refused := !p.accepted[e] || strings.Contains(exit.Said, "Permission denied") || strings.Contains(exit.Said, "authentication failures")
	delete(p.accepted, e)
	return &passwordSent{err, refused}
}

// PasswordRefused reports whether an error means that the password for the login or for become is wrong. Whoever
// waits for a host must not try it again.
func PasswordRefused(err error) bool {
	if sent, ok := errors.AsType[*passwordSent](err); ok {
		return sent.refused
	}
	located, ok := errors.AsType[*diag.Error](err)
	return ok && located.Stage == diag.Become && strings.HasPrefix(located.Err.Error(), launch.Incorrect)
}

// authenticated starts the line in which ssh, at the level VERBOSE, says that it was let in.
const authenticated = "Authenticated to "

// withoutProgress drops the lines that the level VERBOSE adds to a login that worked.
func withoutProgress(said string) string {
	var kept strings.Builder
	for line := range strings.Lines(said) {
		if !slices.ContainsFunc([]string{authenticated, "Transferred: sent ", "Bytes per second: "}, func(start string) bool { return strings.HasPrefix(line, start) }) {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}
