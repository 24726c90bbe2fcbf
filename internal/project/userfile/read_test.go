package userfile_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/muster/muster/internal/project/userfile"
)

func pipe(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe.yml")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPipeGivesItsContentToEveryReader(t *testing.T) {
	path, files := pipe(t), &userfile.Loader{}
	if userfile.Encrypted(path) {
		t.Error("a pipe is taken for a vault")
	}
	go func() { _ = os.WriteFile(path, []byte("a: 1"), 0o600) }()
	for range 2 {
		if content, err := files.Bytes(path); string(content) != "a: 1" {
			t.Errorf("%q, %v", content, err)
		}
	}
}

func TestInterruptionEndsTheWaitForAPipe(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	path, files := pipe(t), &userfile.Loader{Context: ctx}
	go func() {
		if writer, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			t.Cleanup(func() { writer.Close() })
		}
		cancel()
	}()
	if _, err := files.Data(path); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
