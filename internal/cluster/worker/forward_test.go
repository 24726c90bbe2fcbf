package worker

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

func TestTheRootGoesWhereverTheOutputIsCut(t *testing.T) {
	const root = "/w/runs/0/"
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{root, "/w/", "runs/", "0/", "/", "x"})).Draw(t, "parts"), "")
		var shown, held []byte
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "cut")
			var done []byte
			done, held = withoutRoot(append(held, rest[:n]...), []byte(root))
			shown, rest = append(shown, done...), rest[n:]
		}
		if got, want := string(shown)+string(held), strings.ReplaceAll(text, root, "/"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAWorkerKeepsWhatItsLostRunsWrote(t *testing.T) {
	dir, quiet := testbed.Tree(t, map[string]string{"runs/0/password": "generated", "relays/0/file": ""}), slog.New(slog.DiscardHandler)
	defer jinja.Must(openCopies(dir, quiet)).close()
	if left := jinja.Must(filepath.Glob(dir + "/*/*/*")); len(left) != 1 || !strings.Contains(left[0], "/lost/") || string(jinja.Must(os.ReadFile(left[0]))) != "generated" {
		t.Errorf("left: %q", left)
	}
	if _, err := openCopies(dir, quiet); err == nil {
		t.Error("two workers share a folder")
	}
}
