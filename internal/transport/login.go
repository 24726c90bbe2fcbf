package transport

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/helper"
	"github.com/muster/muster/internal/launch"
	"github.com/muster/muster/internal/shell"
)

// login starts the first helper on a host.
func (c *Conn) login(ctx context.Context) (far, error) {
	var (
		image   *launch.Image
		process *launch.Process
		helper  far
	)
	err := c.dial(ctx, shell.Quote(c.settings.Shell), func(spec *launch.Spec) (err error) {
		spec.Role, spec.Folders, spec.Cache = launch.Serve, c.settings.folders(), c.settings.cache("")
		spec.Choose = func(host launch.Host) (_ *launch.Image, err error) {
			if image, err = c.pool.shelf.image(everydayHelper, host, c.settings.CacheDir != ""); err == nil {
				c.pool.trace(c.settings.Host, "SEND %s for %s %s, %d bytes", everydayHelper, host.System, host.Machine, image.Size())
			}
			return image, err
		}
		if c.settings.Connection == Local {
			process, err = c.pool.execLocal(ctx, spec)
		} else {
			process, err = launch.Start(ctx, spec)
		}
		return err
	})
	if err == nil {
		helper, err = greeted(process, process.Greeting, process.Host)
	}
	if image != nil {
		helper.sum = image.Sum
	}
	switch {
	case errors.Is(err, launch.ErrCannotRun):
		err = cannotRun(err, image)
	case err != nil:
		err = c.unreachable(err)
	}
	return helper, err
}

func (p *Pool) execLocal(ctx context.Context, spec *launch.Spec) (*launch.Process, error) {
	path, err := p.shelf.find(everydayHelper, ownPlatform)
	if err != nil {
		return nil, err
	}
	process, err := launch.Exec(ctx, path, *spec)
	if err == nil {
		process.Host = launch.Host{System: runtime.GOOS, Machine: runtime.GOARCH}
	}
	return process, err
}

func (c *Conn) unreachable(err error) error {
	e := diag.Errorf(diag.Connection, diag.Pos{}, "Failed to connect to the host via %s: %w", c.settings.Connection, err)
	if strings.Contains(err.Error(), "Host key verification failed") {
		e.Hint = "Check the host's key, then correct its entry in known_hosts, or add one."
	}
	return e
}

// dial hands try a command that runs a line on the host, and does so again after failures that may pass.
func (c *Conn) dial(ctx context.Context, line string, try func(*launch.Spec) error) error {
	e := c.settings.Endpoint
	giveUp := time.Now().Add(c.startLimit())
	for retries, turnedAway := 0, 0; ; {
		err := c.dialOnce(line, try)
		var pause time.Duration
		switch exit, _ := errors.AsType[*launch.Exit](err); {
		case exit == nil || e.Connection != SSH || exit.Code != launch.ExitUnreachable:
			return err
		case crowded(exit.Said) && turnedAway < 7 && time.Now().Before(giveUp):
			pause = (25*time.Millisecond + rand.N(50*time.Millisecond)) << turnedAway
			turnedAway++
		case retries < e.Retries && !strings.Contains(exit.Said, "Permission denied"): // which could lock the account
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

// crowded recognises an sshd, often a jump host, that hangs up before its banner, as it does at its MaxStartups.
func crowded(said string) bool {
	says := func(text string) bool { return strings.Contains(said, text) }
	other := []string{"open failed", "Permission denied", "Host key verification", "connect to host", "Could not resolve"}
	return (says("_exchange_identification") || says("Connection closed by") || says("Connection reset by")) &&
		!slices.ContainsFunc(other, says)
}

func (c *Conn) dialOnce(line string, try func(*launch.Spec) error) error {
	e := c.settings.Endpoint
	spec := &launch.Spec{Argv: e.argv(line), Timeout: c.startLimit()}
	switch {
	case e.Connection == Local:
		spec.Dir = c.pool.options.Dir
	case e.Connection == SSH && e.Password != "":
		link, cleanUp, err := c.pool.offerPassword(e)
		defer cleanUp()
		if err != nil {
			return fmt.Errorf("preparing to give ssh the password: %w", err)
		}
		// Before 8.4, ssh asks the program only where it has a display and no terminal.
		spec.Env = append(append([]string{"DISPLAY=-"}, os.Environ()...), "SSH_ASKPASS="+link, "SSH_ASKPASS_REQUIRE=force")
	case e.Connection == SSH && c.pool.terminal():
		// ssh may be waiting for someone to confirm a host key, or to touch a token.
		spec.Terminal, spec.Timeout = launch.Shared, max(spec.Timeout, 5*time.Minute)
	}
	e.Env = "" // it may hold secrets
	c.pool.trace(e.Host, "ESTABLISH %s CONNECTION: %s", strings.ToUpper(e.Connection), shell.Join(e.argv("...")))
	return try(spec)
}

// offerPassword prepares the folder that [helper.AskpassName] describes, and returns the link in it.
func (p *Pool) offerPassword(e Endpoint) (link string, cleanUp func(), err error) {
	var dir string
	var pipe *os.File
	cleanUp = func() {
		pipe.Close()
		os.RemoveAll(dir)
	}
	program, err := p.shelf.find(everydayHelper, ownPlatform)
	if err != nil {
		return "", cleanUp, err
	}
	if dir, err = os.MkdirTemp("", "muster-"); err != nil {
		return "", cleanUp, err
	}
	link, secret := filepath.Join(dir, helper.AskpassName), filepath.Join(dir, helper.AskpassSecret)
	err = errors.Join(
		os.Symlink(program, link),
		os.WriteFile(filepath.Join(dir, helper.AskpassPrompt), []byte(e.PasswordPrompt), 0o600),
		unix.Mkfifo(secret, 0o600),
	)
	if err == nil {
		pipe, err = os.OpenFile(secret, os.O_RDWR, 0)
	}
	if err == nil {
		_, err = pipe.WriteString(e.Password[:min(len(e.Password), 1023)] + "\n") // ssh reads no more than that
	}
	return link, cleanUp, err
}
