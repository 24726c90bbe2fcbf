package connection_test

import (
	"net"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/testbed"
)

// vacant is an address of loopback on which no test listens. On 127.0.0.1 another could take a port that was free.
const vacant = "127.0.0.2"

// watchedSSH returns an ssh that writes its process id to a file.
func watchedSSH(t *testing.T) (program, pidFile string) {
	pidFile = filepath.Join(t.TempDir(), "pid")
	return script(t, "ssh", "echo $$ >"+pidFile+`; exec ssh "$@"`), pidFile
}

func TestHostRefuses(t *testing.T) {
	testbed.Need(t, "ssh")
	t.Parallel()
	b := newBed(t, connection.Options{})
	conn := b.conn("host", vacant, "port", testbed.FreePort(t), "ssh_retries", 1)
	wantFailure(t, conn, "true", diag.Connection, "Failed to connect to the host via ssh: ssh: connect to host")
	b.wantTraced("ESTABLISH", 2)
}

func TestHostHangsInTheHandshake(t *testing.T) {
	testbed.Need(t, "ssh")
	t.Parallel()
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	conn := newBed(t, connection.Options{}).conn("host", "127.0.0.1", "port", mute.Addr().(*net.TCPAddr).Port, "ssh_timeout", 1)
	wantFailure(t, conn, "true", diag.Connection, "timed out")
}

func TestLoginNeverReachesAShell(t *testing.T) {
	t.Parallel()
	program, pidFile := watchedSSH(t)
	b := newBed(t, connection.Options{})
	settings := b.ssh(testbed.StartSSHD(t, "ForceCommand cat >/dev/null"), "ssh_executable", program).Settings()
	settings.Timeout, settings.Args = 200*time.Millisecond, "-o ConnectTimeout=10"
	wantFailure(t, b.Conn(settings), "true", diag.Connection, "no shell answered within")
	wantGone(t, pidIn(t, pidFile))
}

func TestNoisyLogin(t *testing.T) {
	t.Parallel()
	server := testbed.StartSSHD(t, `ForceCommand head -c 100000 /dev/urandom; printf Password: >&2; exec sh`)
	wantOutput(t, newBed(t, connection.Options{}).ssh(server), "echo clean", "clean")
}

func TestChangedHostKey(t *testing.T) {
	t.Parallel()
	known, impostor := testbed.StartSSHD(t), testbed.StartSSHD(t)
	b := newBed(t, connection.Options{})
	wantFailure(t, b.ssh(known, "port", impostor.Port), "true", diag.Connection, "Host key verification failed")
	b.wantTraced("ESTABLISH", 1)
}

func TestHostGoesSilent(t *testing.T) {
	t.Parallel()
	b, server := newBed(t, connection.Options{SilenceLimit: 1500 * time.Millisecond}), testbed.StartSSHD(t)
	program, pidFile := watchedSSH(t)
	conn := b.ssh(server, "ssh_executable", program)
	pid, dir := helperPID(t, conn), t.TempDir()
	ssh := pidIn(t, pidFile)
	wantFailure(t, conn, "echo $$ >>"+dir+"/ran; kill -STOP $PPID; exec sleep 1000", diag.Connection, "may have acted: the host has been silent")
	wantGone(t, ssh)
	wantOutput(t, newBed(t, connection.Options{}).ssh(server), "wc -l <"+dir+"/ran", "1")
	_ = syscall.Kill(pid, syscall.SIGCONT)
	wantGone(t, pid)
	wantGone(t, pidIn(t, dir+"/ran"))
}

func TestKilledWhileATaskRuns(t *testing.T) {
	t.Parallel()
	server := testbed.StartSSHD(t)
	program, pidFile := watchedSSH(t)
	for _, victim := range []string{"$PPID", "$(cat " + pidFile + ")"} {
		dir := t.TempDir()
		conn := newBed(t, connection.Options{}).ssh(server, "ssh_executable", program)
		pid := helperPID(t, conn)
		wantFailure(t, conn, "echo $$ >>"+dir+"/ran; kill -KILL "+victim+"; exec sleep 100", diag.Connection, "may have acted")
		wantGone(t, pid)
		wantGone(t, pidIn(t, dir+"/ran"))
		wantOutput(t, conn, "wc -l <"+dir+"/ran", "1")
	}
}

func TestIdleConnectionThatDiedIsReopened(t *testing.T) {
	t.Parallel()
	server := testbed.StartSSHD(t)
	program, pidFile := watchedSSH(t)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		b := newBed(t, connection.Options{SilenceLimit: 5 * time.Second})
		conn := b.ssh(server, "ssh_executable", program, "ssh_timeout", 1, "ssh_args", "-o ConnectTimeout=10")
		before := helperPID(t, conn)
		_ = syscall.Kill(pidIn(t, pidFile), signal)
		time.Sleep(400 * time.Millisecond) // a ping and a half
		if helperPID(t, conn) == before {
			t.Errorf("%v: the same helper answered", signal)
		}
		wantGone(t, before)
	}
}

func TestHelperSendsGarbage(t *testing.T) {
	t.Parallel()
	for says, stage := range map[string]diag.Stage{
		"echo muster-helper-ready 1 '(devel)' shell; head -c 1 >/dev/null; yes": diag.Connection,
		"echo muster-helper-ready 0 v0.0.1 shell":                               diag.Payload,
	} {
		fake := script(t, "muster-helper", says)
		conn := newBed(t, connection.Options{Self: fake}).conn("connection", "local")
		wantFailure(t, conn, "true", stage, "helper")
	}
}

func TestHelperThatCannotStart(t *testing.T) {
	t.Parallel()
	fake := script(t, "muster-helper", "echo 'libc.so.6 not found' >&2; exit 127")
	wantFailure(t, newBed(t, connection.Options{Self: fake}).ssh(testbed.StartSSHD(t)), "true", diag.Payload, "libc.so.6 not found")
}

func TestDaemonOutlivesTheStream(t *testing.T) {
	t.Parallel()
	b, file := newBed(t, connection.Options{}), filepath.Join(t.TempDir(), "pid")
	program, pidFile := watchedSSH(t)
	sh(t, b.ssh(testbed.StartSSHD(t), "ssh_executable", program), "sleep 100 & echo $! >"+file)
	daemon := pidIn(t, file)
	defer syscall.Kill(daemon, syscall.SIGKILL) //nolint:errcheck // checked below
	b.Close()
	wantGone(t, pidIn(t, pidFile))
	wantAsleep(t, daemon)
}

func TestJumpHostAtItsMaxStartups(t *testing.T) {
	t.Parallel()
	jump, target := testbed.StartSSHD(t, "MaxStartups 1"), testbed.StartSSHD(t)
	proxy := through(jump, "")
	b := crowd(t, jump)
	wantOutput(t, b.ssh(target, "ssh_extra_args", proxy), "echo through", "through")
	if b.traced("RETRY") == 0 {
		t.Error("no login was turned away")
	}
	before := b.traced("ESTABLISH")
	wantFailure(t, b.ssh(target, "ssh_extra_args", proxy, "host", vacant), "true", diag.Connection, "open failed")
	b.wantTraced("ESTABLISH", before+1)
}
