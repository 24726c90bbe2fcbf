package action

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLargeSourceThatChangesFailsAtItsEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "large")
	f, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := f.Truncate(largeFile); err != nil {
		t.Fatal(err)
	}
	info, err := f.Stat()
	if err != nil {
		t.Fatal(err)
	}
	content, err := new(sources).offerLarge(&Task{}, path, info)[0].Open()
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	if err := f.Truncate(1); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(content); err == nil || !strings.Contains(err.Error(), "changed while it was being sent") {
		t.Errorf("got %v", err)
	}
}
