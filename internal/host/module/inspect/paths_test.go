package inspect_test

import (
	"os"
	"testing"

	"github.com/muster/muster/internal/host/module/inspect"
)

func TestTheChosenTemporaryFolderCountsWhereItIsSafe(t *testing.T) {
	home, foreign := t.TempDir(), "/usr"
	if os.Geteuid() == 0 {
		foreign = t.TempDir()
		if err := os.Chown(foreign, 65534, 65534); err != nil {
			t.Fatal(err)
		}
	}
	for chosen, want := range map[string]string{"": "/usual", "~": home, "$HOME/missing": "/usual", "/tmp": "/tmp", foreign: "/usual"} {
		host := inspect.NewLocal(t.Context(), inspect.Env{TempDir: chosen, Vars: []string{"HOME=" + home, "TMPDIR=/usual"}})
		if got := inspect.TempFolders(host)[0]; got != want {
			t.Errorf("%q led to %s, not %s", chosen, got, want)
		}
	}
}
