package conf

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/act"
)

func TestRender(t *testing.T) {
	for _, c := range []struct{ text, lines, want string }{
		{"", "a", "a\n"},
		{"a\r\nb", "a b c", "a\r\nb\r\nc\r\n"},
		{"a\nb\r\nc", "a x c", "a\nx\r\nc"},
		{"a\r\nb\nc\r\n", "b c", "b\nc\r\n"},
		{"\ufeffa\n", "x a", "\ufeffx\na\n"},
	} {
		if got := (File{File: &module.File{Found: act.Found{Text: c.text}}}).Render(strings.Fields(c.lines)); got != c.want {
			t.Errorf("%q with the lines %s is %q, want %q", c.text, c.lines, got, c.want)
		}
	}
}

func TestRenderKeepsEveryOtherByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"a", "b", "\n", "\r\n", "\r", "\ufeff"})).Draw(t, "text"), "")
		f := File{File: &module.File{Found: act.Found{Text: text}}}
		if got := f.Render(f.Lines()); got != text {
			t.Fatalf("%q became %q", text, got)
		}
		if len(f.Lines()) == 0 {
			return
		}
		added := f.Render(slices.Insert(f.Lines(), rapid.IntRange(0, len(f.Lines())-1).Draw(t, "at"), "NEW"))
		if got := strings.NewReplacer("NEW\r\n", "", "NEW\n", "").Replace(added); got != text {
			t.Fatalf("%q became %q", text, added)
		}
	})
}
