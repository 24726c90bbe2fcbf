package terminal

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAnAbandonedPromptSwallowsNoLine(t *testing.T) {
	stdin, keyboard, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stdin.Close()
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	operator := New(t.Context(), stdin, screen, screen)
	timedOut, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := operator.Ask(timedOut, "first? ", true); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if _, err := keyboard.WriteString("yes\nno\n"); err != nil {
		t.Fatal(err)
	}
	keyboard.Close()
	for _, want := range []string{"yes", "no"} {
		if got, err := operator.Ask(t.Context(), "next? ", true); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}
