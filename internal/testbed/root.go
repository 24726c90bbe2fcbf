package testbed

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/base/shell"
)

// Root is a throwaway copy of this machine: an overlay in memory over /, with processes, mounts and a host name of its
// own. Accounts, packages and files can be changed in it freely. It shares the network and the kernel, and keeps
// /sys and /proc/sys read-only. It needs root on Linux, so its tests carry the build tag privileged.
type Root struct{ pid int }

// rootScript runs as the first process of the new namespaces. All that was started in them ends with it.
const rootScript = `set -e
read -r pid rest </proc/self/stat
mount -t tmpfs tmpfs "$0"; cd "$0"; mkdir upper work root
mount -t overlay overlay -o lowerdir="$1",upperdir=upper,workdir=work root; cd root; shift
mount -t proc proc proc; mount -o bind,ro proc/sys proc/sys; mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs dev; mount -t tmpfs -o mode=755 tmpfs run; mkdir dev/pts dev/shm run/sshd run/lock
for d in null zero full random urandom tty; do touch dev/$d; mount --bind /dev/$d dev/$d; done
mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 devpts dev/pts; ln -s pts/ptmx dev/ptmx; chmod 1777 dev/shm
ln -s /proc/self/fd dev/fd; ln -s fd/0 dev/stdin; ln -s fd/1 dev/stdout; ln -s fd/2 dev/stderr
for f in hosts hostname resolv.conf; do [ ! -f /etc/$f ] || { rm -f etc/$f; cp /etc/$f etc/$f; }; done
rm -f root/.bashrc # which could start anything at each login, or wait for a lock that the copy has caught
for dir; do mkdir -p ".$dir"; mount --bind "$dir" ".$dir"; done
mkdir .old; pivot_root . .old; cd /; umount -l .old; rmdir .old
echo "$pid"; cat
`

// NewRoot makes a root that lasts until the test ends. The shared folders are the same inside and out.
func NewRoot(t testing.TB, shared ...string) *Root {
	t.Helper()
	return NewRootOf(t, "/", shared...)
}

// NewRootOf is [NewRoot] over the tree of another system, such as debootstrap makes.
func NewRootOf(t testing.TB, tree string, shared ...string) *Root {
	t.Helper()
	cmd := exec.Command("unshare", "--mount", "--pid", "--uts", "--ipc", "--kill-child", "sh", "-c", rootScript, t.TempDir(), tree)
	cmd.Args = append(cmd.Args, shared...)
	var said strings.Builder
	cmd.Stderr = &said
	life, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	r := &Root{}
	if _, err := fmt.Fscan(bufio.NewReader(out), &r.pid); err != nil {
		t.Fatalf("no throwaway root: %v: %s", cmd.Wait(), said.String())
	}
	t.Cleanup(func() {
		life.Close()
		_ = cmd.Wait()
	})
	return r
}

// Path returns the name by which this process reaches a file inside. Absolute links on the way lead outside.
func (r *Root) Path(inside string) string { return fmt.Sprintf("/proc/%d/root%s", r.pid, inside) }

// Command returns a command that runs inside, as root, in /.
func (r *Root) Command(program string, args ...string) *exec.Cmd {
	enter := []string{"--target", fmt.Sprint(r.pid), "--mount", "--pid", "--uts", "--ipc", program}
	return exec.Command("nsenter", append(enter, args...)...)
}

// Sh runs a script inside and returns its output. The test fails if any command does.
func (r *Root) Sh(t testing.TB, script string) string {
	t.Helper()
	return run(t, r.Command("sh", "-ec", script))
}

// AddUser adds an account with a home. The password and the sudoers rule, such as "ALL=(ALL) ALL", may be empty.
func (r *Root) AddUser(t testing.TB, name, password, rule string) {
	t.Helper()
	r.Sh(t, "useradd --create-home --shell /bin/sh --password '*' "+shell.Quote(name))
	if password != "" {
		r.Sh(t, "printf '%s\\n' "+shell.Quote(name+":"+password)+" | chpasswd -c SHA256")
	}
	if rule != "" {
		check(t, os.WriteFile(r.Path("/etc/sudoers.d/"+name), []byte(name+" "+rule+"\n"), 0o440))
	}
}

// StartSSHD starts a server inside, which takes passwords too. Each option is a line of sshd_config.
func (r *Root) StartSSHD(t testing.TB, options ...string) *SSHD {
	t.Helper()
	inside := strings.TrimSpace(r.Sh(t, `dir=$(mktemp -d /run/sshd.XXXXXX); chmod 755 "$dir"; echo "$dir"`))
	return startSSHD(t, r.Command, r.Path(inside), inside, "root", append(options, "UsePAM no"))
}
