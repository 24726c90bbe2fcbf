package module

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// linger is how long to go on reading after a program has ended, while something that it started holds its output.
const linger = time.Second

// Process returns c ready to start, in a session of its own that is killed if the task is cancelled. It is for a
// module that must talk to a program while it runs; others use [Host.Run].
func (h *Host) Process(c Cmd) (*exec.Cmd, error) { return h.process(c) }

func (r *Reader) process(c Cmd) (*exec.Cmd, error) {
	path, env := c.Argv[0], r.Environ()
	if !c.AsWritten {
		env = append(env, "LANGUAGE=C", "LC_ALL=C")
	}
	switch {
	case strings.Contains(path, "/"):
	case c.AsWritten:
		if path = r.search(path, r.searchPath()); path == "" {
			return nil, &fs.PathError{Op: "exec", Path: c.Argv[0], Err: syscall.ENOENT}
		}
	default:
		var err error
		if path, err = r.Require(path); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(r.ctx, path)
	cmd.Args = c.Argv
	if c.Umask != "" {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `umask "$0" && exec "$@"`, c.Umask, path}, c.Argv[1:]...)
	}
	cmd.Dir, cmd.Env, cmd.Stdin = cmp.Or(r.Abs(c.Dir), r.WorkDir()), append(env, c.Env...), c.Stdin
	cmd.SysProcAttr = ownSession()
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
	return cmd, nil
}

func (r *Reader) execute(c Cmd, live io.Writer) (Output, error) {
	out := Output{Cmd: c}
	var liveTurn sync.Mutex
	stdout, stderr := &watched{live: live, turn: &liveTurn}, &watched{live: live, turn: &liveTurn}
	stdoutPipe, err := collect(cmp.Or[io.Writer](c.Stdout, stdout))
	if err != nil {
		return out, err
	}
	stderrPipe, err := collect(stderr)
	if err != nil {
		return out, errors.Join(err, stdoutPipe.finish(time.Now()))
	}
	out.Code, err = r.wait(c, stdoutPipe.end, stderrPipe.end)
	deadline := time.Now().Add(linger)
	for heard := stdout.Len() + stderr.Len(); c.HeardOut && r.ctx.Err() == nil; deadline = time.Now().Add(linger) {
		stdoutPipe.await(deadline)
		stderrPipe.await(deadline)
		before := heard
		if heard = stdout.Len() + stderr.Len(); heard == before || max(stdout.Len(), stderr.Len()) > OutputLimit {
			break
		}
	}
	err = cmp.Or(err, stdoutPipe.finish(deadline), stderrPipe.finish(deadline))
	var lost [2]error
	out.Stdout, lost[0] = stdout.Text()
	out.Stderr, lost[1] = stderr.Text()
	return out, cmp.Or(err, lost[0], lost[1])
}

// wait starts a program and returns its status.
func (r *Reader) wait(c Cmd, stdout, stderr *os.File) (int, error) {
	for delay := time.Millisecond; ; delay *= 2 {
		cmd, err := r.process(c)
		if err != nil {
			return 0, err
		}
		cmd.Stdout, cmd.Stderr = stdout, stderr
		err = cmd.Run()
		switch {
		case r.ctx.Err() != nil:
			return 0, r.ctx.Err()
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

// outlet is a pipe that takes one of a program's outputs.
type outlet struct {
	pipe, end *os.File
	done      chan struct{}
	err       error
}

// collect returns an outlet whose content goes to w.
func collect(w io.Writer) (*outlet, error) {
	pipe, end, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &outlet{pipe: pipe, end: end, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		defer pipe.Close()
		if _, o.err = io.Copy(w, pipe); errors.Is(o.err, os.ErrDeadlineExceeded) {
			// If w was slow, the program's last words are still in the pipe. One large read empties it.
			rest := make([]byte, 1<<20)
			_ = pipe.SetReadDeadline(time.Now().Add(linger / 50))
			n, _ := pipe.Read(rest)
			_, o.err = w.Write(rest[:n])
		}
	}()
	return o, nil
}

// await waits, once the program has ended, for the end of the content, or until a deadline if a daemon holds the pipe.
func (o *outlet) await(deadline time.Time) {
	o.end.Close()
	select {
	case <-o.done:
	case <-time.After(time.Until(deadline)):
	}
}

// finish is [outlet.await], and then stops reading.
func (o *outlet) finish(deadline time.Time) error {
	o.end.Close()
	_ = o.pipe.SetReadDeadline(deadline) // fails only where the pipe has already ended
	<-o.done
	return o.err
}

// watched is a [Capture] that passes what it keeps on to whoever is watching.
type watched struct {
	Capture
	live io.Writer
	turn *sync.Mutex
}

func (w *watched) Write(p []byte) (int, error) {
	if w.live != nil && len(p) > 0 && w.Len() < OutputLimit {
		w.turn.Lock()
		defer w.turn.Unlock()
		_, _ = w.live.Write(p) // losing the watcher must not disturb the program
	}
	return w.Capture.Write(p)
}

// WorkDir returns the folder in which programs start. That is the task's, unless it is gone or shut to this user, as
// the login's home often is after become: many programs fail in such a folder.
func (r *Reader) WorkDir() string {
	for _, dir := range []string{strings.TrimSuffix(r.Abs("."), "."), r.Getenv("HOME"), "/tmp"} {
		if unix.Access(dir, unix.R_OK|unix.X_OK) == nil {
			return cmp.Or(strings.TrimSuffix(dir, "/"), "/")
		}
	}
	return "/"
}
