package console

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestNoTextReachesTheTerminalAsACommand(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"\x1b", "[2J", "\r", "\n", "\u009b", "\x9b", "\a", "é", "\xc3"})
		var out strings.Builder
		(&Display{Out: &out, Terminal: true}).Print("", strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""))
		if got := out.String(); strings.ContainsAny(got, "\x1b\r\a\u009b") || !utf8.ValidString(got) {
			t.Fatalf("wrote %q", got)
		}
	})
}

func TestColor(t *testing.T) {
	for name, want := range map[string]string{
		"green": "0;32", "bright purple": "1;35", "dark gray": "1;30", "color200": "38;5;200", "rgb123": "38;5;67", "gray2": "38;5;234", "mauve": "",
	} {
		if got := Color(name); got != want {
			t.Errorf("Color(%q) = %q, want %q", name, got, want)
		}
	}
}
