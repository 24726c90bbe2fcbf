package connection

import (
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/runlock"
)

func TestAnotherRunsWordsStayText(t *testing.T) {
	for _, o := range []runlock.Other{{Run: "0123456789ab", Owner: "\x1b[2J\n[ERROR]"}, {Run: "\x1b[2J\n[ERROR]"}} {
		if got := describe(o); strings.ContainsAny(got, "\x1b\n") || !strings.Contains(got, "uid 0") {
			t.Errorf("got %q", got)
		}
	}
}
