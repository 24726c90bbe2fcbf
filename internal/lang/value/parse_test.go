package value_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/value"
)

func TestParseJSON(t *testing.T) {
	for text, want := range map[string]string{
		` {"b": 1, "a": [true, null], "b": 2} `: "{'b': 2, 'a': [True, None]}",
		`[1e3, -0, -0.0, NaN, -Infinity]`:       "[1000.0, 0, -0.0, nan, -inf]",
		`123456789012345678901234567890`:        "123456789012345678901234567890",
		`"\ud83d\ude00\/\n\udcff"`:              `'😀/\n\udcff'`,
		``:                                      "Expecting value: line 1 column 1 (char 0)",
		`[1,]`:                                  "Expecting value: line 1 column 4 (char 3)",
		"{\n'a': 1}":                            "Expecting property name enclosed in double quotes: line 2 column 1 (char 2)",
		`01`:                                    "Extra data: line 1 column 2 (char 1)",
		`1.`:                                    "Extra data: line 1 column 2 (char 1)",
		`["é`:                                   "Unterminated string starting at: line 1 column 2 (char 1)",
		strings.Repeat("[", 5000):               "Nested too deeply: line 1 column 1002 (char 1001)",
	} {
		v, err := value.ParseJSON(text)
		got := value.Repr(v)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.40q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzParseJSON(f *testing.F) {
	f.Add(`{"a": [1, 2.5e-3, "\u00e9\\"], "b": null}`)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := value.ParseJSON(text)
		if len(text) > value.MaxDepth || strings.ContainsAny(text, "NI") {
			return
		}
		if (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("encoding/json disagrees: %v", err)
		}
		if written := value.JSON(v, value.JSONStyle{}); err == nil {
			if again, err := value.ParseJSON(written); err != nil || value.JSON(again, value.JSONStyle{}) != written {
				t.Fatalf("%s does not read back: %v", written, err)
			}
		}
	})
}

func TestLiteral(t *testing.T) {
	for text, want := range map[string]string{
		"1_000": "1000", "-0x1F": "-31", "0o17": "15", "00": "0", "1e-2": "0.01", "5.": "5.0", "010.5": "10.5", "1_0.5": "10.5",
		"1, 2": "(1, 2)", "(1)": "1", "()": "()", "[1, 'a',]": "[1, 'a']", "{1: (2,)}": "{1: (2,)}", "{2, 2}": "[2]",
		`'a' "b" # c`: "'ab'", `r'\n'`: `'\\n'`, `'\x41\101\u00e9\q'`: `'AAé\\q'`, `b'\xff'`: `b'\xff'`, `'''a'b'''`: `"a'b"`,
		"[..., 2.0j]": "['...', '2j']", "None": "None", " True ": "True",
	} {
		if v, ok := value.Literal(text); !ok || value.Repr(v) != want {
			t.Errorf("%s: got %s, %v; want %s", text, value.Repr(v), ok, want)
		}
	}
	for _, text := range []string{
		"", "true", "0644", "10.0.0.1", "1__0", "abc", "deadbeef", "e5", "1 2", "[1", "{[1]: 2}", "{1, 2: 3}", "'a' b'c'",
		"f'x'", "Nonesuch", "1-2", "--1", "{{ x }}", "_1", "0x", "1e", "'\\", "#",
	} {
		if v, ok := value.Literal(text); ok {
			t.Errorf("%s: read as %s", text, value.Repr(v))
		}
	}
}

func FuzzLiteral(f *testing.F) {
	f.Add(`{'a': [1, -2.5, (None, b'\x00')], 0x1: "\u00e9"}`)
	f.Fuzz(func(t *testing.T, text string) {
		v, ok := value.Literal(text)
		if printed := value.Repr(v); ok && !strings.Contains(printed, "inf") {
			if again, ok := value.Literal(printed); !ok || value.Repr(again) != printed {
				t.Fatalf("%s does not read back", printed)
			}
		}
	})
}
