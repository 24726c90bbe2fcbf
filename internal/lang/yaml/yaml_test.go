package yaml_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"[yes, Off, y, ~, '', 'no', ! 'no']":                    "[True, False, 'y', None, '', 'no', False]",
		"[0644, 09, 0o7, 0x1F, 1_000, 1:30, -0b11, +1]":         "[420, '09', '0o7', 31, 1000, 90, -3, 1]",
		"[1.10, 1e3, 1.0e+3, .5, -.inf, 1:30.5, 1.2.3, x]":      "[1.1, '1e3', 1000.0, 0.5, -inf, 90.5, '1.2.3', 'x']",
		"[2001-02-03, 2001-2-3, 2001-02-03 4:05:06.5]":          "[datetime.date(2001, 2, 3), '2001-2-3', datetime.datetime(2001, 2, 3, 4, 5, 6, 500000)]",
		"[!!str 1, !!float '1', !!binary aGk=, !!set {a}]":      "['1', 1.0, b'hi', ['a']]",
		"[!unsafe 12, !unsafe '012']":                           "[12, '012']",
		`{"json": 1e3}`:                                         "{'json': 1000.0}",
		"a: &a {x: 1, y: 1}\nb: {y: 0, <<: [*a, {x: 2, z: 2}]}": "{'a': {'x': 1, 'y': 1}, 'b': {'x': 1, 'z': 2, 'y': 0}}",
		"\ufeffa: |\r\n  x\r\n  y\r\n":                          `{'a': 'x\ny\n'}`,
		"- [?word, '?a', b?, ?k: 1]\n- {?w: 1}\n- ?c":           "[[{'word': None}, '?a', 'b?', {'k': 1}], {'w': 1}, '?c']",
		"a: 1\n\ufeffb: 2":                                      "{'a': 1, 'b': 2}",
		"%YAML 1.2\n---\né: [cat, -, u?v]\nb: 'x'#c":            "{'é': ['cat', '-', 'u?v'], 'b': 'x'}",
		"# nothing\n": "None",
		"---\n":       "None",
	} {
		if got, err := yaml.Parse([]byte(text), yaml.Options{}); err != nil || value.Repr(got) != want {
			t.Errorf("%q: got %s, %v\nwant %s", text, value.Repr(got), err, want)
		}
	}
}

func TestErrorsNameTheirPlaceAndCause(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	chain := "a0: &a0 []\n"
	for i := 1; i < 1100; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	for text, want := range map[string]string{
		"a: 1\nb: {{ x }}":        "f:2:4 missing quotes around a template",
		"- {{ x }} y":             "f:1:3 missing quotes around a template",
		"a:\n\tb: 1":              "f:2:1 Tabs",
		"msg: note: done":         "f:1:10 Colons in unquoted values",
		"when: 'a' in b":          "f:1:7 must end with the same quote",
		"a: 1\n---\nb: 2":         "f:2:1 single document",
		"a: !secret x":            "f:1:4 constructor for the tag '!secret'",
		"a: !vault [1]":           "f:1:4 requires a string",
		"a: 2020-13-01":           "f:1:4 not a valid timestamp",
		"a: &x [*x]":              "f:1:8 inside the value",
		"<<: 1":                   "f:1:5 for merging",
		"a: 1\nb: \xff":           "f:2:4 UTF-8",
		"a: 1\na: 2":              "f:2:1 duplicate mapping key 'a'",
		bomb:                      "f:7:38 aliases expand",
		chain:                     "f:1000:14 nested more than",
		strings.Repeat("- ", 2e3): "f:1:2001 nested more than",
	} {
		_, err := yaml.Parse([]byte(text), yaml.Options{File: "f", Duplicates: yaml.RefuseDuplicates})
		pos, cause, _ := strings.Cut(want, " ")
		if err == nil || diag.Locate(err, "", diag.Pos{}).Pos.String() != pos || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.30q: got %v at %v, want %s", text, err, diag.Locate(err, "", diag.Pos{}).Pos, want)
		}
	}
}

func TestOnlyTrustedValuesAreTemplates(t *testing.T) {
	for _, text := range []string{
		"'{{ k }}': '{{ a }}'\nraw: !unsafe {key: ['{{ b }}']}\nsecret: !vault cipher",
		`{"{{ k }}": "{{ a }}", "raw": {"__ansible_unsafe": {"key": ["{{ b }}"]}}, "secret": {"__ansible_vault": "cipher"}}`,
	} {
		data, err := yaml.Parse([]byte(text), yaml.Options{Trusted: true})
		if err != nil {
			t.Fatal(err)
		}
		d := data.(*value.Dict)
		if got := fmt.Sprintf("%T %T %T", d.At("{{ k }}"), value.Items(d.Dict("raw").At("key"))[0], d.At("secret")); got != "*value.Template string *value.Vaulted" {
			t.Errorf("%s: types are %s", text, got)
		}
		wrote := slices.Concat(d.Origin("{{ k }}").Texts, d.Origin("raw").Texts, d.Origin("secret").Texts)
		if want := []string{"{{ k }}", "{{ a }}", "raw", "secret"}; !slices.Equal(wrote, want) {
			t.Errorf("%s: wrote %q, want %q", text, wrote, want)
		}
		if data, _ := yaml.Parse([]byte(text), yaml.Options{}); data.(*value.Dict).At("{{ k }}") != "{{ a }}" {
			t.Errorf("%s: an untrusted document has a template", text)
		}
	}
}

func TestPositionsAndDuplicates(t *testing.T) {
	var warnings []diag.Warning
	data, err := yaml.Parse([]byte("a: 0\na:\n  - x\n  - y\n"), yaml.Options{File: "f", Warn: func(w diag.Warning) { warnings = append(warnings, w) }})
	if err != nil || len(warnings) != 1 {
		t.Fatal(err, warnings)
	}
	d := data.(*value.Dict)
	if got := fmt.Sprint(d.Pos, warnings[0].Pos, d.Where("a").Value, d.At("a").(*value.List).Pos(1)); got != "f:1:1 f:2:1 f:3:3 f:4:5" {
		t.Error(got)
	}
}

func TestDump(t *testing.T) {
	data := value.DictOf("z", []any{1, "yes", value.DictOf("k", nil)}, "a", "two\nlines\n", "long", strings.Repeat("word ", 5)+"é")
	for want, style := range map[string]yaml.Style{
		"a: 'two\n\n  lines\n\n  '\nlong: word word word word word é\nz:\n- 1\n- 'yes'\n- {k: null}\n":                  {Flow: yaml.FlowLeaves},
		"---\nz:\n- 1\n- 'yes'\n-   k: null\na: |\n    two\n    lines\nlong: \"word word word\n    word word \\xE9\"\n": {Indent: 4, Width: 20, Unsorted: true, ASCII: true, ExplicitStart: true, LiteralLines: true},
	} {
		if got, err := yaml.Dump(data, style); got != want {
			t.Errorf("got %q, %v\nwant %q", got, err, want)
		}
	}
}

func TestWhatIsDumpedReadsBack(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(*seed, 2))}
	for range 2000 {
		v := g.value(3)
		style, _ := g.style()
		if style.Scalars == '>' || style.Scalars == '\'' {
			continue // PyYAML's own output in these styles can lose a space
		}
		text, _ := yaml.Dump(v, style)
		if back, err := yaml.Parse([]byte(text), yaml.Options{NoJSON: true}); err != nil || !value.Equal(back, v) {
			t.Fatalf("%s was written as %q and read as %s, %v", value.Repr(v), text, value.Repr(back), err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a: &x [1, {b: !unsafe '{{ c }}'}]\n<<: {d: *x}\ne: !vault |\n  text\n")
	f.Fuzz(func(t *testing.T, text string) {
		if found, err := yaml.FindTagged([]byte(text), "f", "!vault"); err == nil && len(found) > 0 && found[0].End > len(text) {
			t.Fatalf("a scalar ends at %d", found[0].End)
		}
		if v, err := yaml.Parse([]byte(text), yaml.Options{Trusted: true}); err == nil && len(text) < 300 {
			if _, err := yaml.Dump(v, yaml.Style{}); err != nil {
				t.Fatal(err)
			}
		}
	})
}
