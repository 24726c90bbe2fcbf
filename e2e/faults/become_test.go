//go:build privileged

package faults

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

const admitted = " ansible_become=true ansible_become_password=right"

// TestBecomeOnOddMachines starts root's helper, has it go stale, and leaves jobs that outlive every helper.
func TestBecomeOnOddMachines(t *testing.T) {
	sudoers := func(defaults string) string { return "echo 'Defaults " + defaults + "' >/etc/sudoers.d/odd" }
	for name, c := range map[string]struct{ setUp, vars string }{
		"requiretty": {setUp: sudoers("requiretty, !use_pty")},
		"use_pty":    {setUp: sudoers("use_pty")},
		"logging":    {setUp: sudoers("log_input, log_output")},
		"su":         {"echo root:right | chpasswd -c SHA256", " ansible_become_method=su"},
		"doas":       {"echo permit plain >/etc/doas.conf", " ansible_become_method=doas"},
		"bash":       {setUp: "ln -sf bash /bin/sh"},
		"busybox":    {setUp: "for name in sh dd head chmod rm uname; do ln -sf $(command -v busybox) $(command -v $name); done"},
		"hidepid":    {setUp: "mount -o remount,hidepid=2 /proc"},
		"no proc":    {setUp: "mount -t tmpfs none /proc"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			root, inventory := l.machine(admitted + c.vars)
			root.Sh(t, "chmod 777 /srv; "+c.setUp)
			job := func(become bool) string {
				return fmt.Sprintf(`{shell: "until [ -e /go ]; do sleep 0.05; done; touch /srv/$(id -un)", async: 600, poll: 0, `+
					`vars: {ansible_become: %v}, when: inventory_hostname == 'victim'}`, become)
			}
			l.run(0, l.command("", inventory, onVictim("shell", "echo EDITED=yes >>/etc/environment"), job(true), job(false)))
			root.Sh(t, "touch /go; [ -e /proc/self ] || umount /proc")
			l.await("the jobs' files", "plain\nroot\n", func() string { return root.Sh(t, "ls /srv") })
			l.wantTidyMachine(root, "")
		})
	}
}

// A helper of root's cannot be signalled by the one that started it, so it must see for itself that its task is over.
func TestRootsTaskEndsWithTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		fault  string
		signal syscall.Signal
		code   int
		says   []string
	}{
		"Ctrl-C":                     {"true", syscall.SIGINT, 99, nil},
		"SIGKILL":                    {"true", syscall.SIGKILL, -1, nil},
		"its helper is killed":       {"kill -KILL $PPID", 0, 2, []string{"may have acted", "stage: execution", failed, unharmed}},
		"the first helper is killed": {"kill -KILL $(cat /tmp/first)", 0, 4, []string{"may have acted", "stage: connection", unreachable, unharmed}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			root, inventory := l.machine(admitted)
			first := `{shell: "echo $PPID >/tmp/first", vars: {ansible_become: false}, when: inventory_hostname == 'victim'}`
			cmd := l.command("", inventory, first, onVictim("shell", "touch /began; "+c.fault+"; exec sleep 1000"), last)
			l.check(cmd.Start())
			left := "bystander"
			if c.signal != 0 {
				l.awaitFile(root.Path("/began"))
				l.check(cmd.Process.Signal(c.signal))
				left = ""
			}
			l.wantExit(cmd, c.code)
			l.wantSaid(c.says...)
			l.wantTidyMachine(root, left)
		})
	}
}

func TestWrongSudoPassword(t *testing.T) {
	l := newLab(t)
	root, inventory := l.machine(" ansible_become=true ansible_become_password=wrong")
	l.run(2, l.command("", inventory, last))
	l.wantSaid("Incorrect sudo password", "stage: become", failed, unharmed)
	l.wantTidyMachine(root, "bystander")
}

func TestTranslatedPrompt(t *testing.T) {
	for _, method := range []string{"sudo", "su"} {
		t.Run(method, func(t *testing.T) {
			l := newLab(t)
			root, inventory := l.machine(admitted + " ansible_become_method=" + method + " ansible_become_exe='env LC_ALL=de_DE " + method + "'")
			// Small systems come without translations, so PAM gets one of its own.
			root.Sh(t, "mkdir -p /usr/share/locale/de/LC_MESSAGES")
			if err := os.WriteFile(root.Path("/usr/share/locale/de/LC_MESSAGES/Linux-PAM.mo"), catalog("Password: ", "Passwort: "), 0o644); err != nil {
				t.Fatal(err)
			}
			asked := root.Sh(t, `echo root:right | chpasswd -c SHA256; localedef -i de_DE -f ISO-8859-1 de_DE
				setpriv --reuid plain env LC_ALL=de_DE su root 2>&1 || true`)
			if !strings.Contains(asked, "Passwort") {
				t.Fatalf("su asks %q", asked)
			}
			l.run(0, l.command("", inventory, onVictim("shell", "[ $(id -u) = 0 ]")))
			l.run(2, l.command("", inventory, "{ping: , vars: {ansible_become_password: wrong}}", last))
			l.wantSaid("stage: become", failed, unharmed)
			l.wantTidyMachine(root, "bystander")
		})
	}
}

// catalog returns a message catalog of gettext that translates one text.
func catalog(from, to string) []byte {
	const header = 44 // with both tables
	fields := []uint32{0x950412de, 0, 1, 28, 36, 0, 0, uint32(len(from)), header, uint32(len(to)), header + uint32(len(from)) + 1}
	data, _ := binary.Append(nil, binary.LittleEndian, fields)
	return append(data, from+"\x00"+to+"\x00"...)
}
