//go:build privileged && linux

package undo_test

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/internal/testbed"
)

// sshHost has the throwaway root run an sshd as a service, and let admin in by a key, with sudo. The client keeps a
// control master, which a confirmation must not ride.
const sshHost = `useradd --create-home --password '*' admin; echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
ssh-keygen -q -t ed25519 -N '' -f /run/host_key; ssh-keygen -q -t ed25519 -N '' -f /run/key
install -d -o admin /home/admin/.ssh; install -o admin /run/key.pub /home/admin/.ssh/authorized_keys
printf 'HostKey /run/host_key\nPidFile /run/lab.pid\nUsePAM no\nListenAddress 127.0.0.1\n' >/etc/ssh/sshd_config
printf 'User admin\nIdentityFile /run/key\nStrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nKexAlgorithms curve25519-sha256\n' >/run/config
cat >/etc/init.d/lab <<'END'
#!/bin/sh
case $1 in
start) /usr/sbin/sshd </dev/null >/dev/null 2>&1 || exit; until test -s /run/lab.pid; do sleep 0.1; done;;
stop) kill $(cat /run/lab.pid); while test -f /run/lab.pid; do sleep 0.1; done;;
restart) $0 stop; $0 start;;
status) test -f /run/lab.pid;;
esac
END
chmod +x /etc/init.d/lab; service lab start`

const (
	throughMaster = "ansible_ssh_args='-F /run/config -o ControlMaster=auto -o ControlPersist=60 -S /run/master'"
	getsIn        = "ssh -F /run/config -o BatchMode=yes -o ConnectTimeout=2 127.0.0.1 sudo -n true"
)

var lockouts = map[string]string{
	"sshd_config": `
    - {lineinfile: {path: /etc/ssh/sshd_config, line: Nonsense yes}, notify: Restart}
  handlers:
    - {name: Restart, sysvinit: {name: lab, state: restarted, sleep: 0}}`,
	"key": `
    - {copy: {dest: /home/admin/.ssh/authorized_keys, content: ""}, vars: {ansible_become: false}}`,
	"sudoers": `
    - copy: {dest: /etc/sudoers.d/admin, content: "admin ALL=(ALL NOPASSWD: ALL\n"}`,
	"firewall": `
    - iptables: {chain: INPUT, protocol: tcp, destination_port: "22", syn: match, jump: DROP}`,
	"ufw": `
    - ufw: {state: enabled, default: deny}
    - lineinfile: {path: /etc/ufw/before.rules, regexp: "-i lo -j ACCEPT", line: "-A ufw-before-input -i lo -p udp -j ACCEPT"}
    - ufw: {state: reloaded}`,
	"firewall by a command, cutting the run's own login": `
    - command: iptables -P INPUT DROP
    - copy: {dest: "{{ root }}/late", content: new}`,
}

func newSSHLab(t *testing.T) *lab {
	testbed.Need(t, "/usr/sbin/sshd", "sudo", "iptables", "ufw")
	l := newRootLab(t, sshHost)
	l.write("hosts.ini", "one ansible_host=127.0.0.1 ansible_become=true root="+l.tree+" "+throughMaster+"\n")
	return l
}

func TestALockedOutHostTakesTheRunBack(t *testing.T) {
	for name, tasks := range lockouts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newSSHLab(t)
			l.play(`
    - copy: {dest: "{{ root }}/file", content: new}` + tasks)
			before := l.state()
			out := l.muster(2, "playbook --confirm-within 8s site.yml")
			l.says(out, "No new login got through within 8s, so the host has taken the run back")
			l.sh(getsIn)
			l.isAs(before, out)
		})
	}
}

func TestTheTimerOutlivesTheController(t *testing.T) {
	l := newSSHLab(t)
	l.play(strings.Replace(lockouts["sshd_config"], "\n  handlers:", `
    - meta: flush_handlers
    - copy: {dest: "{{ root }}/broken", content: new}
    - pause: {minutes: 10}
  ignore_errors: true
  handlers:`, 1))
	cmd := l.command("playbook", "--confirm-within", "8s", "site.yml")
	l.must(cmd.Start())
	l.await("the run", func() bool { _, err := os.Stat(l.tree + "/broken"); return err == nil })
	l.must(syscall.Kill(descendants(cmd.Process.Pid)[0], syscall.SIGKILL)) // the command is nsenter, and this its child
	_ = cmd.Wait()
	l.await("the host", func() bool { return l.enter("sh", "-c", getsIn).Run() == nil })
	l.holds("tree/broken", "")
}

func (l *lab) await(what string, holds func() bool) {
	l.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("%s did not get there", what)
		}
	}
}
