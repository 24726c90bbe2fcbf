package wait

import (
	"fmt"
	"net"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
)

// greeter listens on loopback, and greets each connection and keeps it.
func greeter(t *testing.T) *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close()
			fmt.Fprint(conn, "ready v2\n")
		}
	}()
	return listener.Addr().(*net.TCPAddr)
}

func TestWaitFor(t *testing.T) {
	t.Parallel()
	open, busy := greeter(t), greeter(t)
	client, err := net.DialTCP("tcp", nil, busy)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	port := func(at *net.TCPAddr, args string) string {
		return fmt.Sprintf("wait_for: {port: %d, timeout: 1, %s}", at.Port, args)
	}
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "banner", Task: port(open, `search_regex: 'v(?P<major>\d)'`), OK: true, Returns: "{match_groups: ['2'], match_groupdict: {major: '2'}}",
			Differs: "Ansible returns the groups only of a match in a file"},
		{Name: "never stops", Task: port(open, "state: stopped"), Fails: fmt.Sprintf("Timeout when waiting for %s to stop.", open)},
		{Name: "never drains", Task: port(busy, "state: drained"), Fails: "to drain"},
		{Name: "drained of others", Task: port(busy, "state: drained, exclude_hosts: 127.0.0.1"), OK: true},
		{Name: "text", Before: "a\nup\n", Task: "wait_for: {path: f, search_regex: ^up$}", OK: true, Returns: "state: file"},
		{Name: "absent", Task: "wait_for: {path: f, state: absent}", OK: true},
		{Name: "both", Task: port(open, "path: f"), Fails: "can not both"},
	})
}

func TestExpect(t *testing.T) {
	t.Parallel()
	const asks = `printf 'name? '; read a; printf 'name? '; read b; echo "<$a,$b>"; test -t 0`
	run := func(args string) string { return "expect: {command: sh f, " + args + "}" }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "in turn", Before: asks, Task: run(`responses: {'name\? ': [a, b]}`), Repeats: true, Returns: "{stdout: 'name? name? <a,b>', rc: 0}"},
		{Name: "echoed", Before: asks, Task: run(`responses: {'name\? ': a}, echo: yes`), Repeats: true, Returns: `stdout: "name? a\r\nname? a\r\n<a,a>"`},
		{Name: "too few", Before: asks, Task: run("responses: {name: [a]}"), Fails: "No remaining responses"},
		{Name: "unanswered", Before: asks, Task: run("responses: {x: a}, timeout: 0.2"), Fails: "command exceeded timeout"},
		{Name: "status", Before: "exit 3", Task: run("responses: {}"), Fails: "non-zero", Returns: "rc: 3"},
		{Name: "creates", Before: asks, Task: run("responses: {}, creates: f"), OK: true},
	})
}
