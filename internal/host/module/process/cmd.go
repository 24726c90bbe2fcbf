// Package process describes and runs the programs that a task starts on a host.
package process

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// Cmd is a program to run, without a shell.
type Cmd struct {
	Argv []string
	// Stdin is the way for a secret to reach a program. The zero value is /dev/null.
	Stdin wire.Payload
	// Dir is the folder to run in, if not the task's.
	Dir string
	// Env holds NAME=value pairs on top of the task's environment.
	Env []string
	// Umask, in octal, replaces the login's.
	Umask string
	// AsWritten marks a command that the user wrote. It keeps the task's locale, and only PATH is searched for it.
	// Any other runs in the C locale, so that its output can be parsed, and is also looked for in the sbin folders.
	AsWritten bool
	// InTurn marks a query that takes a lock, reaches a server or could do anything, and so is never asked ahead.
	InTurn bool
	// HeardOut goes on reading what the program has left in the background, until that has been silent for a second.
	HeardOut bool
	// TidiesUp gives it a moment's warning, by SIGTERM, before a cancelled task kills it.
	TidiesUp bool
	// Timeout, if set, is when to kill it.
	Timeout time.Duration
}

// Command builds a [Cmd]. Each argument is a string, a number, or a []string that stands for several or none.
func Command(program string, args ...any) Cmd {
	c := Cmd{Argv: []string{program}}
	for _, arg := range args {
		c.Argv = append(c.Argv, value.Strings(value.Of(arg))...)
	}
	return c
}

// Option returns a flag followed by its value, or nothing where the value was not declared.
func Option[T any](flag string, v *T) []string {
	if v == nil {
		return nil
	}
	return []string{flag, value.Str(value.Of(v))}
}

// Setting returns a flag followed by its text, or nothing where that is empty.
func Setting(flag, text string) []string {
	if text == "" {
		return nil
	}
	return []string{flag, text}
}

// Flag returns a flag, or nothing where it is not wanted.
func Flag(flag string, wanted bool) []string {
	if !wanted {
		return nil
	}
	return []string{flag}
}

// WithStdin returns c with text as its input.
func (c Cmd) WithStdin(text string) Cmd {
	c.Stdin = wire.TextPayload(text)
	return c
}

// WithEnv returns c with more NAME=value pairs in its environment.
func (c Cmd) WithEnv(pairs ...string) Cmd {
	c.Env = slices.Concat(c.Env, pairs)
	return c
}

// String returns the command as one would type it.
func (c Cmd) String() string { return shell.Join(c.Argv) }

// Output is what a program left.
type Output struct {
	Cmd Cmd
	// Code is the exit status, or minus the number of the signal that ended the program.
	Code           int
	Stdout, Stderr string
}

// Failf makes a failure that also returns the program's rc, stdout and stderr.
func (o Output) Failf(format string, args ...any) *fail.Error {
	return fail.Errorf(format, args...).With("cmd", o.Cmd.String(), "rc", o.Code, "stdout", o.Stdout, "stderr", o.Stderr)
}

// Failure is [Output.Failf] in the program's own words.
func (o Output) Failure() *fail.Error {
	return o.Failf("%s", cmp.Or(strings.TrimSpace(o.Stderr), strings.TrimSpace(o.Stdout), o.Cmd.Argv[0]+" failed and said nothing"))
}

// Succeeded wraps the running of a program of which any status but 0 is a failure. It returns the standard output.
func Succeeded(out Output, err error) (string, error) {
	if err == nil && out.Code != 0 {
		err = out.Failure()
	}
	return out.Stdout, err
}
