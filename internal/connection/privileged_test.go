//go:build privileged

package connection_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection"
	"github.com/muster/muster/internal/host/external"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/testbed"
	"github.com/muster/muster/internal/wire"
)

const password = `s3cret '$x" \`

// estate is a machine with an account that needs no password for sudo, one that does, and one that may not use it.
func estate(t *testing.T) (*testbed.Root, *testbed.SSHD, *bed) {
	t.Helper()
	t.Parallel()
	root := testbed.NewRoot(t)
	root.Sh(t, `echo "127.0.0.1 $(hostname)" >>/etc/hosts; sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth
		sed -i /pam_faildelay/d /etc/pam.d/*; echo 'FAIL_DELAY 0' >>/etc/login.defs`)
	root.AddUser(t, "trusted", "", "ALL=(ALL) NOPASSWD: ALL")
	root.AddUser(t, "asked", password, "ALL=(ALL) ALL")
	root.AddUser(t, "plain", password, "")
	return root, root.StartSSHD(t), newBed(t, connection.Options{})
}

func TestSudo(t *testing.T) {
	root, server, b := estate(t)
	root.Sh(t, "for d in /tmp /var/tmp; do mount -t tmpfs none $d; done") // or the files of other tests would show
	as := func(login string, pairs ...any) *connection.Conn {
		return b.ssh(server, append([]any{"user", login, "become", true}, pairs...)...)
	}
	wantOutput(t, as("trusted"), "echo $(id -un) $HOME $SUDO_USER", "root /root trusted")
	wantOutput(t, as("trusted", "become_user", "plain"), "echo $(id -un) $HOME $(umask)", "plain /home/plain 0022")
	wantOutput(t, as("trusted", "become_user", "plain", "become_flags", "-i"), "pwd", "/home/plain")
	// Root runs the first helper's own file, and takes it over. Any other user gets a copy.
	const program = "stat -Lc '%U:%a %h %i' /proc/$PPID/exe"
	lent := sh(t, b.ssh(server, "user", "trusted"), program)
	if wantOutput(t, as("trusted"), program, lent); !strings.HasPrefix(lent, "root:555 0 ") {
		t.Errorf("the helper's owner, mode, links and inode are %s", lent)
	}
	wantOutput(t, as("trusted", "become_user", "plain"), "stat -Lc %U:%a /proc/$PPID/exe", "plain:700")
	b.wantTraced("-u root", 1)
	b.wantTraced("SEND", 1)

	wantOutput(t, as("trusted", "become_user", "plain", "sudo_chdir", "/usr"), "pwd", "/usr")
	wantOutput(t, as("asked", "become_password", password), "id -un", "root")
	wantOutput(t, as("asked", "become_password", password, "become_flags", "-H"), "id -un", "root") // it asks on the terminal
	wantFailure(t, as("asked"), "true", diag.Become, "Missing sudo password")
	wantFailure(t, as("asked", "become_flags", "-H"), "true", diag.Become, "Missing sudo password")
	wantFailure(t, as("asked", "become_password", "wrong"), "true", diag.Become, "Incorrect sudo password")
	wantFailure(t, as("plain", "become_password", password), "true", diag.Become, "sudoers")
	wantFailure(t, as("trusted", "become_user", "no-one"), "true", diag.Become, "unknown user")
	wantFailure(t, as("trusted", "become_exe", "no-sudo"), "true", diag.Become, "no-sudo")
	b.wantTraced("s3cret", 0)

	wantFailure(t, as("trusted"), "kill -KILL $PPID", diag.Execution, "may have acted")
	wantOutput(t, as("trusted"), "id -un", "root")
	b.Close()
	eventually(t, "nothing was left", func() bool {
		return root.Sh(t, "grep -lE '^(muster-helper|sudo)$' /proc/[0-9]*/comm | grep -v '^/proc/1/' | while read -r f; do "+
			"grep -L '^State:.Z' ${f%comm}status; done; find /tmp /var/tmp /home -maxdepth 2 -name '.muster-*'") == ""
	})
}

// Where the first helper's process id is another program's, as it may be in another namespace, that one must not run.
func TestRootBorrowsOnlyFromItsOwnHelper(t *testing.T) {
	root, server, b := estate(t)
	root.Sh(t, `cat >/usr/local/bin/elsewhere <<'END'
#!/bin/sh
exec sudo unshare --mount sh -c 'mkdir -p /srv/fake/fd; ln -s /usr/bin/false /srv/fake/exe; mount --bind /srv/fake /proc/$0; exec sudo "$@"' $PPID "$@"
END
chmod 755 /usr/local/bin/elsewhere`)
	conn := b.ssh(server, "user", "trusted", "become", true, "become_exe", "elsewhere")
	wantOutput(t, conn, "ls /srv/fake; stat -Lc %U:%a /proc/$PPID/exe", "exe\nfd\nroot:700")
}

func TestRootTrustsOnlyItsOwnCache(t *testing.T) {
	root, server, b := estate(t)
	root.Sh(t, "install -d -o trusted /theirs; install -d -m 1777 /shared")
	runsFrom := func(cache string) string {
		conn := b.ssh(server, "user", "trusted", "become", true, "muster_helper_cache", cache)
		defer conn.Reset(t.Context())
		return sh(t, conn, "stat -Lc %U:%h /proc/$PPID/exe")
	}
	const sent, kept = "root:0", "root:1"
	for _, step := range []struct{ before, cache, want string }{
		{"", "/shared", sent},
		{"", "/shared", kept},
		{"cp -p /shared/.muster-helper-0-* /theirs", "/theirs", sent},
		{"chown trusted /shared/.muster-helper-0-*", "/shared", sent},
		{"", "/shared", kept},
	} {
		root.Sh(t, step.before)
		if got := runsFrom(step.cache); got != step.want {
			t.Errorf("%+v: the helper's owner and links are %s", step, got)
		}
	}
}

func TestSudoWithStrictDefaults(t *testing.T) {
	root, server, b := estate(t)
	for _, defaults := range []string{"requiretty, use_pty", "pwfeedback, lecture=always, passprompt=Passwort:", "log_input, log_output"} {
		root.Sh(t, "echo 'Defaults "+defaults+"' >/etc/sudoers.d/strict")
		conn := b.ssh(server, "user", "asked", "become", true, "become_password", password)
		wantOutput(t, conn, "id -un", "root")
		conn.Reset(t.Context())
	}
}

func TestBecomeSeesEditsAtOnce(t *testing.T) {
	_, server, b := estate(t)
	asRoot := b.ssh(server, "user", "trusted", "become", true)
	asPlain := b.ssh(server, "user", "trusted", "become", true, "become_user", "plain")
	wantOutput(t, asPlain, "id -Gn", "plain")
	sh(t, asRoot, "useradd someone; usermod -aG adm plain")
	wantOutput(t, asPlain, "id -Gn", "plain adm")
	sh(t, asRoot, "true")
	b.wantTraced("BECOME sudo", 3) // someone else's account does not concern root

	var said []any
	edit := shellCall(`echo 'session required pam_env.so' >>/etc/pam.d/sudo; echo EDITED=yes >>/etc/environment; grep -c EDITED /etc/environment`)
	err := asRoot.CallAll(t.Context(), []*wire.Call{edit, shellCall("echo $EDITED")}, func(_ int, r *wire.Result) {
		said = append(said, r.Values.At("stdout"))
	})
	if got := value.Repr(value.ListOf(said)); err != nil || got != "['1', 'yes']" {
		t.Errorf("got %s, %v", got, err)
	}
	sh(t, asRoot, "rm /etc/sudoers.d/trusted")
	wantFailure(t, asRoot, "true", diag.Become, "sudo")
}

func TestSuAndDoas(t *testing.T) {
	root, server, b := estate(t)
	root.Sh(t, "printf 'permit nopass trusted\\npermit asked\\n' >/etc/doas.conf")
	for _, method := range []string{"su", "doas"} {
		as := func(password string) *connection.Conn {
			return b.ssh(server, "user", "asked", "become", true, "become_method", method, "become_user", "plain", "become_password", password)
		}
		wantOutput(t, as(password), "id -un", "plain")
		wantFailure(t, as("wrong"), "true", diag.Become, "Incorrect "+method+" password")
		wantFailure(t, as(""), "true", diag.Become, "Missing "+method+" password")
	}
	wantOutput(t, b.ssh(server, "user", "trusted", "become", true, "become_method", "doas"), "id -un", "root")
}

// shadow's su, which Debian does not ship, refuses an input that is no terminal.
func TestSuThatNeedsATerminal(t *testing.T) {
	root, server, b := estate(t)
	root.Sh(t, `printf '#!/bin/sh\n[ -t 0 ] || { echo "su: muss von einem Terminal gestartet werden" >&2; exit 1; }; exec su "$@"' >/usr/local/bin/picky
		chmod 755 /usr/local/bin/picky`)
	as := func(login, program, password string) *connection.Conn {
		return b.ssh(server, "user", login, "become", true, "become_method", "su", "become_exe", program, "become_user", "plain", "become_password", password)
	}
	wantOutput(t, as("asked", "picky", password), "id -un", "plain")
	wantFailure(t, as("asked", "picky", "wrong"), "true", diag.Become, "Incorrect su password")
	wantOutput(t, as("trusted", "sudo su -", ""), "id -un", "plain")
}

func TestRefusedPasswordIsSentOnce(t *testing.T) {
	root, target, b := estate(t)
	for _, rule := range []string{"MaxAuthTries 6", "MaxAuthTries 1"} {
		server := root.StartSSHD(t, rule, "PubkeyAuthentication no", "LogLevel VERBOSE")
		wrong := []any{"user", "plain", "password", "wrong", "ssh_retries", 2}
		conns := []*connection.Conn{
			b.ssh(server, wrong...),
			b.ssh(server, append(wrong, "ssh_args", "-q")...),
			b.ssh(target, append(wrong, "ssh_extra_args", through(server, "-q -l plain"))...),
		}
		for _, conn := range conns {
			_, viaRaw := conn.Raw(t.Context(), "true", nil, nil)
			_, viaHelper := conn.Call(t.Context(), shellCall("true"))
			if !connection.PasswordRefused(viaRaw) || !connection.PasswordRefused(viaHelper) {
				t.Errorf("%s: got %v and %v", rule, viaRaw, viaHelper)
			}
		}
		wantVisits(t, server, 2*len(conns))
	}
}

func TestSSHPassword(t *testing.T) {
	_, server, b := estate(t)
	as := func(password string) *connection.Conn {
		return b.ssh(server, "user", "plain", "password", password, "ssh_args", "-o PubkeyAuthentication=no", "ssh_retries", 2)
	}
	wantOutput(t, as(password), "id -un", "plain")
	wantFailure(t, as("wrong"), "true", diag.Connection, "Permission denied")
	b.wantTraced("ESTABLISH", 2)
	b.wantTraced("s3cret", 0)
}

func TestJobUnderSudo(t *testing.T) {
	root, server, b := estate(t)
	conn := b.ssh(server, "user", "trusted", "become", true)
	if _, err := conn.Start(t.Context(), shellCall("until [ -e /go ]; do sleep 0.01; done; id -un >/who"), time.Minute); err != nil {
		t.Fatal(err)
	}
	b.Close()
	root.Sh(t, "touch /go")
	eventually(t, "the job finished", func() bool { return root.Sh(t, "cat /who 2>&- || true") == "root\n" })
}

func TestHostileFolders(t *testing.T) {
	root, server, b := estate(t)
	conn := b.ssh(server, "user", "plain")
	root.Sh(t, "for d in /tmp /home/plain; do mount -t tmpfs -o noexec none $d; done; mount -t tmpfs -o size=64k none /var/tmp")
	if exe := sh(t, conn, "readlink /proc/$PPID/exe"); !strings.HasPrefix(exe, "/dev/shm/") {
		t.Errorf("the helper runs from %s", exe)
	}
	binary := (&external.Request{Name: "own", Style: string(external.JSONFile), Args: &value.Dict{}}).Call(wire.TextPayload("#!/bin/sh\necho '{\"ran\": true}'\n"))
	if result, err := conn.Call(t.Context(), binary); err != nil || result.Values.At("ran") != true {
		t.Errorf("a module that is a program gave %+v, %v", result, err)
	}
	conn.Reset(t.Context())
	root.Sh(t, "mount -t tmpfs -o noexec none /dev/shm")
	wantFailure(t, conn, "true", diag.Payload, "ansible_remote_tmp")
	if left := root.Sh(t, "find /tmp /var/tmp /dev/shm /home/plain -type f"); left != "" {
		t.Errorf("left behind: %s", left)
	}
	for secret, want := range map[string]string{password: "root\n", "wrong": "Incorrect sudo password"} {
		out, err := b.ssh(server, "user", "asked", "become", true, "become_password", secret, "remote_tmp", "/").Raw(t.Context(), "id -un", nil, nil)
		if err != nil {
			out.Stdout = err.Error()
		}
		if out.Stdout != want {
			t.Errorf("raw gave %+v", out)
		}
	}
}

func TestChrootWithoutProc(t *testing.T) {
	t.Parallel()
	root := testbed.NewRoot(t)
	root.Sh(t, "echo inside >/marker; mount -t tmpfs none /tmp; umount -l /proc")
	b := newBed(t, connection.Options{})
	conn := b.conn("connection", "community.general.chroot", "host", root.Path("/"))
	wantOutput(t, conn, "cat /marker; ls -A /tmp", "inside")
	if _, err := conn.Call(t.Context(), &wire.Call{Module: "needs_the_full_helper"}); err != nil {
		t.Error(err)
	}
	b.Close()
	if left, _ := os.ReadDir(filepath.Join(root.Path("/tmp"))); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
