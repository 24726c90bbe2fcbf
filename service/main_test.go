package service_test

import (
	"errors"
	"log"
	"os"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

// TestMain gives the examples a muster on PATH, and run records of their own.
func TestMain(m *testing.M) {
	programs, err := testbed.Build()
	if err != nil {
		log.Fatal(err)
	}
	state, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)
	//nolint:forbidigo // examples have no t.Setenv
	if err := errors.Join(os.Setenv("PATH", programs+":"+os.Getenv("PATH")), os.Setenv("XDG_STATE_HOME", state)); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
