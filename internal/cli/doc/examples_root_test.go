//go:build privileged

package doc

import (
	"os"
	"os/exec"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func TestExamplesInRoot(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "dnf", "rpmbuild", "createrepo_c", "gpg", "iptables", "ufw", "setcap", "locale-gen", "systemctl", "firewalld", "pacman", "zypper")
	runInRoot(t, "/", inRoot, "testdata/debian.sh", "testdata/rpm.sh", "testdata/pacman.sh")
}

// runInRoot runs examples in a throwaway copy of a tree, after some scripts. They get a network of their own, which
// leads nowhere and has its own firewall.
func runInRoot(t *testing.T, tree string, modules []string, scripts ...string) {
	p := newProject(t)
	root := testbed.NewRootOf(t, tree, p.dir, testbed.Programs(t))
	for _, path := range scripts {
		script, err := os.ReadFile(path)
		must(t, err)
		root.Sh(t, string(script))
	}
	p.run(t, func(program string, args ...string) *exec.Cmd {
		return root.Command("unshare", append([]string{"--net", program}, args...)...)
	}, modules, "-c", "local")
}

// The controller stays outside, since reboot refuses the machine that it runs on.
func TestExamplesInCheckMode(t *testing.T) {
	t.Parallel()
	p, root := newProject(t), testbed.NewRoot(t)
	root.Sh(t, `hostname example-host
		mkdir -p "/lib/modules/$(uname -r)"; cd "/lib/modules/$(uname -r)"
		echo kernel/drivers/net/dummy.ko >modules.builtin # whatever this machine's kernel has`)
	p.hostVars = root.StartSSHD(t).Vars()
	p.run(t, exec.Command, checkedInRoot, "--check")
}
