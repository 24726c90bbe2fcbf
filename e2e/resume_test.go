package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// gated is a rolling deploy in which each host waits, after its change, until the file "go" exists.
const gated = `- hosts: all
  gather_facts: false
  serial: 1
  tasks:
    - {name: Install, copy: "dest={{ inventory_hostname }}.code content=2", notify: Restart}
    - {name: Wait, shell: "touch begun; while [ -e begun ] && [ ! -e go ]; do sleep 0.05; done"}
  handlers:
    - {name: Restart, shell: "echo {{ inventory_hostname }} >>restarts"}
`

// expect runs a command, and requires its exit code and a pattern in its output.
func (p recordedProject) expect(cmd *exec.Cmd, code int, pattern string) {
	p.Helper()
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile(pattern).Match(out) {
		p.Fatalf("%s: %v, want %d and %s:\n%s", cmd.Args[1:], cmd.ProcessState, code, pattern, out)
	}
}

func TestARunThatIsEndedEarlyIsResumed(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(recordedProject, *exec.Cmd)
		code int
		// says is in the run's last lines, and shows in its record.
		says, shows string
	}{
		"killed": {
			func(p recordedProject, cmd *exec.Cmd) { p.check(cmd.Process.Kill()) }, -1, "", `(?s)"all": a, b\n  owed the handler "Restart": a\n`,
		},
		"cancelled": {
			func(p recordedProject, cmd *exec.Cmd) { p.check(cmd.Process.Signal(syscall.SIGTERM)) }, 99,
			`(?s)a: 1 changed; cut short in "Wait".*owed the handler "Restart": a\n`, `a +indeterminate +0 +1 +0 +0 +0 +0 +0 +Install`,
		},
		"stopped": {
			func(p recordedProject, _ *exec.Cmd) {
				p.expect(p.muster("runs", "stop"), 0, "will end after its current batch")
				p.check(os.WriteFile(filepath.Join(p.dir, "go"), nil, 0o600))
			}, 15, `stopped after a batch.*\n  unfinished in the play "all": b\n  to finish`, `cancelled/execution/15 +1 successful, 1 not started; 1 unfinished`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newRecordedProject(t)
			p.check(os.WriteFile(filepath.Join(p.dir, "wait.yml"), []byte(gated), 0o600))
			cmd := p.waiting()
			p.expect(p.muster("resume"), 1, "is still going")
			c.end(p, cmd)
			_ = cmd.Wait()
			if out := fmt.Sprint(cmd.Stdout); cmd.ProcessState.ExitCode() != c.code || !regexp.MustCompile(c.says).MatchString(out) {
				t.Fatalf("%v:\n%s", cmd.ProcessState, out)
			}
			p.expect(p.muster("runs", "show"), 0, c.shows)
			first := p.runs(p.muster())[0].ID
			p.check(os.WriteFile(filepath.Join(p.dir, "go"), nil, 0o600))
			p.expect(p.muster("resume"), 0, "PLAY RECAP")
			if restarts, _ := os.ReadFile(filepath.Join(p.dir, "restarts")); string(restarts) != "a\nb\n" {
				t.Errorf("the handler ran on %q", restarts)
			}
			p.expect(p.muster("resume", first), 1, "has been resumed already")
		})
	}
}

func TestTheRecordNamesTheCommit(t *testing.T) {
	testbed.Need(t, "git")
	p := newRecordedProject(t)
	commit := exec.Command("sh", "-ec", "echo state >.gitignore; git init -q; git add .; git -c user.name=a -c user.email=a@a commit -qm 1")
	commit.Dir = p.dir
	p.check(commit.Run())
	for _, want := range []string{`commit +[0-9a-f]{40}\n`, `commit +[0-9a-f]{40}, with changes`} {
		p.expect(p.playbook("quick.yml"), 0, "")
		p.expect(p.muster("runs", "show"), 0, want)
		p.check(os.WriteFile(filepath.Join(p.dir, "touch.yml"), nil, 0o600))
	}
}
