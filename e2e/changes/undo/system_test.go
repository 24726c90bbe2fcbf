//go:build privileged && linux

package undo_test

import (
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/e2e/changes/generate"
	"github.com/muster/muster/internal/testbed"
)

var systems = flag.Uint64("systems", 3, "how many playbooks with accounts, cron and packages to take back")

// newRootLab returns a lab in a throwaway root that has a network of its own, and its journals in the usual places.
func newRootLab(t *testing.T, setup string) *lab {
	l := newLab(t)
	root := testbed.NewRoot(t, l.bin, l.dir)
	root.Sh(t, "touch /run/net; unshare --net=/run/net ip link set lo up")
	l.env, l.alone = append(l.env, "MUSTER_UNDO_DIR=", "HOME=/root"), true
	l.enter = func(program string, args ...string) *exec.Cmd {
		return root.Command("nsenter", append([]string{"--net=/run/net", program}, args...)...)
	}
	l.sh(setup)
	return l
}

func (l *lab) sh(script string) string {
	l.Helper()
	out, err := l.enter("sh", "-ec", script).CombinedOutput()
	if err != nil {
		l.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (l *lab) prints(script, want, told string) {
	l.Helper()
	have := l.sh(script)
	if have == want {
		return
	}
	l.write("want", want)
	l.write("have", have)
	diff, _ := exec.Command("diff", l.dir+"/want", l.dir+"/have").Output()
	l.Fatalf("the host is not as it was:\n%s\n%s", diff, told)
}

const systemState = `cd /etc; cat passwd shadow group gshadow subuid subgid; stat -c '%n %a %U %G' passwd shadow group gshadow
crontab -l 2>&1 || true; dpkg-query -W -f '${db:Status-Abbrev} ${Package} ${Version}\n' | grep '^ii.*gen-' || true; apt-mark showauto 'gen-.*'
find /home/gen-* /var/mail -printf '%p %m %U %G\n' 2>&1 | sort`

func TestGeneratedSystemsAreTakenBack(t *testing.T) {
	testbed.Need(t, "crontab", "dpkg-deb")
	for seed := *firstSeed; seed < *firstSeed+*systems; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l := newRootLab(t, generate.SystemSetup)
			l.env = append(l.env, "MUSTER_UNDO_DIR="+l.journals) // hard links come back only within one mount
			tree, system := l.generate(seed, generate.Options{System: true, Tasks: 24}), l.sh(systemState)
			l.muster(0, "playbook --undoable site.yml")
			changed := l.sh(systemState)
			out := l.muster(0, "undo --yes")
			l.isAs(tree, out)
			l.prints(systemState, system, out)
			l.prints(systemState, changed, l.muster(0, "undo --yes "+l.latest()))
		})
	}
}

func TestAVersionThatIsGoneAndAnAccountThatHasChangedAreNamed(t *testing.T) {
	l := newRootLab(t, generate.SystemSetup)
	l.play(`
    - apt: {name: gen-tool, state: latest}
    - apt: {name: gen-lib}
    - user: {name: gen-ann}`)
	l.muster(0, "playbook --undoable site.yml")
	l.sh(`apt-get -qq install gen-app; sed -i 's/^Version: 1/Version: 0/' /srv/gen-repo/Packages; apt-get -qq update; usermod -c Ann gen-ann`)
	system := l.sh(systemState)
	out := l.muster(16, "undo --yes")
	l.says(out, "cannot take back package gen-tool: no source has version 1", "would also change the package gen-app", "conflict: user gen-ann")
	l.prints(systemState, system, out)
}

// daemon is a service that copies its configuration as it starts.
const daemon = `cat >/etc/init.d/lab <<'END'
#!/bin/sh
### BEGIN INIT INFO
# Provides: lab
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
case $1 in start|restart) cp /etc/lab.conf /run/lab;; stop) rm -f /run/lab;; status) test -f /run/lab;; esac
END
chmod +x /etc/init.d/lab; echo old >/etc/lab.conf
`

func TestServicesMountsAndAccountsComeBackInOrder(t *testing.T) {
	testbed.Need(t, "sudo", "setfacl")
	const state = `cat /run/lab /etc/fstab 2>&1 || true; ls /etc/rc?.d /srv; grep /srv /proc/mounts | sort; getfacl -p /etc/lab.conf 2>&1 || true; cat /etc/passwd
find /home/lab-* -printf '%p %m %U %G\n' 2>&1 | sort`
	for name, c := range map[string]struct{ setup, tasks string }{
		"restart": {"service lab start", `
    - {copy: {dest: /etc/lab.conf, content: new}, notify: Restart}
  handlers:
    - {name: Restart, sysvinit: {name: lab, state: restarted, sleep: 0}}`},
		"start": {"", `
    - sysvinit: {name: lab, state: started, enabled: true}
    - sysvinit: {name: lab, state: restarted, sleep: 0}`},
		"stop": {"service lab start; update-rc.d lab defaults", `
    - sysvinit: {name: lab, state: stopped, enabled: false}
    - file: {path: /etc/lab.conf, state: absent}`},
		"mounts": {"mkdir /srv/b /srv/c; printf 'b /srv/b tmpfs size=1m 0 0\\nc /srv/c tmpfs size=1m 0 0\\n' >/etc/fstab; mount -a", `
    - mount: {path: /srv/a, src: a, fstype: tmpfs, state: mounted}
    - copy: {dest: /srv/a/file, content: new}
    - mount: {path: /srv/b, state: absent}
    - mount: {path: /srv/c, src: c, fstype: tmpfs, opts: "size=2m,noexec", state: mounted}`},
		"a mounted file": {"echo bound >/run/lab; mount --bind /run/lab /etc/lab.conf", `
    - copy: {dest: /etc/lab.conf, content: "a text that is longer\n", unsafe_writes: true}`},
		"a removed account": {"useradd -m lab-old", `
    - user: {name: lab-old, state: absent, remove: true}`},
		"accounts": {"useradd -m lab-old", `
    - user: {name: lab-old, uid: 4321, home: /home/lab-moved, move_home: true}
    - user: {name: lab-new, generate_ssh_key: true, ssh_key_type: ed25519}
    - acl: {path: /etc/lab.conf, entity: lab-new, etype: user, permissions: rw, state: present}
    - {file: {path: /home/lab-new/dir, state: directory}, become: true, become_user: lab-new}
    - copy: {dest: /home/lab-new/dir/file, content: root's, owner: lab-new, group: lab-new}
    - {lineinfile: {path: /home/lab-new/dir/file, line: own}, become: true, become_user: lab-new}`},
	} {
		t.Run(name, func(t *testing.T) {
			l := newRootLab(t, daemon+c.setup)
			l.play(c.tasks)
			before := l.sh(state)
			l.muster(0, "playbook --undoable site.yml")
			after := l.sh(state)
			if after == before {
				t.Fatal("the run changed nothing")
			}
			l.prints(state, before, l.muster(0, "undo --yes"))
			again := "undo --yes " + l.latest()
			if name == "accounts" { // an account's own journal cannot be read before the account is back
				l.says(l.muster(16, again), "cannot take back the changes of lab-new")
				return
			}
			l.prints(state, after, l.muster(0, again))
		})
	}
}

func TestAKernelSettingComesBack(t *testing.T) {
	l := newLab(t)
	l.write("tree/sysctl.conf", "")
	l.play(`
    - sysctl: {name: net.ipv4.ip_default_ttl, value: "77", sysctl_file: "{{ root }}/sysctl.conf"}`)
	// The setting belongs to the network namespace.
	cmd := exec.Command("unshare", "--net", "sh", "-ec", `cd "$1"; ttl=/proc/sys/net/ipv4/ip_default_ttl; echo 66 >$ttl
"$0" playbook --undoable site.yml >&2; cat $ttl; "$0" undo --yes >&2; cat $ttl`, l.bin+"/muster", l.dir)
	var said strings.Builder
	cmd.Env, cmd.Stderr = append(cmd.Environ(), l.env...), &said
	if out, err := cmd.Output(); string(out) != "77\n66\n" {
		t.Errorf("the setting was %q: %v\n%s", out, err, said.String())
	}
	l.holds("tree/sysctl.conf", "")
}

// manager stands in for systemd, which a throwaway root cannot run. The real systemctl still enables and masks.
const manager = `printf '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n' | tee /lib/systemd/system/lab.service >/lib/systemd/system/other.service
echo old >/etc/lab.conf; cp /etc/lab.conf /run/lab
cat >/usr/local/bin/systemctl <<'END'
#!/bin/sh
state=inactive; test -f "/run/$3" && state=active
case $1 in
show) printf 'LoadState=loaded\nActiveState=%s\n' $state;;
is-active) echo $state;;
start|restart) cp /etc/lab.conf "/run/$3";;
stop) rm "/run/$3";;
daemon-reload) ;;
*) exec /bin/systemctl "$@";;
esac
END
chmod +x /usr/local/bin/systemctl`

func TestUnitsComeBack(t *testing.T) {
	testbed.Need(t, "/bin/systemctl")
	const state = `tail /run/lab /run/other 2>&1 || true; find /etc/systemd/system -type l | sort`
	l := newRootLab(t, manager)
	l.play(`
    - {copy: {dest: /etc/lab.conf, content: new}, notify: Restart}
    - systemd: {name: other, state: started, enabled: true}
    - systemd: {name: cron, masked: true}
  handlers:
    - {name: Restart, systemd: {name: "{{ item }}", state: restarted, daemon_reload: true}, loop: [lab, other]}`)
	before := l.sh(state)
	l.muster(0, "playbook --undoable site.yml")
	out := l.muster(0, "undo --yes")
	l.says(out, "stop service other", "disable unit other", "unmask unit cron", "then restart service lab")
	l.prints(state, before, out)
}

func TestWhatPipAndDnfAddedGoesAndTheRestIsNamed(t *testing.T) {
	testbed.Need(t, "dnf", "rpmbuild", "/usr/bin/pip3")
	l := newRootLab(t, `mkdir /srv/packages; cd /srv/packages
for package in old-1 old-2 new-1; do name=lab${package%-*} version=${package#*-}; info=$name-$version.dist-info
	mkdir $info; printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' $name $version >$info/METADATA
	printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL; : >$info/RECORD
	/usr/bin/python3 -m zipfile -c $name-$version-py3-none-any.whl $info
done
/usr/bin/pip3 install -q --break-system-packages --no-index --find-links . labold==1
printf 'Name: labnew\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\nBuildArch: noarch\n%%description\n%%files\n' >spec
rpmbuild --quiet -bb --define '_rpmdir /srv/packages' spec; mkdir -p /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever; rpm --initdb`)
	l.play(`
    - pip: {name: "{{ item }}", executable: /usr/bin/pip3, break_system_packages: true, extra_args: --no-index --find-links /srv/packages}
      loop: [labnew, labold==2]
    - dnf: {name: /srv/packages/noarch/labnew-1-1.noarch.rpm, disable_gpg_check: true, releasever: "1"}`)
	l.muster(0, "playbook --undoable site.yml")
	out := l.muster(16, "undo --yes")
	l.says(out, "remove rpm package labnew.noarch", "cannot take back pip package labold: it was at 1")
	l.prints("/usr/bin/pip3 list --format=freeze | grep ^lab; rpm -qa", "labold==2\n", out)
}
