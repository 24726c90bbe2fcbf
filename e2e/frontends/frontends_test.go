//go:build frontends

// Package frontends drives muster, linked under Ansible's names, through ansible-runner and Molecule.
//
// MUSTER_PYTHON names a Python that has ansible-core, with Ansible's commands and molecule beside it. RUNNER_ROOT is
// the folder into which Debian's python3-ansible-runner was unpacked; it is empty where that is installed.
package frontends

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// A desk is a copy of a folder of testdata, and a PATH on which ansible-playbook is muster or Ansible.
type desk struct{ dir, path string }

func withAnsible(t *testing.T, project string) desk {
	t.Helper()
	python := os.Getenv("MUSTER_PYTHON")
	if python == "" {
		t.Fatal("MUSTER_PYTHON is not set")
	}
	d := desk{t.TempDir(), filepath.Dir(python) + ":/usr/bin:/bin"}
	if err := os.CopyFS(d.dir, os.DirFS(filepath.Join("testdata", project))); err != nil {
		t.Fatal(err)
	}
	return d
}

func withMuster(t *testing.T, project string) desk {
	t.Helper()
	d, links := withAnsible(t, project), t.TempDir()
	d.run(t, 0, filepath.Join(testbed.Programs(t), "muster"), "link", links)
	d.path = links + ":" + d.path
	return d
}

// run requires an exit code. It leaves MUSTER_PYTHON out, as a user would: the bridge finds Ansible behind the links.
func (d desk) run(t *testing.T, code int, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "env", argv...)
	cmd.Dir, cmd.Env = d.dir, []string{"PATH=" + d.path, "HOME=" + filepath.Join(d.dir, ".home"), "LC_ALL=C.UTF-8", "NO_COLOR=1"}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%s: want exit code %d, got %v:\n%s", argv, code, err, out)
	}
	return string(out)
}

func TestMolecule(t *testing.T) {
	t.Parallel()
	d := withMuster(t, "role")
	for _, step := range []struct {
		argv []string
		code int
		want []string
	}{
		{[]string{"molecule", "converge"}, 0, []string{"changed=1 ", "run by muster"}},
		{[]string{"molecule", "idempotence"}, 0, []string{"changed=0 ", "run by muster"}},
		{[]string{"RESTLESS=yes", "molecule", "idempotence"}, 1, []string{"Idempotence test failed", "[instance] => ", "Change every time"}},
	} {
		out := d.run(t, step.code, step.argv...)
		for _, text := range step.want {
			if !strings.Contains(out, text) {
				t.Errorf("%s: no %q in:\n%s", step.argv, text, out)
			}
		}
	}
}
