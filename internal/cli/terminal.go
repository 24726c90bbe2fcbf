package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/term"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/run/action"
)

// terminal is the process's streams, whether or not an operator is at them.
type terminal struct {
	stdin          *os.File
	stdout, stderr *output
	display        *console.Display
	// lines is all that reads stdin once a prompt has, since a prompt reads ahead.
	lines *bufio.Reader
	// reading is set while a line is being read. A prompt that is given up leaves that line to the next.
	reading chan reply
}

type reply struct {
	line string
	err  error
}

// newTerminal takes the context that ends when the command is interrupted.
func newTerminal(ctx context.Context, stdin, stdout, stderr *os.File) terminal {
	d := &console.Display{}
	t := terminal{stdin: stdin, stdout: newOutput(ctx, stdout, d.Lose), stderr: newOutput(ctx, stderr, d.Lose), display: d}
	d.Out, d.Err = t.stdout, t.stderr
	return t
}

// watched reports whether standard output is a terminal.
func (t *terminal) watched() bool { return term.IsTerminal(int(t.stdout.file.Fd())) }

// interactive reports whether standard input is a terminal.
func (t *terminal) interactive() bool { return term.IsTerminal(int(t.stdin.Fd())) }

// ask shows a prompt and reads a line of standard input. At the end of the input it returns [action.ErrNoTerminal].
func (t *terminal) ask(ctx context.Context, prompt string, echo bool) (string, error) {
	defer t.display.Asking()()
	if t.lines == nil {
		t.lines = bufio.NewReader(t.stdin)
	}
	if !echo && t.interactive() {
		// The echo goes off before the prompt appears, so that nothing typed in answer to it can be shown.
		restore, err := hideTyping(int(t.stdin.Fd()))
		if err != nil {
			return "", err
		}
		defer restore()
		defer fmt.Fprintln(t.stderr)
	}
	fmt.Fprint(t.stderr, prompt)
	if t.reading == nil {
		reading := make(chan reply, 1)
		t.reading = reading
		go func() {
			line, err := t.lines.ReadString('\n')
			reading <- reply{line, err}
		}()
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case r := <-t.reading:
		t.reading = nil
		if errors.Is(r.err, io.EOF) {
			if r.err = nil; r.line == "" {
				r.err = action.ErrNoTerminal
			}
		}
		return strings.TrimRight(r.line, "\r\n"), r.err
	}
}

// runInTerminal runs a program that a setting names, such as an editor or a pager. Without input it reads the terminal.
// The program gets Ctrl-C from the terminal itself, and decides what that means.
func (t *terminal) runInTerminal(ctx context.Context, command string, input []byte, args ...string) error {
	words, err := shell.Split(command)
	if err != nil || len(words) == 0 {
		return fmt.Errorf("%q is not a command", command)
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), words[0], append(words[1:], args...)...)
	if cmd.Stdin, cmd.Stdout, cmd.Stderr = t.stdin, t.stdout.file, t.stderr.file; input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	if _, set := os.LookupEnv("LESS"); !set {
		cmd.Env = append(os.Environ(), "LESS=FRSX") // leave at once if it all fits
	}
	return cmd.Run()
}
