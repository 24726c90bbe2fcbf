package pyregex

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/testbed"
)

var (
	python   = flag.String("python", "python3", "the Python whose re to compare with")
	seed     = flag.Uint64("seed", 1, "seed of the generated patterns")
	patterns = flag.Int("patterns", 4000, "how many patterns to generate")
)

// oracle prints for each case what [outcome] does. Bytes travel as the numbers 0 to 255.
const oracle = `
import json, re, sys, warnings
warnings.simplefilter("ignore")
def text(raw): return bytes(raw).decode("utf-8", "surrogateescape")
def spans(s, m):
    offset = lambda i: len(s[:i].encode("utf-8", "surrogateescape")) if i >= 0 else -1
    return "[%s]" % " ".join(str(offset(i)) for span in (m.regs if m else ()) for i in span)
for pattern, subject in json.load(sys.stdin):
    try:
        r, s = re.compile(text(pattern)), text(subject)
    except re.error:
        print("error")
        continue
    print("".join(spans(s, m) for m in [r.match(s), r.fullmatch(s), *r.finditer(s)]))
`

func outcome(pattern, text string, withMemo bool) (out string) {
	re, err := Compile(pattern, 0)
	if err != nil {
		return "error"
	}
	machines := []*machine{re.on(text), re.on(text), re.on(text)}
	for _, m := range machines {
		if withMemo {
			m.takeStock()
		}
	}
	machines[1].whole = true
	for _, m := range machines[:2] {
		if match, _ := m.search(0, 0); match != nil {
			out += fmt.Sprint(match.bounds)
		} else {
			out += "[]"
		}
	}
	for match, _ := machines[2].search(0, len(text)); match != nil; match, _ = machines[2].search(match.End(), len(text)) {
		out += fmt.Sprint(match.bounds)
	}
	return out
}

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) character() string {
	if g.IntN(3) > 0 {
		return g.pick("a", "a", "b", "b", "c", " ", "\n")
	}
	return g.pick("A", "é", "É", "\xff", "\xc3", "1", "٣", "²", "_", "-", "\x1c", "\u00a0", "\u0301", "k", "\u212a", "ſ", "S", "ı", "İ", "i", "😀")
}

func (g generator) pattern(depth int) (pattern string) {
	for range g.IntN(4) {
		switch kind := g.IntN(12); {
		case kind < 4:
			pattern += g.character()
		case kind < 7:
			pattern += g.pick(".", ".", `\w`, `\W`, `\s`, `\S`, `\d`, `\D`, "[ab]", "[^a]", "[a-z]", `[^\W\d]`, "[^A-Z]", `[\sé-ÿ]`, `\x61`, `\1`)
		case kind < 8:
			pattern += g.pick("^", "$", `\A`, `\Z`, `\b`, `\B`, "|", "(?<=a)", "(?<![ab].)", `(?<=(\w))`)
			continue
		case depth > 0:
			opening := g.pick("(", "(", "(", "(", "(?:", "(?:", "(?=", "(?!", "(?>", "(?i:", "(?s:", "(?-i:")
			pattern += opening + g.pattern(depth-1) + g.pick("", "|"+g.pattern(depth-1)) + ")"
		default:
			pattern += g.pick("a", "(a)?(?(1)b|c)", "a*+", `\w++`)
			continue
		}
		if g.IntN(2) == 0 {
			pattern += g.pick("*", "*", "+", "+", "?", "{2}", "{,2}", "{1,3}", "{2,}") + g.pick("", "", "?")
		}
	}
	return pattern
}

func TestAgainstPython(t *testing.T) {
	if exec.Command(*python, "-c", `import re; re.compile("a*+"); assert not re.search(r"\B", "")`).Run() != nil {
		testbed.Lacks(t, "Python 3.11 to 3.13", "apt-get install python3, or name one with -python")
	}
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	var cases [][2]string
	var raw [][2][]int
	for range *patterns {
		pattern := g.pick("", "", "", "", "(?i)", "(?m)", "(?s)", "(?a)", "(?ai)", "(?x)") + g.pattern(2)
		for range 4 {
			text := ""
			for range g.IntN(9) {
				text += g.character()
			}
			cases, raw = append(cases, [2]string{pattern, text}), append(raw, [2][]int{numbers(pattern), numbers(text)})
		}
	}
	input, _ := json.Marshal(raw)
	cmd := exec.Command(*python, "-c", oracle)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.CombinedOutput()
	answers := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil || len(answers) != len(cases) {
		t.Fatalf("%v: %s", err, answers[len(answers)-1])
	}
	t.Logf("%d cases, of which Python refuses %d", len(cases), strings.Count(string(output), "error"))
	for i, c := range cases {
		for _, withMemo := range []bool{false, true} {
			if got := outcome(c[0], c[1], withMemo); got != answers[i] {
				t.Errorf("%q on %q, memo %v:\n got %s\nwant %s", c[0], c[1], withMemo, got, answers[i])
			}
		}
	}
}

func numbers(s string) []int {
	all := make([]int, len(s))
	for i := range all {
		all[i] = int(s[i])
	}
	return all
}
