package template_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/secret/mask"
)

// reworkings each make text of the text X.
var reworkings = []string{
	"X | b64encode", "X | quote", "X[1:]", "X[::-1]", "X | upper", "X | urlencode", "X | hash", "X.swapcase()", "X | to_json",
	"X | list | join('-')", "X | regex_replace('.', '\\\\g<0>_')", "('%.7s' % X)", "'{:.9}'.format(X)", "[X] | map('reverse') | first",
	"{X: 1} | to_yaml", "X.split('-') | last", "X.encode().hex()", "(X ~ '!') | title", "X | truncate(7, true, '', 0)",
	"[{'k': X}] | json_query('[0].k | reverse(@)')", "lookup('items', [X]) | lower", "X | indent(first=true) | b64encode",
}

// Whatever a template makes of a secret is masked, and the ordinary text beside it is not.
func TestSecrecySurvivesAnyChainOfFilters(t *testing.T) {
	const password = "Zq7-Kx9wVt2Jb"
	rapid.Check(t, func(t *rapid.T) {
		files, vars := &userfile.Loader{}, value.DictOf("plain", "Ordinary-Words")
		if rapid.Bool().Draw(t, "inline") {
			vars.Set("secret", &value.Vaulted{Decrypt: func() (string, error) { return password, nil }})
		} else {
			files.Secrets.Add(password)
			vars.Put(value.Entry{Key: "secret", Value: password, Origin: value.SecretOrigin})
		}
		templar := template.New(template.Options{Project: files}).With(vars)
		expr := "secret"
		for _, step := range rapid.SliceOfN(rapid.SampledFrom(reworkings), 1, 4).Draw(t, "steps") {
			expr = strings.ReplaceAll(step, "X", "("+expr+")")
			if rapid.Bool().Draw(t, "through a variable") {
				v, origin, err := templar.Evaluate(tmpl("{{ "+expr+" }}"), nil)
				if err != nil {
					t.Fatal(err)
				}
				vars.Put(value.Entry{Key: "fact", Value: v, Origin: origin})
				expr = "fact"
			}
		}
		templar = templar.Apart()
		got, err := templar.Value(tmpl("{% set x = " + expr + " %}{{ x }}"))
		if err != nil {
			t.Fatal(err)
		}
		masker := files.Secrets.Masker(templar.HasReadSecret())
		if safe := masker.Text(strings.TrimSpace(value.Str(got))); strings.Trim(safe, "*!\n") != "" {
			t.Fatalf("%q shows as %q", got, safe)
		}
		other, _ := templar.Value(tmpl("{{ secret }} {{ plain | upper }}"))
		if safe := files.Secrets.Masker(false).Text(value.Str(other)); safe != mask.Mark+" ORDINARY-WORDS" {
			t.Fatalf("the text beside it shows as %q", safe)
		}
	})
}
