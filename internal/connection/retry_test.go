package connection_test

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/testbed"
)

func through(jump *testbed.SSHD, options string) string {
	return fmt.Sprintf("-o 'ProxyCommand ssh %s -F %s -p %d -W %%h:%%p %s'", options, jump.Config, jump.Port, jump.Host)
}

// wantVisits checks how many connections a server with LogLevel VERBOSE has had.
func wantVisits(t *testing.T, server *testbed.SSHD, want int) {
	t.Helper()
	eventually(t, "the server was visited", func() bool { return server.Logged("Connection from") >= want })
	if got := server.Logged("Connection from"); got != want {
		t.Errorf("the server had %d connections, want %d", got, want)
	}
}

func TestRefusedKeyIsOfferedOnce(t *testing.T) {
	t.Parallel()
	target := testbed.StartSSHD(t)
	for name, rule := range map[string]string{"denied": "MaxAuthTries 6", "cut off": "MaxAuthTries 1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			strict, b := testbed.StartSSHD(t, rule, "AuthorizedKeysFile none", "LogLevel VERBOSE"), newBed(t, connection.Options{})
			conns := []*connection.Conn{
				b.ssh(strict, "ssh_retries", 2),
				b.ssh(strict, "ssh_retries", 2, "ssh_args", "-q -o LogLevel=QUIET"),
				b.ssh(target, "ssh_retries", 2, "ssh_extra_args", through(strict, "")),
				b.ssh(target, "ssh_extra_args", through(strict, "-q")),
			}
			for _, conn := range conns {
				wantFailure(t, conn, "true", diag.Connection, "Failed to connect")
			}
			wantVisits(t, strict, len(conns))
		})
	}
}

// crowd has a silent visitor hold a server's only place, until a login from the bed has been turned away.
func crowd(t *testing.T, server *testbed.SSHD) *bed {
	t.Helper()
	visitor, err := net.Dial("tcp", net.JoinHostPort(server.Host, strconv.Itoa(server.Port)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { visitor.Close() })
	if _, err := visitor.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return newBed(t, connection.Options{Trace: func(_, line string) {
		if strings.HasPrefix(line, "RETRY") {
			visitor.Close()
		}
	}})
}

func TestFullServerIsTriedAgainAtAnyLogLevel(t *testing.T) {
	t.Parallel()
	server := testbed.StartSSHD(t, "MaxStartups 1")
	wantOutput(t, crowd(t, server).ssh(server, "ssh_args", "-o LogLevel=QUIET", "ssh_extra_args", "-q"), "echo in", "in")
}

func TestFleetCrowdsAQuietJumpHost(t *testing.T) {
	t.Parallel()
	jump, target, b := testbed.StartSSHD(t, "MaxStartups 2"), testbed.StartSSHD(t), newBed(t, connection.Options{})
	var hosts sync.WaitGroup
	for i := range 6 {
		conn := b.ssh(target, "ssh_extra_args", through(jump, "-q"), "ssh_timeout", 60+i)
		hosts.Go(func() {
			if _, err := conn.Call(t.Context(), shellCall("true")); err != nil {
				t.Error(err)
			}
		})
	}
	hosts.Wait()
}
