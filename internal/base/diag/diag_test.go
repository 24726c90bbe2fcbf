package diag

import (
	"errors"
	"fmt"
	"testing"
)

func TestDidYouMean(t *testing.T) {
	candidates := []string{"when", "with_items", "become", "become_user", "a"}
	for name, want := range map[string]string{
		"wehn": "Did you mean 'when'?", "Become": "Did you mean 'become'?", "becom_usr": "Did you mean 'become_user'?",
		"register": "", "b": "",
	} {
		if got := DidYouMean(name, candidates); got != want {
			t.Errorf("DidYouMean(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestLocateKeepsTheWholeTextAndTheInnermostPlace(t *testing.T) {
	inner := Errorf(Template, Pos{"a.j2", 3, 1}, "%w", errors.New("cause")).WithHint("hint")
	got := Locate(fmt.Errorf("task: %w", Errorf("", Pos{"play.yml", 1, 1}, "arg: %w", inner)), Execution, Pos{})
	if got.Error() != "task: arg: cause" || got.Pos.String() != "a.j2:3:1" || got.Stage != Template || got.Hint != "hint" {
		t.Errorf("got %q at %s, stage %s, hint %q", got, got.Pos, got.Stage, got.Hint)
	}
}

func TestJoinKeepsAHintApart(t *testing.T) {
	for message, want := range map[string]string{
		"Missing sudo password": "Missing sudo password. Give it.", "It failed.": "It failed. Give it.",
		"one\ntwo\n": "one\ntwo\nGive it.", "": "Give it.",
	} {
		if got := Join(message, "Give it.", ". "); got != want {
			t.Errorf("Join(%q) = %q", message, got)
		}
	}
}
