package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/connection/warm"
	"github.com/muster/muster/internal/host/helper"
	"github.com/muster/muster/internal/wire/launch"
)

// login starts the first helper on a host.
func (c *Conn) login(ctx context.Context, listening func(io.Writer)) (remoteHelper, error) {
	if c.settings.Slow.Why != "" {
		return remoteHelper{}, c.settings.Slow.refusal()
	}
	var (
		image   *launch.Image
		process *launch.Process
		helper  remoteHelper
	)
	var keys warm.Keys
	if c.pool.keepsWarm(c.settings.Endpoint) {
		var kept *warm.Login
		keys, kept = c.pool.takeWarm(c.settings.Endpoint) // before the login, since the run may change what a name means
		if woken, ok := c.resume(ctx, kept, listening); ok {
			woken.warmKeys = keys
			return woken, nil
		}
	}
	opening := launch.NewOpening()
	line := shell.Quote(c.settings.Shell)
	if c.settings.Connection == SSH {
		line = opening.Line(c.settings.Shell)
	}
	err := c.dial(ctx, line, func(spec *launch.Spec) (err error) {
		spec.Opening, spec.Listening = opening, listening
		spec.Role, spec.Folders, spec.Cache = launch.Serve, c.folders(), c.settings.cache("")
		spec.Choose = func(host launch.Host) (_ *launch.Image, err error) {
			if image, err = c.pool.helpers.image(everydayHelper, host, c.settings.CacheDir != ""); err == nil {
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
		helper.sum, helper.warmKeys = image.Sum, keys
	}
	switch {
	case errors.Is(err, launch.ErrCannotRun):
		err = cannotRun(err, image)
	case err != nil:
		err = c.unreachable(notReached{err})
	}
	return helper, err
}

func (p *Pool) execLocal(ctx context.Context, spec *launch.Spec) (*launch.Process, error) {
	path, err := p.helpers.find(everydayHelper, ownPlatform)
	if err != nil {
		return nil, err
	}
	process, err := launch.Exec(ctx, path, *spec)
	if err == nil {
		process.Host = launch.Host{System: runtime.GOOS, Machine: runtime.GOARCH}
	}
	return process, err
}

// sshError is an error that quotes ssh, without its reports of progress.
type sshError struct{ error }

func (t sshError) Error() string { return cmp.Or(withoutProgress(t.error.Error()), "the login ended") }
func (t sshError) Unwrap() error { return t.error }

func (c *Conn) unreachable(err error) error {
	e := diag.Errorf(diag.Connection, diag.Pos{}, "Failed to connect to the host via %s: %w", c.settings.Connection, sshError{err})
	if strings.Contains(err.Error(), "Host key verification failed") {
		e.Hint = "Check the host's key, then correct its entry in known_hosts, or add one."
	}
	return e
}

// dialOnce hands try a command that reaches the host.
func (c *Conn) dialOnce(argv []string, try func(*launch.Spec) error) (err error) {
	e := c.settings.Endpoint
	spec := &launch.Spec{Argv: argv, Timeout: c.startLimit()}
	switch {
	case e.Carrier.Env != "":
		spec.Env = append(os.Environ(), words(e.Carrier.Env)...)
	case e.Connection == Local:
		spec.Dir = c.pool.options.Dir
	case e.Connection == SSH && e.Password != "":
		link, withdraw, problem := c.pool.offerPassword(e)
		defer func() {
			if taken := withdraw(); taken {
				err = c.pool.afterPassword(e, err)
			}
		}()
		if problem != nil {
			return fmt.Errorf("preparing to give ssh the password: %w", problem)
		}
		// Before 8.4, ssh asks the program only where it has a display and no terminal.
		spec.Env = append(append([]string{"DISPLAY=-"}, os.Environ()...), "SSH_ASKPASS="+link, "SSH_ASKPASS_REQUIRE=force")
	case e.Connection == SSH && c.pool.terminal():
		// ssh may be waiting for someone to confirm a host key, or to touch a token.
		spec.Terminal, spec.Timeout = launch.Shared, max(spec.Timeout, 5*time.Minute)
	}
	// The line and a container's environment may hold secrets.
	shown := append(slices.Clone(argv[:len(argv)-1]), "...")
	if e.Carrier.Argv != "" {
		shown = []string{argv[0], "..."}
	} else if e.Connection != SSH {
		e.Env = ""
		shown = e.argv("...")
	}
	c.pool.trace(e.Host, "ESTABLISH %s CONNECTION: %s", strings.ToUpper(e.Connection), shell.Join(shown))
	return try(spec)
}

// offerPassword prepares the folder that [helper.AskpassName] describes, and returns the link in it.
func (p *Pool) offerPassword(e Endpoint) (link string, withdraw func() (taken bool), err error) {
	var dir string
	var pipe *os.File
	withdraw = func() bool {
		defer os.RemoveAll(dir)
		defer pipe.Close()
		// A read never ends while the pipe is open for writing, so a mark is put behind whatever it still holds.
		next := []byte{0}
		_, err := pipe.Write(next)
		if err == nil {
			_, err = pipe.Read(next)
		}
		return err == nil && next[0] == 0
	}
	program, err := p.helpers.find(everydayHelper, ownPlatform)
	if err != nil {
		return "", withdraw, err
	}
	if dir, err = os.MkdirTemp("", "muster-"); err != nil {
		return "", withdraw, err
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
	return link, withdraw, err
}
