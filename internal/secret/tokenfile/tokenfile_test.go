package tokenfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLoad(t *testing.T) {
	path, first := filepath.Join(t.TempDir(), "new", "token"), strings.Repeat("a", minLength)
	for _, fresh := range []string{first, first + "b"} {
		if got, err := Load(path, fresh); got != first {
			t.Errorf("got %q, %v", got, err)
		}
	}
	for content, want := range map[string]string{"\ufeff" + first + "\r\n": "", "short": "at least 20", first + " " + first: "one word"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Load(path, ""); want == "" && got != first || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path, ""); err == nil || !strings.Contains(err.Error(), "0600") {
		t.Errorf("got %v", err)
	}
}
