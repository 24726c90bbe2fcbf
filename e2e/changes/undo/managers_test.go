//go:build privileged && linux

package undo_test

import (
	"os"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func TestWhatPacmanAndZypperAddedIsPlannedAndGoes(t *testing.T) {
	testbed.Need(t, "pacman", "zypper", "rpmbuild", "createrepo_c")
	setup := "mkdir -p /etc/rpm /etc/zypp/repos.d; echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros\n"
	for _, name := range []string{"rpm", "pacman"} {
		script, err := os.ReadFile("../../../internal/cli/doc/testdata/" + name + ".sh")
		if err != nil {
			t.Fatal(err)
		}
		setup += string(script)
	}
	l := newRootLab(t, setup+`pacman -Sy; sed -i s/hello/base/ .PKGINFO; tar -czf base.pkg.tar.gz .PKGINFO; pacman -U --noconfirm base.pkg.tar.gz
zypper -q addrepo --no-gpgcheck /srv/rpms own`)
	const state = "pacman -Q; pacman -Qd || true; rpm -qa; ls /etc/zypp/repos.d"
	for _, c := range [][3]string{
		{"pacman: {name: [hello, base], reason: dependency, reason_for: all}", "hello absent", "base 1-1\nhello 1-1\nbase 1-1\nhello 1-1\nown.repo\n"},
		{"zypper_repository: {name: renamed, repo: 'dir:/srv/rpms'}", "alias own", "base 1-1\nrenamed.repo\n"},
		// This comes last, since zypper cannot read an rpm database that has been emptied.
		{"zypper: {name: hello}", "install hello-1.0-1", "base 1-1\nhello-1.0-1.noarch\nown.repo\n"},
	} {
		l.play("\n    - " + c[0])
		l.says(l.muster(10, "plan site.yml -o site.plan"), c[1])
		l.prints(state, "base 1-1\nown.repo\n", "")
		l.prints(state, c[2], l.muster(0, "apply site.plan"))
		l.prints(state, "base 1-1\nown.repo\n", l.muster(0, "undo --yes"))
	}
}

func TestFirewalldIsPlannedAndTakenBack(t *testing.T) {
	testbed.Need(t, "firewalld", "dbus-daemon")
	l := newRootLab(t, `exec </dev/null >/dev/null 2>&1; mkdir -p /run/dbus; dbus-daemon --system --fork; firewalld --nofork &
until firewall-cmd -q --state; do kill -0 $!; sleep 0.2; done; firewall-cmd --zone=dmz --add-interface=eth7`)
	const state = "firewall-cmd --list-all --zone=work; firewall-cmd --get-active-zones; ls /etc/firewalld/zones"
	before := l.sh(state)
	l.play(`
    - firewalld: {port: 81/tcp, zone: work, state: enabled, permanent: true, immediate: true}
    - firewalld: {service: ssh, zone: work, state: disabled}
    - firewalld: {interface: eth7, zone: work, state: enabled}`)
	l.says(l.muster(10, "plan site.yml"), "port 81/tcp in zone work")
	l.muster(0, "playbook --undoable site.yml")
	l.says(l.sh(state), "ports: 81/tcp", "interfaces: eth7", "work.xml")
	l.prints(state, before, l.muster(0, "undo --yes"))
}
