package inspect

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReadText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if _, err := readText(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	for _, size := range []int{0, 1, 255, 256, 257, 1 << 20} {
		want := strings.Repeat("\xff\r\n", size)[:size]
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readText(path); err != nil || got != want {
			t.Errorf("%d bytes came back as %d, %v", size, len(got), err)
		}
	}
	if err := unix.Mkfifo(path+".pipe", 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := readText(path + ".pipe"); err != nil || got != "" {
		t.Errorf("a pipe with no writer gave %q, %v", got, err)
	}
}
