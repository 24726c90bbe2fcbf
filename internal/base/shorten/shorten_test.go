package shorten

import "testing"

func TestToKeepsWholeCharacters(t *testing.T) {
	for limit, want := range []string{"…", "a…", "a…", "aé…", "aéb", "aéb"} {
		if got := To("aéb", limit, "…"); got != want {
			t.Errorf("at %d: got %q, want %q", limit, got, want)
		}
	}
}
