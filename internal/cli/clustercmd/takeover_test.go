package clustercmd

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyTheHelloIsLeftOutOfTheFrames(t *testing.T) {
	const frames = "hello\nstarted\nend\n"
	for cut := range len(frames) {
		var got strings.Builder
		w := &afterHello{frames: &got}
		for _, part := range []string{frames[:cut], frames[cut:]} {
			if n, err := io.WriteString(w, part); n != len(part) || err != nil {
				t.Fatal(n, err)
			}
		}
		if got.String() != "started\nend\n" {
			t.Errorf("cut at %d: %q", cut, got.String())
		}
	}
}
