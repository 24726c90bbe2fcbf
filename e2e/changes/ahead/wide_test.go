package ahead

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// apart gives each host a login of its own.
const apart = "ansible_ssh_extra_args='-o SendEnv={{ inventory_hostname }}'"

// countedSSH returns the setting for an ssh that adds a line to the file logins for each.
func (l *lab) countedSSH() string {
	return "ansible_ssh_executable=" + l.write("ssh", "#!/bin/sh\ncase $* in *' -T '*) echo >>"+l.dir+`/logins; esac; exec ssh "$@"`+"\n")
}

// The first five hosts' tasks end only once all have been logged in to, so this ends only if logins go wider than forks.
func TestLoginsGoWiderThanForksAndActionsDoNot(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.want(l.play(12, `
    - shell: |
        cd {{ dir }}; mkdir -p busy/{{ inventory_hostname }}; ls busy | wc -l >>counts
        until [ $(wc -l <logins) -ge 12 ]; do sleep 0.05; done
        rmdir busy/{{ inventory_hostname }}
      timeout: 60
`, "-e", apart, "-e", l.countedSSH()), 0)
	for count := range strings.FieldsSeq(l.read("counts")) {
		if len(count) > 1 || count > "5" {
			t.Errorf("%s commands ran at once", count)
		}
	}
	if logins := len(l.read("logins")); logins != 12 {
		t.Errorf("%d logins", logins)
	}
}

func TestForksThatWereSetBoundLoginsToo(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.want(l.play(6, "    - shell: wc -l <{{ dir }}/logins >>{{ dir }}/counts\n", "-e", apart, "-e", l.countedSSH(), "-f", "2"), 0)
	if first := strings.Fields(l.read("counts"))[0]; first > "2" {
		t.Errorf("%s logins had begun before any task had ended", first)
	}
}

func TestAServerAtItsDefaultsTurnsNoLoginAway(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.server = testbed.StartSSHD(t, "MaxStartups 10")
	if out := l.want(l.play(40, "    - ping:\n", "-e", apart), 0); out.count("RETRY") > 0 || out.count("ESTABLISH") != 40 {
		t.Errorf("%d logins, of which %d were tried again", out.count("ESTABLISH"), out.count("RETRY"))
	}
}

func TestAnEarlyLoginThatIsRefusedIsNotTriedAgain(t *testing.T) {
	t.Parallel()
	for _, task := range []string{"ping:", "command: 'true'", "copy: {src: large, dest: /nowhere}\n    - ping:"} {
		l := newLab(t)
		if err := os.Truncate(l.write("large", ""), 65<<20); err != nil { // which has no checksum, and so cannot be read ahead
			t.Fatal(err)
		}
		out := l.want(l.play(12, fmt.Sprintf("    - %s\n", task), "-e", apart, "-u", "no-such-account"), 4)
		if out.count("ESTABLISH") != 12 || strings.Count(out.text, "unreachable=1") != 12 {
			t.Errorf("%s\n%s", task, out.text)
		}
	}
}

func TestAFirstRawIsNotPrecededByALogin(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	if out := l.want(l.play(8, "    - raw: 'true'\n", "-e", apart), 0); out.count("SEND") > 0 {
		t.Errorf("a helper was sent:\n%s", out.text)
	}
}
