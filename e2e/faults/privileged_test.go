//go:build privileged

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// machine returns a throwaway machine, and an inventory in which the victim is its account plain, with more variables.
func (l *lab) machine(vars string) (*testbed.Root, string) {
	root := testbed.NewRoot(l.t)
	root.Sh(l.t, `echo "127.0.0.1 $(hostname)" >>/etc/hosts; sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth
		for d in /tmp /var/tmp; do mount -t tmpfs none $d; done`)
	root.AddUser(l.t, "plain", "right", "ALL=(ALL) ALL")
	return root, l.pair(root.StartSSHD(l.t).Vars() + " ansible_user=plain" + vars)
}

func (l *lab) wantTidyMachine(root *testbed.Root, names string) {
	l.t.Helper()
	l.await("left on the machine", "", func() string {
		return root.Sh(l.t, `grep -hE '^[0-9]+ .(muster-helper|sudo|su|doas|dd|sleep). [^Z]' /proc/[0-9]*/stat 2>&- || true
			find /tmp /var/tmp /dev/shm /home/plain -name '*muster*'`)
	})
	l.wantTidy(names)
}

func TestFullDisk(t *testing.T) {
	l := newLab(t)
	root, inventory := l.machine("")
	root.Sh(t, "mount -t tmpfs -o size=256k none /srv; echo old >/srv/file; chown plain /srv/file")
	l.check(os.Truncate(l.write("large", ""), 8<<20))
	l.run(2, l.command("", inventory, onVictim("copy", "src=large dest=/srv/file"), last))
	l.wantSaid("(?i)no space left on device", "stage: execution", failed, unharmed)
	if got := root.Sh(t, "ls -A /srv; cat /srv/file"); got != "file\nold\n" {
		t.Errorf("the disk holds %.80q", got)
	}
	l.wantTidyMachine(root, "bystander")
}

func TestNowhereToRun(t *testing.T) {
	for _, option := range []string{"noexec", "size=64k"} {
		t.Run(option, func(t *testing.T) {
			l := newLab(t)
			root, inventory := l.machine("")
			root.Sh(t, "for d in /tmp /var/tmp /dev/shm /home/plain; do mount -t tmpfs -o "+option+" none $d; done")
			l.run(2, l.command("", inventory, last))
			l.wantSaid("ansible_remote_tmp", "stage: payload", failed, unharmed)
			l.wantTidyMachine(root, "bystander")
		})
	}
}

// TestMoreForksThanProcesses runs muster as an account of its own, since the limit counts all of an account's
// processes and threads, and does not hold for root.
func TestMoreForksThanProcesses(t *testing.T) {
	l := newLab(t)
	programs := testbed.Programs(t)
	root := testbed.NewRoot(t, programs, filepath.Dir(l.dir))
	const hosts = 45
	var inventory string
	for i := range hosts {
		inventory += fmt.Sprintf("host%d %s ansible_ssh_timeout=%d\n", i, l.server.Vars(), 60+i)
	}
	l.command("", inventory, "ping:")
	keys := filepath.Dir(l.server.Config)
	out := root.Sh(t, fmt.Sprintf(`useradd -m -u 54321 limited; cp -R %s /opt/muster; cp -R %s /opt/keys; cd /home/limited
		cp %s/hosts %[3]s/play.yml .; sed -i 's,%[2]s,/opt/keys,' hosts /opt/keys/config; chown -R limited /opt/keys
		prlimit --nproc=48 setpriv --reuid 54321 --regid limited --clear-groups --reset-env \
			env GOMAXPROCS=2 /opt/muster/muster playbook -i hosts -f 50 play.yml`, programs, keys, l.dir))
	if strings.Count(out, "ok: [host") != hosts {
		t.Error(out)
	}
	l.wantTidy("")
}

func TestWaitingForAHostTriesAPasswordOnce(t *testing.T) {
	l := newLab(t)
	root, _ := l.machine("")
	server := root.StartSSHD(t, "PubkeyAuthentication no")
	for _, vars := range []string{"ansible_password=wrong", "ansible_password=right ansible_become=true ansible_become_password=wrong"} {
		l.run(2, l.command("", l.pair(server.Vars()+" ansible_user=plain "+vars), onVictim("wait_for_connection", "timeout=60"), last))
		l.wantSaid("Permission denied|Incorrect sudo password")
	}
	if wrong, right := server.Logged("Failed password"), server.Logged("Accepted password"); wrong != 1 || right != 1 {
		t.Errorf("the server refused %d passwords and accepted %d", wrong, right)
	}
}
