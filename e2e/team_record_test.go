package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func TestATeamsRecord(t *testing.T) {
	p, server := newRecordedProject(t), testbed.StartPostgres(t, "log_statement=mod")
	url := server.NewDatabase(t)
	team := func(cmd *exec.Cmd) *exec.Cmd {
		cmd.Env = append(cmd.Env, "MUSTER_RECORD_URL="+url, "MUSTER_RECORD_OUTPUT=1")
		return cmd
	}
	says := func(cmd *exec.Cmd, want string) {
		t.Helper()
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), want) || strings.Contains(string(out), server.Password) {
			t.Errorf("%s: want %q in\n%s", cmd, want, out)
		}
	}
	p.check(p.playbook("quick.yml").Run())
	says(team(p.muster("runs", "import")), "Copied 1 run from")
	says(team(p.muster("runs", "import")), "Copied 0 runs")
	says(p.muster("runs", "import", url), "Name the PostgreSQL database in MUSTER_RECORD_URL")
	says(team(p.muster("config", "dump", "-t", "muster")), "record_url(env: MUSTER_RECORD_URL) = ********")

	// The value of v is shown before a task under no_log reads it, and the password is there for any task to find.
	p.check(os.WriteFile(filepath.Join(p.dir, "late.yml"), []byte(`- hosts: a
  gather_facts: false
  tasks:
  - {name: "for {{ kept }}", shell: "echo $MUSTER_RECORD_URL | cut -d: -f3 | cut -d@ -f1"}
  - {debug: {msg: "{{ v }}"}, no_log: true}
`), 0o600))
	p.check(team(p.playbook("late.yml", "-e", "v=hushhush", "-e", "kept=everyone")).Run())
	says(team(p.muster("runs", "show")), "kept=everyone")
	says(team(p.muster("runs", "show", "--json")), `\"stdout\": \"********\"`)
	says(team(p.muster("runs", "show", "--state", "changed")), "for everyone")

	cmd := p.untilBegun(team(p.playbook("wait.yml", "-e", "v=hushhush")))
	if runs := p.runs(team(p.muster())); len(runs) != 3 || runs[0].Ending != nil {
		t.Fatalf("while it is alive: %+v", runs)
	}
	p.check(cmd.Process.Kill())
	_ = cmd.Wait()
	p.check(os.WriteFile(filepath.Join(p.dir, "go"), nil, 0o600))
	if runs := p.runs(team(p.muster())); runs[0].Ending == nil || runs[0].Ending.TargetSummary.Indeterminate != 2 {
		t.Fatalf("once it is killed: %+v", runs[0])
	}
	says(team(p.muster("resume")), "v (withheld, since it may be a secret)")
	if log := server.Log(); strings.Contains(log, "hushhush") || strings.Contains(log, server.Password) || !strings.Contains(log, "everyone") {
		t.Errorf("the server was sent:\n%s", log)
	}
	says(team(p.muster("resume", "-e", "v=1")), "PLAY RECAP")

	server.Stop()
	if n := p.warnings(team(p.playbook("quick.yml")), "connection refused"); n != 1 {
		t.Errorf("without the server there are %d warnings", n)
	}
	says(team(p.muster("runs")), "connection refused")
	p.check(os.WriteFile(filepath.Join(p.dir, "ansible.cfg"), []byte("[muster]\nrecord_url = postgres://h/d?password="+server.Password+"\nnonsense\n"), 0o600))
	says(p.muster("runs"), "nonsense")
}
