package process

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// linger is how long to go on reading after a program has ended, while something that it started holds its output.
const linger = time.Second

// A Located command has all that a task's environment adds to it.
type Located struct {
	Cmd
	// Path is the program's file, WorkDir the absolute folder, and Environ the whole environment.
	Path, WorkDir string
	Environ       []string
	// OpenFiles, unless it is zero, is its soft limit on open files, as far as the hard one allows.
	OpenFiles int
}

// Prepare returns c ready to start, in a session of its own that is killed if ctx ends. It is for talking to a program
// while it runs.
func (c Located) Prepare(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Path)
	cmd.Args = c.Argv
	var setUp string // what only the new process can do for itself
	if c.Umask != "" {
		setUp = `umask "$0" && `
	}
	if c.OpenFiles > 0 {
		setUp += `{ ulimit -Sn ` + strconv.Itoa(c.OpenFiles) + ` 2>/dev/null || ulimit -Sn "$(ulimit -Hn)"; } && `
	}
	if setUp != "" {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", setUp + `exec "$@"`, cmp.Or(c.Umask, "sh"), c.Path}, c.Argv[1:]...)
	}
	cmd.Dir, cmd.Env, cmd.SysProcAttr = c.WorkDir, c.Environ, ownSession()
	cmd.Cancel = func() error {
		group := -cmd.Process.Pid
		if c.TidiesUp && syscall.Kill(group, syscall.SIGTERM) == nil {
			for end := time.Now().Add(linger); syscall.Kill(group, 0) == nil && time.Now().Before(end); {
				time.Sleep(linger / 100)
			}
		}
		return syscall.Kill(group, syscall.SIGKILL)
	}
	cmd.WaitDelay = linger
	return cmd
}

// Run runs c, and passes its output on to live, if that is set. Only a program that cannot be started, is cancelled or
// prints too much is an error.
func (c Located) Run(ctx context.Context, live io.Writer) (Output, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	out := Output{Cmd: c.Cmd}
	outputs, err := Collect(live)
	if err != nil {
		return out, err
	}
	if out.Code, err = c.wait(ctx, outputs.Stdout(), outputs.Stderr()); c.HeardOut {
		outputs.hearOut(ctx)
	}
	var lost error
	out.Stdout, out.Stderr, lost = outputs.Finish()
	return out, cmp.Or(err, lost)
}

// wait starts a program and returns its status.
func (c Located) wait(ctx context.Context, stdout, stderr *os.File) (_ int, err error) {
	var stdin io.ReadCloser
	if c.Stdin.Open != nil {
		if stdin, err = c.Stdin.Open(); err != nil {
			return 0, err
		}
		defer stdin.Close()
	}
	for delay := time.Millisecond; ; delay *= 2 {
		cmd := c.Prepare(ctx)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
		err = cmd.Run()
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case cmd.ProcessState != nil:
			return ExitCode(cmd.ProcessState), nil
		case !errors.Is(err, syscall.ETXTBSY) || delay > time.Second:
			return 0, err
		}
		// A file that was just written stays busy while a child forked by another task still has it open.
		time.Sleep(delay)
	}
}

// ExitCode returns a program's exit status, or minus the number of the signal that ended it.
func ExitCode(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return -int(status.Signal())
	}
	return state.ExitCode()
}
