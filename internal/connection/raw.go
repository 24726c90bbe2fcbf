package connection

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/helper"
	"github.com/muster/muster/internal/host/module/process"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/launch"
)

// Output is what a command line left. One that prints more than [process.OutputLimit] is an error.
type Output struct {
	Code           int
	Stdout, Stderr string
}

// Raw has the host's shell run a command line. It works where no helper can, but uses one that is there anyway.
// Live, if set, gets the output as it comes; without a helper, only the standard output.
func (c *Conn) Raw(ctx context.Context, line string, stdin []byte, live io.Writer) (Output, error) {
	if c.settings.Slow.Scripted {
		return c.runScript(ctx, line, stdin)
	}
	c.pool.mu.Lock()
	connected := c.pool.logins[c.endpoint()] != nil
	c.pool.mu.Unlock()
	// Over plain ssh the far end may be a switch, which must be sent the line and nothing else. With become, or with a
	// script for input, it is a POSIX system.
	if !connected && !c.locks() && c.settings.Connection == SSH && c.settings.Become == (Become{}) && len(stdin) == 0 {
		c.makeWay(ctx, []*wire.Call{{Module: helper.ExecModule, Args: value.DictOf("command", line)}})
		return c.rawByItself(ctx, line, nil, live, false)
	}
	if out, err := c.rawByHelper(ctx, line, stdin, live); !errors.Is(err, launch.ErrCannotRun) || c.locks() || c.settings.usesPlugin() {
		return out, err
	}
	return c.rawByItself(ctx, launch.Tether(c.settings.Shell, line, len(stdin)), stdin, live, true)
}

func (c *Conn) rawByHelper(ctx context.Context, line string, stdin []byte, live io.Writer) (Output, error) {
	call := &wire.Call{Module: helper.ExecModule, Args: value.DictOf("command", line), Live: live}
	if c.settings.Connection != SSH || c.settings.Become != (Become{}) {
		call.Args.Set("shell", c.settings.Shell)
	}
	if len(stdin) > 0 {
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(stdin)), nil }
		call.Payloads = []wire.Payload{{Size: int64(len(stdin)), Open: open}}
	}
	result, err := c.Call(ctx, call)
	if err != nil {
		return Output{}, err
	}
	v := result.Values
	if value.Truth(v.At("failed")) {
		return Output{}, diag.Errorf(cmp.Or(result.Stage, diag.Execution), diag.Pos{}, "%s", value.Str(v.At("msg")))
	}
	code, _ := v.At("rc").(int64)
	return Output{int(code), value.Str(v.At("stdout")), value.Str(v.At("stderr"))}, nil
}

// rawByItself logs in for this one line.
func (c *Conn) rawByItself(ctx context.Context, line string, stdin []byte, live io.Writer, tethered bool) (Output, error) {
	var (
		talk           wire.Escalation
		exit           *launch.Exit
		stdout, stderr process.Capture
	)
	if become := c.settings.Become; become != (Become{}) {
		var argv []string
		argv, talk = become.command(c.settings.Shell, line)
		line = shell.Join(argv)
	}
	if err := c.pool.takeSlot(ctx); err != nil {
		return Output{}, err
	}
	defer c.pool.freeSlot(false)
	argv, running := c.settings.argv(line), ctx
	if !tethered {
		killer := newRawKiller(ctx, c.settings.Endpoint)
		defer killer.close()
		var hangUp context.CancelFunc
		running, hangUp = context.WithCancel(context.WithoutCancel(ctx))
		defer hangUp()
		defer context.AfterFunc(ctx, func() {
			killer.kill()
			hangUp()
		})()
		argv = killer.command(line)
	}
	// There is no handshake to tell a login that failed from a command that acted, so there is no second try.
	err := c.dialOnce(argv, func(spec *launch.Spec) (err error) {
		spec.Become, spec.Stderr, spec.Tethered = talk, &stderr, tethered
		exit, err = launch.Run(running, spec, stdin, io.MultiWriter(&stdout, cmp.Or(live, io.Discard)))
		if err == nil && c.settings.Connection == SSH && exit.Code == launch.ExitUnreachable {
			return exit
		}
		return err
	})
	_, refused := errors.AsType[launch.Refusal](err)
	switch {
	case ctx.Err() != nil:
		return Output{}, ctx.Err()
	case refused:
		return Output{}, &diag.Error{Stage: diag.Become, Err: err}
	case err != nil:
		return Output{}, c.unreachable(err)
	}
	printed, lost := stdout.Text()
	complained, alsoLost := stderr.Text()
	if err := cmp.Or(lost, alsoLost); err != nil {
		return Output{}, err
	}
	return Output{exit.Code, printed, strings.Replace(complained, talk.Prompt, "", 1)}, nil
}
