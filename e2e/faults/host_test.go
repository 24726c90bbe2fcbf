package faults

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

const (
	// last leaves a file for each host that came to the end.
	last = `copy: {content: done, dest: "{{ lab }}/out/{{ inventory_hostname }}"}`

	unharmed    = `bystander +: ok=[1-9]\d* +changed=\d+ +unreachable=0 +failed=0`
	unreachable = `victim +: ok=\d+ +changed=\d+ +unreachable=1 +failed=0`
	failed      = `victim +: ok=\d+ +changed=\d+ +unreachable=0 +failed=1`
)

// onVictim returns a task that only the victim runs.
func onVictim(module, argument string) string {
	return fmt.Sprintf("{%s: %q, when: inventory_hostname == 'victim'}", module, argument)
}

func TestHostThatCannotBeReached(t *testing.T) {
	// The lab's server holds its port on 127.0.0.1 alone, so on another address nothing can come to listen there.
	for says, vars := range map[string]func(*testing.T) string{
		"Connection refused": func(*testing.T) string { return "ansible_host=127.0.0.2" },
		"Host key verification failed": func(t *testing.T) string {
			return fmt.Sprint("ansible_port=", testbed.StartSSHD(t).Port)
		},
		"timed out|no shell answered": func(t *testing.T) string {
			mute, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { mute.Close() })
			return fmt.Sprint("ansible_ssh_timeout=1 ansible_port=", mute.Addr().(*net.TCPAddr).Port)
		},
	} {
		t.Run(says, func(t *testing.T) {
			l := newLab(t)
			l.run(4, l.command("", l.pair(vars(t)), last))
			l.wantSaid(says, "stage: connection", unreachable, unharmed)
			l.wantTidy("bystander")
		})
	}
}

func TestHostLostDuringATask(t *testing.T) {
	for name, fault := range map[string]string{
		"its helper is killed": "kill -KILL $PPID",
		"its ssh is killed":    "kill -KILL $(cat {{ lab }}/ssh.pid)",
		"it reboots":           "read -r _ _ _ session _ </proc/$PPID/stat; kill -KILL $session $PPID",
		"it sends garbage":     "for fd in /proc/$PPID/fd/*; do [ $(readlink $fd) != $STREAM ] || yes | head -c 9999 >$fd; done",
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			ssh := l.write("ssh", "#!/bin/sh\necho $$ >"+l.path("ssh.pid")+`; exec ssh "$@"`)
			// The login's shell notes which pipe the helper will answer on.
			shell := l.write("sh", "#!/bin/sh\nexport STREAM=${STREAM:-$(readlink /proc/$$/fd/1)}"+`; exec /bin/sh "$@"`)
			task := onVictim("shell", "echo ran >>{{ lab }}/log; "+fault+"; exec sleep 1000")
			l.run(4, l.command("", l.pair("ansible_ssh_executable="+ssh+" ansible_shell_executable="+shell), task, last))
			l.wantSaid("may have acted", "stage: connection", unreachable, unharmed)
			l.wantContent("log", "ran\n")
			l.wantTidy("bystander")
		})
	}
}

func TestHostLostDuringACopy(t *testing.T) {
	for name, fault := range map[string]string{"the stream is cut": "true", "its helper is killed": "kill -KILL $(cat helper.pid)"} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.check(os.Truncate(l.write("large", ""), 64<<20))
			l.write("out/file", "old")
			// The helper and a part of the file get through.
			ssh := l.write("ssh", "#!/bin/bash\nexec ssh \"$@\" < <(stdbuf -o0 head -c 30M; "+fault+")")
			l.run(4, l.command("", l.pair("ansible_ssh_executable="+ssh),
				onVictim("shell", "echo $PPID >{{ lab }}/helper.pid"), onVictim("copy", "src=large dest={{ lab }}/out/file"), last))
			l.wantSaid("may have acted", unreachable, unharmed)
			l.wantContent("out/file", "old")
			l.wantTidy("bystander file")
		})
	}
}

func TestSourceShrinksDuringACopy(t *testing.T) {
	l := newLab(t)
	l.check(os.Truncate(l.write("large", ""), 128<<20))
	l.write("out/file", "old")
	// The controller can be only a window ahead of what has got through.
	ssh := l.write("ssh", "#!/bin/bash\nexec ssh \"$@\" < <(stdbuf -o0 head -c 30M; truncate -s 1M large; exec cat)")
	l.run(2, l.command("", l.pair("ansible_ssh_executable="+ssh), onVictim("copy", "src=large dest={{ lab }}/out/file"), last))
	l.wantSaid("changed while it was being sent", failed, unharmed)
	l.wantContent("out/file", "old")
	l.wantTidy("bystander file")
}

func TestCommandPrintsGigabytes(t *testing.T) {
	l := newLab(t)
	l.run(2, l.command("", l.pair(""), onVictim("shell", "yes "+strings.Repeat("x", 999)+" | head -c 2G"), last))
	l.wantSaid("printed more than 250 MiB", failed, unharmed)
	l.wantTidy("bystander")
}

func TestDaemonHoldsTheOutput(t *testing.T) {
	l := newLab(t)
	daemon := onVictim("shell", "{ until [ -e {{ lab }}/stop ]; do sleep 0.05; done; touch {{ lab }}/out/lived; } &")
	t.Cleanup(func() { l.write("stop", "") })
	l.run(0, l.command("", l.pair(""), daemon, last))
	l.write("stop", "")
	l.wantTidy("bystander lived victim")
}
