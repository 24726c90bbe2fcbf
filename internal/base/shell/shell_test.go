package shell_test

import (
	"errors"
	"os/exec"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/base/shell"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		line string
		want []string
		err  error
	}{
		{" \t\r\n", nil, nil},
		{"a  b\r\nc # d", []string{"a", "b", "c", "#", "d"}, nil},
		{`'' "" a''b`, []string{"", "", "ab"}, nil},
		{`"a\"\\\$b" 'c\' \ d`, []string{`a"\\$b`, `c\`, " d"}, nil},
		{"a\\\nb \xff", []string{"a\nb", "\xff"}, nil},
		{`a "b`, nil, shell.ErrOpenQuote},
		{`a \`, nil, shell.ErrEscape},
	} {
		if got, err := shell.Split(c.line); !slices.Equal(got, c.want) || !errors.Is(err, c.err) {
			t.Errorf("Split(%q) = %q, %v; want %q, %v", c.line, got, err, c.want, c.err)
		}
	}
}

func TestSplitUndoesJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.String()).Draw(t, "words")
		if got, err := shell.Split(shell.Join(words)); err != nil || !slices.Equal(got, words) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestShellReadsQuotedText(t *testing.T) {
	const text = "it's $(x) `y` \"z\" \\ * ~ é\n;"
	if out, err := exec.Command("sh", "-c", "printf %s "+shell.Quote(text)).Output(); err != nil || string(out) != text {
		t.Fatalf("got %q, %v", out, err)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`a "b\" c" 'd' \e`)
	f.Fuzz(func(t *testing.T, line string) {
		words, _ := shell.Split(line)
		if again, err := shell.Split(shell.Join(words)); err != nil || !slices.Equal(again, words) {
			t.Fatalf("%q became %q, %v", words, again, err)
		}
	})
}
