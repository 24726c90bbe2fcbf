package module

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Reader is one call's view of the host. It offers no way to change anything.
//
// Like an HTTP request, it lasts for one call and carries that call's context. Its methods that add to the result,
// and those that look up accounts, are for one goroutine at a time.
type Reader struct {
	ctx  context.Context
	call *wire.Call

	values   *value.Dict
	warnings []string
	secrets  []string
	accounts map[[2]string][]string // by database and key
	umask    *uint32
	scratch  string
	litter   []string
	// basis and claims are the files and the programs on which the latest Read depended.
	basis  []*File
	claims []string
}

// Host is a [Reader] that can also act.
type Host struct {
	*Reader
	changes  []taskresult.Change
	diff     []*value.Dict
	evidence taskresult.Evidence
	skip     taskresult.SkipCause
	folders  NewFolders
	turn     turn
	round    int // how often the task has started again
}

// NewReader returns the view that a call has, for code that reads a host outside any module.
func NewReader(ctx context.Context, call *wire.Call) *Reader {
	return &Reader{ctx: ctx, call: call, values: value.DictOf("changed", false)}
}

func newHost(ctx context.Context, call *wire.Call, secrets []string) *Host {
	host := &Host{Reader: NewReader(ctx, call)}
	host.secrets = secrets
	return host
}

// Context ends when the task is cancelled or times out.
func (r *Reader) Context() context.Context { return r.ctx }

// CheckMode reports whether the task must leave the host as it is.
func (r *Reader) CheckMode() bool { return r.call.Check }

// DiffMode reports whether the user asked to see differences.
func (r *Reader) DiffMode() bool { return r.call.Diff }

// Verbosity is the number of -v flags.
func (r *Reader) Verbosity() int { return r.call.Verbosity }

// Payloads is the content that the controller offers.
func (r *Reader) Payloads() []wire.Payload { return r.call.Payloads }

// Download is where content for the controller goes, or nil if it wants none.
func (r *Reader) Download() io.Writer { return r.call.Download }

// Environ returns the task's environment. Of two entries with one name, the later counts.
func (r *Reader) Environ() []string { return append(os.Environ(), r.call.Env...) }

// LookupEnv returns a variable of the task's environment.
func (r *Reader) LookupEnv(name string) (string, bool) {
	for _, entry := range slices.Backward(r.call.Env) {
		if text, ok := strings.CutPrefix(entry, name+"="); ok {
			return text, true
		}
	}
	return os.LookupEnv(name)
}

// Getenv returns a variable of the task's environment, or "".
func (r *Reader) Getenv(name string) string {
	text, _ := r.LookupEnv(name)
	return text
}

// Abs returns the path to hand to the operating system: a relative one is taken from the task's folder. It is not
// cleaned, since ".." after a link and a final slash both have a meaning.
func (r *Reader) Abs(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	dir := r.call.Dir
	if dir == "" {
		var err error
		if dir, err = os.Getwd(); err != nil {
			return path // the folder is gone, and whoever uses the path will be told so
		}
	}
	return strings.TrimSuffix(dir, "/") + "/" + path
}

// Expand expands $VAR and ${VAR}, and then a leading ~ or ~user. What is not known stays as it was written.
func (r *Reader) Expand(path string) string {
	path = r.expandVariables(path)
	if !strings.HasPrefix(path, "~") {
		return path
	}
	name, _, _ := strings.Cut(path[1:], "/")
	home, known := r.LookupEnv("HOME")
	if name != "" || !known {
		user, _ := r.User(cmp.Or(name, strconv.Itoa(os.Getuid())))
		if user == nil {
			return path
		}
		home = user.Home
	}
	return cmp.Or(strings.TrimRight(home, "/")+path[1+len(name):], "/")
}

func (r *Reader) expandVariables(text string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		if !found {
			return out.String() + text
		}
		text = strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
		name := rest[:len(rest)-len(text)]
		if strings.HasPrefix(rest, "{") && strings.Contains(rest, "}") {
			name, text, _ = strings.Cut(rest[1:], "}")
		}
		replacement, known := r.LookupEnv(name)
		if !known {
			replacement = "$" + rest[:len(rest)-len(text)]
		}
		out.WriteString(before + replacement)
	}
}

// Umask returns the permission bits that new files do not get.
func (r *Reader) Umask() uint32 {
	if r.umask == nil {
		// The system call cannot read the mask without changing it under every other task.
		status, _ := ReadText("/proc/self/status")
		_, text, found := strings.Cut(status, "\nUmask:")
		if !found {
			out, _ := r.Query(Command("/bin/sh", "-c", "umask"))
			text = out.Stdout
		}
		text, _, _ = strings.Cut(text, "\n")
		mask, err := strconv.ParseUint(strings.TrimSpace(text), 8, 32)
		if err != nil {
			mask = 0o022
		}
		r.umask = new(uint32(mask))
	}
	return *r.umask
}

// TempDir returns a private folder that is removed when the call ends.
func (r *Reader) TempDir() (string, error) {
	var err error
	if r.scratch == "" {
		r.scratch, err = os.MkdirTemp(r.Abs(r.Getenv("TMPDIR")), "muster-")
		r.RemoveAtEnd(r.scratch)
	}
	return r.scratch, err
}

// RemoveAtEnd has a temporary file removed when the call ends.
func (r *Reader) RemoveAtEnd(path string) { r.litter = append(r.litter, path) }

func (r *Reader) cleanUp() {
	for _, path := range r.litter {
		_ = os.RemoveAll(path) // the result is already decided
	}
}
