package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// TestLoopKeepsNoEarlierStages builds up a dict in the whole program, where any one of the default outputs could make
// the loop keep what each item set.
func TestLoopKeepsNoEarlierStages(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const play = `[{hosts: localhost, gather_facts: false, tasks: [
  {set_fact: {all: "{{ all | default({}) | combine({item: 1}) }}"}, loop: "{{ range(size | int) | list }}"}]}]`
	if err := os.WriteFile(filepath.Join(dir, "site.yml"), []byte(play), 0o600); err != nil {
		t.Fatal(err)
	}
	peak := func(size int) int64 {
		cmd := exec.CommandContext(t.Context(), filepath.Join(testbed.Programs(t), "muster"), "playbook", "site.yml", "-e", fmt.Sprint("size=", size))
		cmd.Dir, cmd.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "MUSTER_HOST_NOTICE=0"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	}
	if small, large := peak(300), peak(3000); large > 5*small {
		t.Errorf("the peak of memory is %d for 300 items, and %d for 3000", small, large)
	}
}
