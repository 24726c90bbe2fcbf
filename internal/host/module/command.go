package module

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/value"
)

// Cmd is a program to run, without a shell. As an [Action] it fails unless the program exits with 0.
type Cmd struct {
	Argv []string
	// Stdin is the way for a secret to reach a program. Nil is /dev/null.
	Stdin io.Reader
	// Stdout, if set, takes the output as it comes, without a limit, in place of [Output.Stdout].
	Stdout io.Writer
	// Dir is the folder to run in, if not the task's.
	Dir string
	// Env holds NAME=value pairs on top of the task's environment.
	Env []string
	// Umask, in octal, replaces the login's.
	Umask string
	// AsWritten marks a command that the user wrote. It keeps the task's locale, and only PATH is searched for it.
	// Any other runs in the C locale, so that its output can be parsed, and is also looked for in the sbin folders.
	AsWritten bool
	// HeardOut goes on reading what the program has left in the background, until that has been silent for a second.
	HeardOut bool
	// TidiesUp gives it a moment's warning, by SIGTERM, before a cancelled task kills it.
	TidiesUp bool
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

// Either returns one of two words for a condition, such as the two forms of a flag.
func Either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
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
	c.Stdin = strings.NewReader(text)
	return c
}

// WithEnv returns c with more NAME=value pairs in its environment.
func (c Cmd) WithEnv(pairs ...string) Cmd {
	c.Env = slices.Concat(c.Env, pairs)
	return c
}

// String returns the command as one would type it.
func (c Cmd) String() string { return shell.Join(c.Argv) }

// Do runs the command.
func (c Cmd) Do(host *Host) error {
	_, err := Succeeded(host.Run(c))
	return err
}

// Output is what a program left.
type Output struct {
	Cmd Cmd
	// Code is the exit status, or minus the number of the signal that ended the program.
	Code           int
	Stdout, Stderr string
}

// Failf makes a failure that also returns the program's rc, stdout and stderr.
func (o Output) Failf(format string, args ...any) *Failure {
	return Failf(format, args...).With("cmd", o.Cmd.String(), "rc", o.Code, "stdout", o.Stdout, "stderr", o.Stderr)
}

// Succeeded wraps [Reader.Query] or [Host.Run] where any status but 0 is a failure. It returns the standard output.
func Succeeded(out Output, err error) (string, error) {
	if err == nil && out.Code != 0 {
		msg := cmp.Or(strings.TrimSpace(out.Stderr), strings.TrimSpace(out.Stdout), out.Cmd.Argv[0]+" failed and said nothing")
		err = out.Failf("%s", msg)
	}
	return out.Stdout, err
}

// Query runs a program that changes nothing. Only a program that cannot be started, or prints too much, is an error.
func (r *Reader) Query(c Cmd) (Output, error) { return r.execute(c, nil) }

// Run runs a program that may change the host. Its errors are those of [Reader.Query].
func (h *Host) Run(c Cmd) (Output, error) {
	h.accounts = nil
	if len(h.secrets) > 0 {
		return h.execute(c, nil) // output on its way cannot be masked
	}
	return h.execute(c, h.call.Live)
}

// Which returns the path of a program on the task's PATH or in an sbin folder, or "".
func (r *Reader) Which(program string) string {
	return r.search(program, r.searchPath()+":/sbin:/usr/sbin:/usr/local/sbin")
}

// Require is [Reader.Which] for a program that the module cannot do without.
func (r *Reader) Require(program string) (string, error) {
	if path := r.Which(program); path != "" {
		return path, nil
	}
	return "", Failf("Failed to find required executable %q in paths: %s", program, r.searchPath())
}

func (r *Reader) searchPath() string { return cmp.Or(r.Getenv("PATH"), "/bin:/usr/bin") }

func (r *Reader) search(program, folders string) string {
	if strings.Contains(program, "/") {
		folders = "."
	}
	for _, folder := range filepath.SplitList(folders) {
		path := program
		if !filepath.IsAbs(path) {
			path = r.Abs(filepath.Join(folder, program))
		}
		if info, err := os.Stat(path); err == nil && !info.IsDir() && unix.Access(path, unix.X_OK) == nil {
			return path
		}
	}
	return ""
}
