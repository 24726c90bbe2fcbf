//go:build privileged && distros

package system

import (
	"os/exec"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func TestFirewalld(t *testing.T) {
	testbed.Need(t, "firewalld", "dbus-daemon")
	forEachScenario(t, "firewalld", func(t *testing.T) place {
		p := overlayOf("/", "dnf4")(t)
		inRoot := p.command
		// The firewall is that of a network which leads nowhere.
		p.command = func(program string, args ...string) *exec.Cmd {
			return inRoot("unshare", append([]string{"--net", program}, args...)...)
		}
		return p
	})
}
