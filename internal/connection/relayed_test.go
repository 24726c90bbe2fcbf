package connection

import (
	"testing"

	"github.com/muster/muster/internal/base/diag"
)

func TestAFailureKeepsAllThatCanBeAskedOfIt(t *testing.T) {
	for bits := range 16 {
		want := Failure{"sudo: you must have a tty", "a hint", diag.Become, bits&1 != 0, bits&2 != 0, bits&4 != 0, bits&8 != 0}
		if got := FailureOf(want.Err()); *got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
