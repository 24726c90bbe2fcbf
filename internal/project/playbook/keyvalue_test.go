package playbook

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

func TestKeyValues(t *testing.T) {
	for _, c := range []struct {
		text      string
		isCommand bool
		want      string
	}{
		{`a=1 b="two words" c='x=y'`, false, `{'a': '1', 'b': 'two words', 'c': 'x=y'}`},
		{`a={{ x | default("b c") }} d=e`, false, `{'a': '{{ x | default("b c") }}', 'd': 'e'}`},
		{`a={% if x %}y z{% endif %}`, false, `{'a': '{% if x %}y', '_raw_params': 'z{% endif %}'}`},
		{`a="one\ntwo" b=\d+`, false, `{'a': 'one\ntwo', 'b': '\\d+'}`},
		{"file.yml  name=n\n", false, `{'name': 'n', '_raw_params': 'file.yml'}`},
		{`{{ lookup('x', k=1) }}`, false, `{'_raw_params': "{{ lookup('x', k=1) }}"}`},
		{`chdir=/tmp echo a=b  "creates=c" removes=d`, true, `{'chdir': '/tmp', 'removes': 'd', '_raw_params': 'echo a=b  "creates=c"'}`},
		{"one\n  two\n", true, `{'_raw_params': 'one\n  two\n'}`},
		{"one \\\n  two", true, `{'_raw_params': 'one   two'}`},
		{`echo creates\=x`, true, `{'_raw_params': 'echo creates=x'}`},
	} {
		got, err := KeyValues(c.text, nil, c.isCommand, diag.Pos{})
		if err != nil || value.Repr(got) != c.want {
			t.Errorf("KeyValues(%q) = %s, %v; want %s", c.text, value.Repr(got), err, c.want)
		}
	}
}

func TestKeyValuesRefusesWhatIsUnbalanced(t *testing.T) {
	for _, text := range []string{`a="b`, `echo don't`, `a={{ b`} {
		if _, err := KeyValues(text, nil, true, diag.Pos{}); err == nil || !strings.Contains(err.Error(), "unbalanced") {
			t.Errorf("KeyValues(%q) gave %v", text, err)
		}
	}
}

func TestQuotedValuesSurvive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(rapid.StringMatching(`[a-z]{1,5}`), rapid.StringMatching(`[a-z ='é\n]{0,12}`)).Draw(t, "args")
		var text strings.Builder
		for key, v := range want {
			text.WriteString(key + `="` + v + `" `)
		}
		got, err := KeyValues(text.String(), nil, false, diag.Pos{})
		if err != nil || !value.Equal(got, value.Of(want)) {
			t.Fatalf("KeyValues(%q) = %s, %v", text.String(), value.Repr(got), err)
		}
	})
}

func FuzzKeyValues(f *testing.F) {
	f.Add(`a=1 b="c d" {{ e }} \ f\=g`, false)
	f.Add("chdir=x echo '{{ y }}' \\\n z", true)
	f.Fuzz(func(t *testing.T, text string, isCommand bool) {
		args, _ := KeyValues(text, nil, isCommand, diag.Pos{})
		for name, v := range args.All() {
			if _, isData := v.(string); !isData {
				t.Errorf("%s became a %T, though its source was not trusted", name, v)
			}
		}
	})
}
