package terminal

import (
	"context"

	"golang.org/x/term"
)

// Looks is what a process can tell of the terminal at its streams.
type Looks struct {
	// Stdin, Stdout and Stderr are true of those that are a terminal.
	Stdin, Stdout, Stderr bool
	// Columns is zero where it is not known.
	Columns int
}

// Far is a terminal on another machine, to which the streams are relayed.
type Far struct {
	Looks
	Ask func(ctx context.Context, prompt string, echo bool) (string, error)
}

// Looks describes the operator's terminal.
func (t *Terminal) Looks() Looks {
	if t.Far != nil {
		return t.Far.Looks
	}
	columns, _, _ := term.GetSize(int(t.Stdout.File.Fd()))
	return Looks{t.Interactive(), t.Watched(), term.IsTerminal(int(t.Stderr.File.Fd())), max(columns, 0)}
}
