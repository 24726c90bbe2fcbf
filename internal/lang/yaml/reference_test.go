package yaml_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/testbed"
)

var (
	python = flag.String("python", "", "compare with PyYAML, run by this Python, which must have libyaml")
	seed   = flag.Uint64("seed", 1, "seed of the generated documents")
)

const documents = 4000

// generator makes the values and options that emitters and parsers tend to disagree on.
type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) text() string {
	var text strings.Builder
	for range pick(g, 1, 1, 1, 2, 2, 3, 5, 40) {
		if g.IntN(2) == 0 {
			text.WriteString(pick(g, "word ", "some more words ", "x"))
			continue
		}
		text.WriteString(pick(g, "", " ", "  ", "\n", "\n\n", "a", "yes", "No", "y", "~", "null", "0", "7", "09", "1_0", "0x1F",
			"0o7", "0b1", ".", ".5", "e3", "e+3", ":", ": ", ":30", "#", " #", "-", "- ", "?", "---", "...", "'", `"`, `\`, ",",
			"[", "}", "{{ x }}", "<<", "=", "!", "&", "*", "%", "@", "|", ">", "é", "日本", "😀", "\t", "\r", "\x00", "\u0085",
			"\u00a0", "\u2028", "\ufeff", "2001-12-14", " 21:59:43", ".inf", "+"))
	}
	return text.String()
}

func (g generator) value(depth int) any {
	switch kind := g.IntN(10); {
	case kind < 2 && depth > 0:
		l := &value.List{}
		for range g.IntN(5) {
			l.Items = append(l.Items, g.value(depth-1))
		}
		return l
	case kind < 5 && depth > 0:
		d := &value.Dict{}
		for range g.IntN(5) {
			d.Put(value.Entry{Key: pick[any](g, g.text(), g.text(), "key", g.Int64N(20)), Value: g.value(depth - 1)})
		}
		return d
	case kind < 8:
		return g.text()
	}
	return pick[any](g, nil, true, false, g.Int64N(2000)-1000, 1.5, 1e17, 1e-7, -0.25, 3.0, math.MaxFloat64, value.Bytes(g.text()))
}

func (g generator) style() (yaml.Style, *value.Dict) {
	rarely := func() bool { return g.IntN(8) == 0 }
	s := yaml.Style{
		Flow: pick(g, yaml.Block, yaml.FlowLeaves, yaml.FlowAll), Indent: pick(g, 0, 2, 4, 3, 12), Width: pick(g, 0, 0, 20, 3, -1),
		Unsorted: rarely(), ASCII: rarely(), ExplicitStart: rarely(), ExplicitEnd: rarely(), Canonical: g.IntN(50) == 0,
	}
	scalars := pick(g, "", "", "", "", "", "'", `"`, "|", ">")
	if scalars != "" {
		s.Scalars = scalars[0]
	}
	return s, value.DictOf("default_flow_style", []any{false, nil, true}[s.Flow], "indent", s.Indent, "width", s.Width,
		"sort_keys", !s.Unsorted, "allow_unicode", !s.ASCII, "explicit_start", s.ExplicitStart, "explicit_end", s.ExplicitEnd,
		"canonical", s.Canonical, "default_style", pick[any](g, scalars))
}

// ask evaluates a Python expression for each case, which it knows as c. A case that raises gives nil.
func ask(t *testing.T, expression string, cases []any) []any {
	t.Helper()
	if *python == "" {
		*python = testbed.AnsiblePython(t)
	}
	cmd := exec.CommandContext(t.Context(), *python, "-c", `
import ast, json, sys, yaml
def answer(c):
    try: return `+expression+`
    except (yaml.YAMLError, ValueError): return None
json.dump([answer(c) for c in ast.literal_eval(sys.stdin.buffer.read().decode())], sys.stdout)`)
	cmd.Stdin, cmd.Stderr = strings.NewReader(value.Repr(value.ListOf(cases))), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	answers, err := value.ParseJSON(string(out))
	if err != nil {
		t.Fatal(err)
	}
	return value.Items(answers)
}

func TestDumpAgreesWithPyYAML(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*seed, 0))}
	var cases []any
	var styles []yaml.Style
	for range documents {
		style, options := g.style()
		cases, styles = append(cases, value.Tuple{g.value(3), options}), append(styles, style)
	}
	for i, want := range ask(t, "yaml.dump(c[0], Dumper=yaml.CSafeDumper, **c[1])", cases) {
		if got, err := yaml.Dump(cases[i].(value.Tuple)[0], styles[i]); got != want {
			t.Errorf("%s\n got %q, %v\nwant %q", value.Repr(cases[i]), got, err, want)
		}
	}
}

// Not compared are what PyYAML refuses, of which muster accepts a little, and the two documented differences: a
// byte-order mark past the start, and a ? that starts a word in brackets.
func TestParseAgreesWithPyYAML(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*seed, 1))}
	var cases []any
	for range documents {
		style, _ := g.style()
		dumped, _ := yaml.Dump(g.value(3), style)
		for _, text := range []string{dumped, "key: " + g.text(), "- [" + strings.TrimLeft(g.text(), "\r\u0085\u2028") + "]\n- " + g.text()} {
			if !strings.Contains(text, "\ufeff") && (text == dumped || !strings.Contains(text, "?")) {
				cases = append(cases, text)
			}
		}
	}
	for i, want := range ask(t, "repr(yaml.load(c, yaml.CSafeLoader))", cases) {
		got, err := yaml.Parse([]byte(cases[i].(string)), yaml.Options{NoJSON: true})
		if want != nil && (err != nil || value.Repr(got) != want) {
			t.Errorf("%q\n got %s, %v\nwant %s", cases[i], value.Repr(got), err, want)
		}
	}
}
