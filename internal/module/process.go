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

const (
	// OutputLimit is how much of each of a program's two outputs is kept.
	OutputLimit = 32 << 20
	// linger is how long to go on reading after a program has ended, while something that it started holds its output.
	linger = time.Second
)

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
	stdout, stderr := &capture{live: live, turn: &liveTurn}, &capture{live: live, turn: &liveTurn}
	finishStdout, stdoutEnd, err := collect(cmp.Or[io.Writer](c.Stdout, stdout))
	if err != nil {
		return out, err
	}
	finishStderr, stderrEnd, err := collect(stderr)
	if err != nil {
		return out, errors.Join(err, finishStdout(time.Now()))
	}
	out.Code, err = r.wait(c, stdoutEnd, stderrEnd)
	deadline := time.Now().Add(linger)
	err = cmp.Or(err, finishStdout(deadline), finishStderr(deadline))
	out.Stdout, out.Stderr = stdout.kept.String(), stderr.kept.String()
	if stdout.cut || stderr.cut {
		if !c.AsWritten {
			return out, Failf("%s printed more than %d MiB, which is too much to read.", c.Argv[0], OutputLimit>>20)
		}
		r.Warnf("The command printed more than %d MiB, and the rest was dropped. Redirect its output to a file.", OutputLimit>>20)
	}
	return out, err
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

// collect returns the end of a pipe whose content goes to w, and a function to call once the program has ended. That
// waits for the end of the content, or until a deadline if a daemon holds the pipe open.
func collect(w io.Writer) (finish func(deadline time.Time) error, end *os.File, err error) {
	pipe, end, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	done := make(chan error, 1)
	go func() {
		defer pipe.Close()
		_, err := io.Copy(w, pipe)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// If w was slow, the program's last words are still in the pipe. One large read empties it.
			rest := make([]byte, 1<<20)
			_ = pipe.SetReadDeadline(time.Now().Add(linger / 50))
			n, _ := pipe.Read(rest)
			_, err = w.Write(rest[:n])
		}
		done <- err
	}()
	return func(deadline time.Time) error {
		end.Close()
		_ = pipe.SetReadDeadline(deadline) // fails only where the pipe has already ended
		return <-done
	}, end, nil
}

// capture keeps output up to the limit, and passes that much on to whoever is watching.
type capture struct {
	kept strings.Builder
	cut  bool
	live io.Writer
	turn *sync.Mutex
}

func (c *capture) Write(p []byte) (int, error) {
	room := min(len(p), OutputLimit-c.kept.Len())
	c.kept.Write(p[:room])
	c.cut = c.cut || room < len(p)
	if c.live != nil && room > 0 {
		c.turn.Lock()
		defer c.turn.Unlock()
		_, _ = c.live.Write(p[:room]) // losing the watcher must not disturb the program
	}
	return len(p), nil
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
