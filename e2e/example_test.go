package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// TestExample runs the README's first command as go run does: with no helper beside the program.
func TestExample(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "cp", filepath.Join(testbed.Programs(t), "muster"), dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, want := range []string{"ok=5    changed=3 ", "ok=4    changed=0 "} {
		cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "muster"), "playbook", "../examples/hello.yml")
		cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "MUSTER_HOST_NOTICE=0", "TMPDIR=" + dir}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) || strings.Contains(string(out), "WARNING") {
			t.Fatalf("want %q, got %v:\n%s", want, err, out)
		}
	}
}
