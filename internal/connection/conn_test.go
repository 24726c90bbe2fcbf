package connection_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

func TestOneLoginServesAllAndLeavesNothing(t *testing.T) {
	t.Parallel()
	b, dir := newBed(t, connection.Options{}), filepath.Join(t.TempDir(), "it's here")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	conn := b.ssh(testbed.StartSSHD(t), "remote_tmp", dir)
	// Each waits for all the others, so they must run at once.
	var tasks sync.WaitGroup
	meeting := t.TempDir()
	for i := range 4 {
		tasks.Go(func() {
			wait := fmt.Sprintf("cd %s; touch %d; until [ $(ls | wc -l) = 4 ]; do sleep 0.01; done", meeting, i)
			if _, err := conn.Call(t.Context(), shellCall(wait)); err != nil {
				t.Error(err)
			}
		})
	}
	tasks.Wait()
	if exe := sh(t, conn, "readlink /proc/$PPID/exe"); !strings.HasPrefix(exe, dir) || !strings.HasSuffix(exe, "(deleted)") {
		t.Errorf("the helper runs from %q", exe)
	}
	wantOutput(t, conn, "cat; cd /proc/$$/fd; echo [3-9]", "3") // the one that lists them
	pid := helperPID(t, conn)
	b.Close()
	wantGone(t, pid)
	b.wantTraced("ESTABLISH", 1)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestLocalStartsInThePlaybooksFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	b := newBed(t, connection.Options{Dir: dir})
	wantOutput(t, b.conn("connection", "local", "host", "a"), "pwd", dir)
	wantOutput(t, b.conn("connection", "local", "host", "b"), "pwd", dir)
	b.wantTraced("ESTABLISH", 1)
}

func TestCallAllGoesOnAfterAFailure(t *testing.T) {
	t.Parallel()
	var got []string
	calls := []*wire.Call{shellCall("echo a"), shellCall("exit 3"), shellCall("echo c")}
	err := newBed(t, connection.Options{}).conn("connection", "local").CallAll(t.Context(), calls, func(i int, r *wire.Result) {
		got = append(got, fmt.Sprint(i, " ", r.Values.At("rc"), " ", r.Values.At("stdout")))
	})
	if want := []string{"0 0 a", "1 3 ", "2 0 c"}; err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestCancellingKillsTheChildren(t *testing.T) {
	t.Parallel()
	b, file := newBed(t, connection.Options{}), filepath.Join(t.TempDir(), "pid")
	conn := b.ssh(testbed.StartSSHD(t))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := conn.Call(ctx, shellCall("sleep 100 & echo $! >"+file+"; wait"))
		done <- err
	}()
	pid := pidIn(t, file)
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantGone(t, pid)
	wantOutput(t, conn, "echo again", "again")
	b.wantTraced("ESTABLISH", 1)
}

func TestHeavyModulesBringTheFullHelper(t *testing.T) {
	t.Parallel()
	b := newBed(t, connection.Options{})
	conn := b.ssh(testbed.StartSSHD(t))
	sh(t, conn, "true")
	b.wantTraced("SEND muster-helper-full", 0)
	for range 2 {
		result, err := conn.Call(t.Context(), &wire.Call{Module: "no_such_module"})
		if err != nil || !strings.Contains(value.Str(result.Values.At("msg")), "no_such_module") {
			t.Fatalf("got %v, %v", result, err)
		}
	}
	b.wantTraced("SEND muster-helper-full", 1)
	b.wantTraced("ESTABLISH", 1)
}

func TestHelpersArePackedAcrossANetwork(t *testing.T) {
	testbed.Need(t, "zstd")
	t.Parallel()
	server := testbed.StartSSHD(t)
	for _, c := range []struct{ peer, tunnel, has, want string }{
		{"127.0.0.1", "", "dd gzip zstd", ""},
		{"127.0.0.1", through(server, ""), "dd gzip zstd", "zstd zstd"},
		{"192.0.2.1", "", "dd gzip zstd", "zstd zstd"},
		{"192.0.2.1", "", "dd gzip", "gzip gzip"},
		{"192.0.2.1", "", "gzip", "gzip gzip"},
		{"192.0.2.1", "", "dd", ""},
	} {
		bin := t.TempDir()
		for _, name := range strings.Fields("uname head chmod rm xargs echo " + c.has) {
			note := ""
			if name == "gzip" || name == "zstd" {
				note = "echo " + name + " >>" + bin + "/log; "
			}
			if err := os.Symlink(script(t, name, note+"PATH=/usr/bin:/bin exec "+name+` "$@"`), filepath.Join(bin, name)); err != nil {
				t.Fatal(err)
			}
		}
		// What ssh says of a proxy comes through another pipe, and over a real tunnel a round trip sooner.
		shell := script(t, "sh", "sleep 0.3; SSH_CONNECTION='"+c.peer+" 1' PATH="+bin+` exec /bin/sh "$@"`)
		conn := newBed(t, connection.Options{}).ssh(server, "shell_executable", shell, "ssh_extra_args", c.tunnel)
		for _, module := range []string{"ping", "needs_the_full_helper"} {
			if _, err := conn.Call(t.Context(), &wire.Call{Module: module}); err != nil {
				t.Fatal(c, err)
			}
		}
		wantOutput(t, conn, ": >>"+bin+"/log; xargs <"+bin+"/log", c.want)
	}
}

func TestRaw(t *testing.T) {
	t.Parallel()
	b := newBed(t, connection.Options{})
	conn := b.ssh(testbed.StartSSHD(t))
	check := func(conn *connection.Conn) {
		t.Helper()
		got, err := conn.Raw(t.Context(), "cat; echo oops >&2; exit 7", []byte("in\x00put"), nil)
		if err != nil || got.Code != 7 || got.Stdout != "in\x00put" || !strings.HasSuffix(got.Stderr, "oops\n") {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	if got, err := conn.Raw(t.Context(), "echo plain", nil, nil); err != nil || got.Stdout != "plain\n" {
		t.Errorf("got %+v, %v", got, err)
	}
	b.wantTraced("SEND", 0)
	check(conn)
	check(conn)
	b.wantTraced("ESTABLISH", 2)
	check(withoutHelper(t))
	if _, err := b.conn("host", vacant, "port", testbed.FreePort(t)).Raw(t.Context(), "true", nil, nil); !connection.Unreachable(err) {
		t.Errorf("got %v", err)
	}
}

// withoutHelper returns a connection to a host on which the helper does not start.
func withoutHelper(t *testing.T) *connection.Conn {
	return newBed(t, connection.Options{Self: script(t, "muster-helper", "exit 127")}).ssh(testbed.StartSSHD(t))
}

func TestRawWithoutAHelperEndsWithItsTask(t *testing.T) {
	t.Parallel()
	conn, dir := withoutHelper(t), t.TempDir()
	if _, err := conn.Raw(t.Context(), "sh", []byte("sleep 100 >/dev/null 2>&1 & echo $! >"+dir+"/daemon"), nil); err != nil {
		t.Fatal(err)
	}
	daemon := pidIn(t, dir+"/daemon")
	defer syscall.Kill(daemon, syscall.SIGKILL) //nolint:errcheck // checked below
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go conn.Raw(ctx, "sh", []byte("sleep 100 & echo $! >"+dir+"/pid; wait"), nil) //nolint:errcheck // it is cancelled
	pid := pidIn(t, dir+"/pid")
	cancel()
	wantGone(t, pid)
	wantAsleep(t, daemon)
}

func TestFirstRawEndsWithItsTask(t *testing.T) {
	t.Parallel()
	server := testbed.StartSSHD(t, "LogLevel VERBOSE")
	b, dir := newBed(t, connection.Options{}), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go b.ssh(server).Raw(ctx, "trap '' TERM HUP; sleep 100 & echo $! >"+dir+"/pid; wait", nil, nil) //nolint:errcheck // it is cancelled
	go b.ssh(server).Raw(t.Context(), "echo $$ >"+dir+"/other; exec sleep 100", nil, nil)           //nolint:errcheck // it ends with the test
	pid, other := pidIn(t, dir+"/pid"), pidIn(t, dir+"/other")
	defer syscall.Kill(other, syscall.SIGKILL) //nolint:errcheck // checked below
	cancel()
	wantGone(t, pid)
	wantAsleep(t, other)
	wantVisits(t, server, 2)
}

func TestTaskStartsInTheFolderThatHasTheNameNow(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "start")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	conn := newBed(t, connection.Options{Dir: dir}).conn("connection", "local")
	sh(t, conn, "mv "+dir+" "+dir+".old; mkdir "+dir+"; touch "+dir+"/new")
	wantOutput(t, conn, "ls", "new")
}

func TestRawGoesOnAfterClosingItsOutput(t *testing.T) {
	t.Parallel()
	conn := newBed(t, connection.Options{}).ssh(testbed.StartSSHD(t))
	if got, err := conn.Raw(t.Context(), "exec >&- 2>&-; sleep 3.5; exit 5", nil, nil); err != nil || got.Code != 5 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestResetLogsInAgainPastAControlMaster(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("/tmp", "cp") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	conn := newBed(t, connection.Options{}).ssh(testbed.StartSSHD(t), "ssh_args", "-o ControlMaster=auto -o ControlPersist=20 -S "+dir+"/s")
	defer conn.Reset(t.Context())
	before := sh(t, conn, "echo $SSH_CONNECTION")
	conn.Reset(t.Context())
	if after := sh(t, conn, "echo $SSH_CONNECTION"); after == before {
		t.Errorf("both tasks came over %s", after)
	}
}

func TestFleetLargerThanTheLimit(t *testing.T) {
	t.Parallel()
	b, server := newBed(t, connection.Options{MaxStreams: 2}), testbed.StartSSHD(t)
	host := func(i int) *connection.Conn { return b.ssh(server, "ssh_timeout", 10+i) }
	first, second := helperPID(t, host(0)), helperPID(t, host(1))
	helperPID(t, host(2))
	wantGone(t, second)
	if again := helperPID(t, host(0)); again != first {
		t.Error("the login that was needed next was the one evicted")
	}
	wantOutput(t, host(1), "echo back", "back")
}

func TestMoreTasksAtOnceThanLogins(t *testing.T) {
	t.Parallel()
	b, server, dir := newBed(t, connection.Options{MaxStreams: 1}), testbed.StartSSHD(t), t.TempDir()
	var hosts sync.WaitGroup
	for i := range 4 {
		conn := b.ssh(server, "ssh_timeout", 60+i)
		hosts.Go(func() {
			result, err := conn.Call(t.Context(), shellCall("mkdir "+dir+"/alone && sleep 0.1 && rmdir "+dir+"/alone"))
			if err != nil || value.Truth(result.Values.At("failed")) {
				t.Errorf("got %v, %v", result, err)
			}
		})
	}
	hosts.Wait()
}

func TestHelperForAnotherPlatform(t *testing.T) {
	t.Parallel()
	uname := script(t, "uname", "echo Linux riscv64")
	server := testbed.StartSSHD(t)
	shell := script(t, "sh", "PATH="+filepath.Dir(uname)+":$PATH exec /bin/sh \"$@\"")
	bin := t.TempDir()
	conn := newBed(t, connection.Options{Self: filepath.Join(bin, "muster")}).ssh(server, "shell_executable", shell)
	wantFailure(t, conn, "true", diag.Payload, "there is no muster-helper-linux-riscv64")
	if err := os.Symlink(filepath.Join(testbed.Helpers(t), "muster-helper"), filepath.Join(bin, "muster-helper-linux-riscv64")); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, conn, "echo found", "found")
}

func TestJobs(t *testing.T) {
	t.Parallel()
	server, dir := testbed.StartSSHD(t), t.TempDir()
	starter := newBed(t, connection.Options{})
	start := func(script string, limit time.Duration) any {
		result, err := starter.ssh(server, "async_dir", dir).Start(t.Context(), shellCall(script), limit)
		if err != nil || result.Values.At("started") != true {
			t.Fatalf("got %v, %v", result, err)
		}
		return result.Values.At("ansible_job_id")
	}
	patient := start("until [ -e "+dir+"/go ]; do sleep 0.01; done; echo done; exit 4", time.Minute)
	endless := start("echo $$ >"+dir+"/pid; exec sleep 100", time.Second)
	starter.Close()

	conn := newBed(t, connection.Options{}).conn("connection", "local", "async_dir", dir)
	var last *value.Dict
	finished := func(id any, more ...any) bool {
		result, err := conn.Call(t.Context(), &wire.Call{Module: "async_status", Args: value.DictOf(append(more, "jid", id)...)})
		if err != nil {
			t.Fatal(err)
		}
		last = result.Values
		return last.At("finished") == true
	}
	want := func(pairs ...any) {
		t.Helper()
		for name, v := range value.DictOf(pairs...).All() {
			if last.At(name) != v {
				t.Errorf("%s is not %v in %s", name, v, value.Repr(last))
			}
		}
	}
	if finished(patient) {
		t.Fatalf("it ended with its stream: %s", value.Repr(last))
	}
	sh(t, conn, "touch "+dir+"/go")
	eventually(t, "the job finished", func() bool { return finished(patient) })
	want("stdout", "done", "rc", 4, "changed", true, "failed", true)
	eventually(t, "the job timed out", func() bool { return finished(endless) })
	want("msg", "Timeout exceeded", "failed", true)
	wantGone(t, pidIn(t, dir+"/pid"))
	finished(patient, "mode", "cleanup")
	finished(patient)
	want("msg", "could not find job")
}

func TestAnyShellRunsTheStub(t *testing.T) {
	t.Parallel()
	server := testbed.StartSSHD(t)
	for _, name := range []string{"dash", "bash", "zsh"} {
		t.Run(name, func(t *testing.T) {
			testbed.Need(t, name)
			wantOutput(t, newBed(t, connection.Options{}).ssh(server, "shell_executable", name), "echo there", "there")
		})
	}
}
