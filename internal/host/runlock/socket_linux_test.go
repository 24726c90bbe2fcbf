package runlock

import (
	"crypto/rand"
	"os"
	"slices"
	"testing"
)

// alone gives a test sockets that no run and no other test has.
func alone(t *testing.T) {
	usual, own := prefix, "@muster-test/"+rand.Text()+"/"
	prefix = func() string { return own }
	t.Cleanup(func() { prefix = usual })
}

func meet(t *testing.T, c Claim) []Other {
	t.Helper()
	others, err := Others(Serve(c.Call()))
	if err != nil {
		t.Fatal(err)
	}
	return others
}

func TestALockThatIsRefusedLetsGo(t *testing.T) {
	alone(t)
	for range 2 * sockets {
		if others := meet(t, Claim{Run: "first", Owner: "ann"}); others != nil {
			t.Fatalf("a run met %v, and is alone", others)
		}
	}
	want := Other{Run: "first", Owner: "ann", UID: int64(os.Geteuid()), PID: int64(os.Getpid())}
	for _, run := range []string{"second", "third"} {
		others := meet(t, Claim{Run: run, Alone: true})
		if len(others) == 0 || slices.ContainsFunc(others, func(o Other) bool { return o != want }) {
			t.Errorf("the %s met %v", run, others)
		}
	}
}

func TestWhatHoldsASocketInSilenceIsNamed(t *testing.T) {
	alone(t)
	silent, _, err := listen()
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	if others := meet(t, Claim{Run: "first", Alone: true}); len(others) != 1 || others[0].Run != "" || others[0].PID != int64(os.Getpid()) {
		t.Errorf("it met %v", others)
	}
}
