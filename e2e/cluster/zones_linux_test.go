//go:build privileged

package cluster

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/e2e/changes/generate"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

// inNewNetwork calls start in a network namespace that has only a loopback, which what it starts and opens stays in.
func inNewNetwork(t *testing.T, start func()) {
	runtime.LockOSThread() // a thread that cannot go back ends with its test
	outer := jinja.Must(os.Open("/proc/thread-self/ns/net"))
	defer outer.Close()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	start()
	if err := unix.Setns(int(outer.Fd()), unix.CLONE_NEWNET); err != nil {
		t.Fatal(err)
	}
	runtime.UnlockOSThread()
}

// forward has a port of the caller's namespace lead to that of the test's own.
func forward(t *testing.T, port int) {
	address := fmt.Sprint("127.0.0.1:", port)
	listener := jinja.Must(net.Listen("tcp", address))
	t.Cleanup(func() { listener.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
	}
	go func() {
		for inner, err := listener.Accept(); err == nil; inner, err = listener.Accept() {
			if outer, err := net.Dial("tcp", address); err == nil {
				go pass(inner, outer)
				go pass(outer, inner)
			}
		}
	}()
}

// TestZones has three workers that reach the two servers and their own zone's sshd, and neither another's nor one another.
func TestZones(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "ip")
	c, inventory, hosts := testbed.StartCluster(t), "", []string{"a", "b", "c"}
	c.Env = append(c.Env, "MUSTER_HOST_NOTICE=0")
	for _, zone := range hosts {
		inNewNetwork(t, func() {
			forward(t, c.Temporal.Port)
			forward(t, c.Postgres.Port)
			inventory += fmt.Sprintf("%s muster_zone=%[1]s %s\n", zone, testbed.StartSSHD(t, "SetEnv ZONE="+zone).Vars())
			c.StartWorker(t, zone, nil, "--zone", zone)
		})
	}
	p := newProject(t, c, map[string]string{"hosts": inventory, "ansible.cfg": "[defaults]\ninventory = hosts\n", "site.yml": `
- hosts: all
  serial: [1, 2]
  tasks:
    - {command: printenv ZONE, delegate_to: c, register: far}
    - assert: {that: [ansible_facts.env.ZONE == muster_zone, "far.stdout == 'c'", "hostvars.a.ansible_facts.env.ZONE == 'a'"]}
`})
	p.muster(0, "playbook", "site.yml")
	contains(t, p.muster(4, "adhoc", "all", "-m", "ping", "-e", "muster_zone=a"), "a | SUCCESS", "b | UNREACHABLE", "c | UNREACHABLE")

	reachable := testbed.StartSSHD(t)
	eachGenerated(t, func(t *testing.T, generated *generate.Case) {
		p := newProject(t, c, map[string]string{"zoned": inventory})
		p.write("flat", "a "+reachable.Vars()+"\nb "+reachable.Vars()+"\nc "+reachable.Vars())
		p.env = []string{"ANSIBLE_STDOUT_CALLBACK=json"}
		equal(t, p.changes(generated, hosts, "-i", "zoned"), p.changes(generated, hosts, "-i", "flat", "--cluster="))
	})
}
