package pyregex_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/lang/pyregex"
)

func TestSub(t *testing.T) {
	for _, c := range [][4]string{
		{`(?P<a>x)(y)`, `\2\1\g<a>\g<0>`, "xy", "yxxxy"},
		{`(?P<q>['"]).*?(?P=q)`, `S`, `'a"b' c`, "S c"},
		{`a\Z`, `b`, "a\n", "a\n"},
		{`a$`, `b`, "a\n", "b\n"},
		{`(?im)^A`, `-`, "a\na", "-\n-"},
		{`(?s:.)(?i:B)`, `-`, "\nb", "-"},
		{"(?x) a \\  b # note\n [ ]", `-`, "a b ", "-"},
		{`x*`, `-`, "abxd", "-a-b--d-"},
		{`|a`, `-`, "a", "---"},
		{`a{,2}b{}`, `-`, "aaab{}", "a-"},
		{`a*+a`, `-`, "aaa", "aaa"},
		{`[]a-c[-]`, `.`, "]b[-d", "....d"},
		{`(?a)\w+\b`, `.`, "aé", ".é"},
		{`(a)|b`, `[\1]\n\.\101`, "b", "[]\n\\.A"},
		{`(<)?x(?(1)>)`, `.`, "<x> x", ". ."},
		{`b.`, `\g<0>!`, "\xffé b\xfe", "\xffé b\xfe!"},
		{"\xfe", "\xfd", "\xff\xfe", "\xff\xfd"},
	} {
		re, err := pyregex.Compile(c[0], 0)
		if err != nil {
			t.Errorf("%q: %v", c[0], err)
		} else if got, _, err := re.Sub(c[1], c[2], 0); got != c[3] || err != nil {
			t.Errorf("sub(%q, %q, %q) = %q, %v; want %q", c[0], c[1], c[2], got, err, c[3])
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		`(`: "missing )", `)`: "unbalanced", `*a`: "nothing to repeat", `a**`: "multiple repeat", `[a`: "unterminated",
		`\q`: `bad escape \q`, `\2`: "invalid group reference 2", `a(?i)`: "global flags", `(?P<>a)`: "group name",
		`(?<=a+)b`: "fixed-width", `(a\1)`: "open group", `(ab){2000000}`: "steps", `\N{DASH}`: "does not support",
	} {
		if _, err := pyregex.Compile(pattern, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", pattern, err, want)
		}
	}
}

func TestAnchorsAndSplit(t *testing.T) {
	re, _ := pyregex.Compile(`a|(ab)`, 0)
	if m, _ := re.Match("ba"); m != nil {
		t.Error("Match looked past the start")
	}
	if m, _ := re.FullMatch("ab"); m == nil || m.Group(1) != "ab" {
		t.Error("FullMatch did not try the second branch")
	}
	re, _ = pyregex.Compile(`(,) *`, 0)
	if got, _ := re.Split("a, b,c", 1); !slices.Equal(got, []string{"a", ",", "b,c"}) {
		t.Errorf("Split = %q", got)
	}
}

// None of these would end within the test's time if it took more than linear time.
func TestLongTexts(t *testing.T) {
	line := strings.Repeat("a", 300_000)
	for _, c := range []struct {
		pattern, text string
		matches       int
	}{
		{`(.*)listen(.*)`, line + "\nlisten", 1},
		{`(?i)(.*?)listen(.*)`, line, 0},
		{`\w+\.example\.com`, line + " www.example.com", 1},
		{`(a+)+$`, line + "!", 0},
		{`(a*|a?)*[bc]`, line, 0},
		{`(?<!x)(?=.*[bc])a`, line, 0},
		{`.*b|a`, line, len(line)},
		{`(\w{1,3}\s?)+[.!]`, line, 0},
	} {
		re, err := pyregex.Compile(c.pattern, 0)
		if err != nil {
			t.Fatal(err)
		}
		if all, err := re.FindAll(c.text, 0); len(all) != c.matches || err != nil {
			t.Errorf("%s: %d matches, %v; want %d", c.pattern, len(all), err, c.matches)
		}
	}
}

func TestEscapeMatchesItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := string(rapid.SliceOf(rapid.Byte()).Draw(t, "s"))
		re, err := pyregex.Compile(pyregex.Escape(s), pyregex.Verbose)
		if err != nil {
			t.Fatal(err)
		}
		if m, _ := re.FullMatch(s); m == nil {
			t.Fatal("no match")
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(`(?P<a>[^\d-]{,2}+)(?(a)\1|\x41)`)
	f.Fuzz(func(_ *testing.T, pattern string) {
		if re, err := pyregex.Compile(pattern, 0); err == nil {
			_, _, _ = re.Sub(pattern, "aé\xff", 0)
		}
	})
}
