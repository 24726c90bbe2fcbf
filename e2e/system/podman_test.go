//go:build privileged && distros

package system

import (
	"path/filepath"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// Unlike Docker, podman can do without control groups, and so runs in a throwaway root.
func TestPodman(t *testing.T) {
	testbed.Need(t, "podman", "crun")
	files, _ := filepath.Abs("testdata/containers")
	programs := testbed.Programs(t)
	testbed.NewRoot(t, files, programs).Sh(t, "cd /srv; cp '"+files+"'/* '"+programs+"'/* .; sh run podman")
}
