package connection_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire"
)

// A bed is a pool whose trace is kept.
type bed struct {
	*connection.Pool
	t     *testing.T
	mu    sync.Mutex
	lines []string
}

func newBed(t *testing.T, options connection.Options) *bed {
	t.Helper()
	b := &bed{t: t}
	if options.Self == "" {
		options.Self = filepath.Join(testbed.Helpers(t), "muster")
	}
	also := options.Trace
	options.Trace = func(host, line string) {
		if also != nil {
			also(host, line)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.lines = append(b.lines, line)
	}
	b.Pool = connection.NewPool(options)
	t.Cleanup(b.Close)
	return b
}

// traced counts the lines of the trace that hold some text.
func (b *bed) traced(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Count(strings.Join(b.lines, "\n"), text)
}

func (b *bed) wantTraced(text string, want int) {
	b.t.Helper()
	if got := b.traced(text); got != want {
		b.t.Errorf("%q was traced %d times, want %d:\n%s", text, got, want, strings.Join(b.lines, "\n"))
	}
}

// conn resolves variables, given as names and values without the prefix ansible_.
func (b *bed) conn(pairs ...any) *connection.Conn {
	b.t.Helper()
	settings, err := connection.NewResolver(nil, connection.Flags{}).Resolve("host", lookUp(pairs...), connection.Keywords{})
	if err != nil {
		b.t.Fatal(err)
	}
	return b.Conn(settings)
}

func (b *bed) ssh(s *testbed.SSHD, pairs ...any) *connection.Conn {
	b.t.Helper()
	return b.conn(append([]any{"host", s.Host, "port", s.Port, "ssh_common_args", "-F " + s.Config}, pairs...)...)
}

func lookUp(pairs ...any) func(string) (any, bool, error) {
	vars := value.DictOf(pairs...)
	return func(name string) (any, bool, error) {
		v, found := vars.Get(strings.TrimPrefix(name, "ansible_"))
		return v, found, nil
	}
}

func shellCall(script string) *wire.Call {
	return &wire.Call{Module: "shell", Args: value.DictOf("cmd", script)}
}

// sh runs a script that must succeed, and returns its output.
func sh(t *testing.T, conn *connection.Conn, script string) string {
	t.Helper()
	result, err := conn.Call(t.Context(), shellCall(script))
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	if value.Truth(result.Values.At("failed")) {
		t.Fatalf("%s: %s", script, value.Repr(result.Values))
	}
	return value.Str(result.Values.At("stdout"))
}

func wantOutput(t *testing.T, conn *connection.Conn, script, want string) {
	t.Helper()
	if got := sh(t, conn, script); got != want {
		t.Errorf("%s printed %q, want %q", script, got, want)
	}
}

// wantFailure runs a script and expects an error of a stage.
func wantFailure(t *testing.T, conn *connection.Conn, script string, stage diag.Stage, text string) {
	t.Helper()
	_, err := conn.Call(t.Context(), shellCall(script))
	if err == nil || diag.Locate(err, "", diag.Pos{}).Stage != stage || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %#v (%[1]v), want %q at stage %s", err, text, stage)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came to be that %s", what)
		}
	}
}

// pidIn waits for a file to hold a process id.
func pidIn(t *testing.T, path string) (pid int) {
	t.Helper()
	eventually(t, path+" was written", func() bool {
		text, _ := os.ReadFile(path)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

// helperPID returns the process that serves a connection.
func helperPID(t *testing.T, conn *connection.Conn) int {
	t.Helper()
	pid, err := strconv.Atoi(sh(t, conn, "echo $PPID"))
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func wantGone(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "process "+strconv.Itoa(pid)+" ended", func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	})
}

func wantAsleep(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "process "+strconv.Itoa(pid)+" slept on", func() bool {
		stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return strings.Contains(string(stat), ") S ")
	})
}

// script writes a program into a new folder.
func script(t *testing.T, name, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	// No child of another test may be forked while the file is open, or it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}
