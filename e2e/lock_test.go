//go:build privileged

package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// The host is a throwaway root, so that the runs of other tests are not on it.
func TestRunsMeetOnAHost(t *testing.T) {
	p := newRecordedProject(t)
	root := testbed.NewRoot(t, p.dir)
	root.AddUser(t, "visitor", "", "")
	server := root.StartSSHD(t)
	p.check(os.WriteFile(filepath.Join(p.dir, "hosts"), []byte("a "+server.Vars()+"\nb "+server.Vars()+" ansible_user=visitor\n"), 0o600))
	for name, tasks := range map[string]string{
		"hold.yml": `shell: "cd ` + p.dir + `; touch begun; while [ -e begun ] && [ ! -e go ]; do sleep 0.05; done"`,
		"ping.yml": "{ping: , notify: Restart}", "raw.yml": "raw: id",
	} {
		play := "- {hosts: all, gather_facts: false, tasks: [" + tasks + "], handlers: [{name: Restart, debug: }]}"
		p.check(os.WriteFile(filepath.Join(p.dir, name), []byte(play), 0o600))
	}
	playbook := func(args ...string) *exec.Cmd {
		cmd := p.muster(append([]string{"playbook", "-i", "hosts"}, args...)...)
		cmd.Env = append(cmd.Env, "MUSTER_HOST_NOTICE=1")
		return cmd
	}
	// Two logins of one run do not keep each other off.
	p.expect(playbook("ping.yml", "--lock"), 0, `\A\nPLAY`)

	holder := p.untilBegun(playbook("hold.yml", "-l", "a"))
	id := p.runs(p.muster())[0].ID
	p.expect(playbook("ping.yml", "-l", "a"), 0, `a is also in use by muster run `+id+`, "hold.yml by root on .*" \(uid 0, process \d+\)`)
	p.expect(playbook("ping.yml", "-l", "b"), 0, `b is also in use by muster run `+id+` of another account \(uid 0,`)
	p.expect(playbook("ping.yml", "-l", "a", "--lock"), 4, `(?s)The host is in use by muster run `+id+`.*"all": a\n  to finish`)
	p.expect(playbook("raw.yml", "-l", "a", "--lock"), 4, `The host is in use`)

	waiter := playbook("ping.yml", "-l", "a", "--lock=5m")
	said, err := waiter.StderrPipe()
	p.check(err)
	p.check(waiter.Start())
	if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "Waiting for up to 5m") {
		t.Errorf("it said %q", line)
	}
	p.check(holder.Process.Kill()) // a lock must not outlive its run
	_ = holder.Wait()
	p.check(waiter.Wait())
}
