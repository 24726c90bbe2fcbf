//go:build privileged && distros

package system

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

var smallTree = flag.String("small", "", "keep the system with BusyBox in this `folder`")

func TestSmall(t *testing.T) { forEachScenario(t, "small", small) }

// small returns a throwaway system with BusyBox, which is reached through Dropbear.
func small(t *testing.T) place {
	tree := built(t, *smallTree, "small", "etc/alpine-release")
	t.Parallel()
	dir, port := t.TempDir(), testbed.FreePort(t)
	root := testbed.NewRootOf(t, tree, dir)
	if out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/id").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// Dropbear listens by the time that it has gone to the background.
	root.Sh(t, fmt.Sprintf(`mkdir -p /etc/dropbear /etc/skel/.ssh; cp '%s/id.pub' /etc/skel/.ssh/authorized_keys; cp -r /etc/skel/.ssh /root; rm -r /etc/skel/.ssh
		dropbearkey -t ed25519 -f /run/key; dropbear -r /run/key -p 127.0.0.1:%d </dev/null >/dev/null 2>&1`, dir, port))
	write(t, dir+"/ssh", fmt.Sprintf("HostName 127.0.0.1\nPort %d\nUser root\nIdentityFile %s/id\nStrictHostKeyChecking accept-new\n"+
		"UserKnownHostsFile %[2]s/known\nLogLevel error\n", port, dir))
	return place{dir, "ansible_ssh_transfer_method=piped ansible_ssh_args='-F " + dir + "/ssh'", exec.Command}
}

// The scenarios log in as root, who is asked for no password. And ansible-core 2.20 edits no account under BusyBox.
func TestPasswordsAndEditsUnderBusyBox(t *testing.T) {
	p := small(t)
	write(t, p.dir+"/hosts", "target "+p.host)
	adhoc := func(args ...string) string {
		cmd := exec.Command(testbed.Programs(t)+"/muster", append([]string{"adhoc", "target", "-i", p.dir + "/hosts", "-m", "shell"}, args...)...)
		cmd.Env = append(os.Environ(), "HOME="+p.dir)
		out, _ := cmd.CombinedOutput() // what it says is judged
		return string(out)
	}
	adhoc("-a", "adduser -D ops; echo ops:word | chpasswd; echo 'ops ALL=(ALL) ALL' >/etc/sudoers; chmod 440 /etc/sudoers")
	adhoc("-m", "user", "-a", "name=ops comment=Ops shell=/bin/sh home=/tmp")
	if got := adhoc("-a", "grep ops /etc/passwd"); !strings.Contains(got, "ops:x:1000:1000:Ops:/tmp:/bin/sh") {
		t.Error(got)
	}
	for password, want := range map[string]string{"word": "\nroot for ops\n", "wrong": "Incorrect sudo password"} {
		got := adhoc("-b", "-u", "ops", "-e", "ansible_password=word ansible_become_exe=sudo-rs ansible_become_password="+password, "-a", "echo $(id -un) for $SUDO_USER")
		if !strings.Contains(got, want) {
			t.Errorf("with the password %s: %s", password, got)
		}
	}
}
