// Package terminal is the process's standard streams: writing to them safely, and asking whoever is there.
package terminal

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
)

// Terminal is the process's streams, whether or not an operator is at them.
type Terminal struct {
	Stdin          *os.File
	Stdout, Stderr *Stream
	Display        *console.Display
	// Far is nil unless the operator is on another machine.
	Far *Far
	// lines is all that reads stdin once a prompt has, since a prompt reads ahead.
	lines *bufio.Reader
	// reading is set while a line is being read. A prompt that is given up leaves that line to the next.
	reading chan reply
}

type reply struct {
	line string
	err  error
}

// New takes the context that ends when the command is interrupted.
func New(ctx context.Context, stdin, stdout, stderr *os.File) *Terminal {
	d := &console.Display{}
	t := &Terminal{Stdin: stdin, Stdout: newStream(ctx, stdout, d.Lose), Stderr: newStream(ctx, stderr, d.Lose), Display: d}
	d.Out, d.Err = t.Stdout, t.Stderr
	return t
}

// Watched reports whether standard output is a terminal.
func (t *Terminal) Watched() bool {
	return t.Far != nil && t.Far.Stdout || term.IsTerminal(int(t.Stdout.File.Fd()))
}

// Interactive reports whether standard input is a terminal.
func (t *Terminal) Interactive() bool {
	return t.Far != nil && t.Far.Stdin || term.IsTerminal(int(t.Stdin.Fd()))
}

// Ask shows a prompt and reads a line of standard input. At the end of the input it returns [io.EOF].
func (t *Terminal) Ask(ctx context.Context, prompt string, echo bool) (string, error) {
	defer t.Display.Asking()()
	if t.Far != nil {
		return t.Far.Ask(ctx, prompt, echo)
	}
	if t.lines == nil {
		t.lines = bufio.NewReader(t.Stdin)
	}
	if !echo && t.Interactive() {
		// The echo goes off before the prompt appears, so that nothing typed in answer to it can be shown.
		restore, err := hideTyping(int(t.Stdin.Fd()))
		if err != nil {
			return "", err
		}
		defer restore()
		defer fmt.Fprintln(t.Stderr)
	}
	fmt.Fprint(t.Stderr, prompt)
	if t.reading == nil {
		reading := make(chan reply, 1)
		t.reading = reading
		go func(typed bool) { reading <- t.readLine(typed) }(t.Interactive())
	}
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case r := <-t.reading:
		t.reading = nil
		if errors.Is(r.err, io.EOF) && r.line != "" {
			r.err = nil
		}
		return strings.TrimRight(r.line, "\r\n"), r.err
	}
}

func (t *Terminal) readLine(typed bool) reply {
	var line []byte
	for {
		b, err := t.lines.ReadByte()
		if typed && b == ctrlC {
			return reply{err: errCtrlC}
		} else if err != nil || b == '\n' {
			return reply{string(line), err}
		}
		line = append(line, b)
	}
}

// ReadAll returns the rest of standard input, with what a prompt has read ahead.
func (t *Terminal) ReadAll() ([]byte, error) {
	if t.lines != nil {
		return io.ReadAll(t.lines)
	}
	return io.ReadAll(t.Stdin)
}

// HasStatusLine reports whether standard output can keep a line under all others.
func (t *Terminal) HasStatusLine() bool {
	return t.Watched() && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb"
}

// RunProgram runs a program that a setting names, such as an editor or a pager. Without input it reads the terminal.
// The program gets Ctrl-C from the terminal itself, and decides what that means.
func (t *Terminal) RunProgram(ctx context.Context, command string, input []byte, args ...string) error {
	words, err := shell.Split(command)
	if err != nil || len(words) == 0 {
		return fmt.Errorf("%q is not a command", command)
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), words[0], append(words[1:], args...)...)
	if cmd.Stdin, cmd.Stdout, cmd.Stderr = t.Stdin, t.Stdout.File, t.Stderr.File; input != nil {
		cmd.Stdin = bytes.NewReader(input)
	}
	if _, set := os.LookupEnv("LESS"); !set {
		cmd.Env = append(os.Environ(), "LESS=FRSX") // leave at once if it all fits
	}
	return cmd.Run()
}
