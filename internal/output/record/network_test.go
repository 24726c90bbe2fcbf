package record

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestEachMachineOnANetworkHasItsOwnStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.db")
	old := open(t, Options{Path: path})
	begin(t, old, Start{})
	earlier, log := ids(old), must(os.ReadFile(path+"-wal"))

	realName := machineName
	t.Cleanup(func() { isShared, machineName = onNetwork, realName })
	on := func(machine string) *Store {
		isShared, machineName = func(string) bool { return true }, func() string { return machine }
		return open(t, Options{Path: path})
	}
	begin(t, on("a"), Start{})
	if a, b := ids(on("a")), ids(on("b")); len(a) != 2 || len(earlier) != 1 || !slices.Equal(b, earlier) {
		t.Errorf("a has %v and b has %v, after %v", a, b, earlier)
	}
	if !bytes.Equal(log, must(os.ReadFile(path+"-wal"))) {
		t.Error("the shared store was written to")
	}
	if left := must(filepath.Glob(path + "*copy*")); left != nil {
		t.Error(left)
	}
	if !slices.Contains(Options{Path: path}.Files(), must(filepath.EvalSymlinks(path))+".b-wal") {
		t.Error("the machine's own files are not listed")
	}
}
