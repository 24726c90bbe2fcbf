package template_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/jinja/jinjatest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template"
)

func tmpl(text string) *value.Template {
	return &value.Template{Text: text, Pos: diag.Pos{File: "play.yml", Line: 7}}
}

func with(pairs ...any) *template.Templar {
	return template.New(template.Options{}).With(value.DictOf(pairs...))
}

// expect checks what some templates give, written as in the files of cases.
func expect(t *testing.T, templar *template.Templar, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		c := jinjatest.Case{Template: text, Want: want}
		c.Check(t, outcome(templar, c))
	}
}

// noListing is a view that fails the test if something lists it.
type noListing struct {
	*value.Dict
	t *testing.T
}

func (v noListing) Names() []string {
	v.t.Error("the variables were listed")
	return v.Dict.Names()
}

func TestAnotherHostsVariablesAreEvaluatedAgainstThatHost(t *testing.T) {
	host := func(name string) value.Scope {
		return value.Scope{View: noListing{value.DictOf("name", name, "url", tmpl("http://{{ name }}"), "bad", tmpl("{{ 1 / 0 }}"),
			"box", value.DictOf("in", []any{tmpl("{{ name }}")}), "alias", tmpl("{{ box }}")), t}}
	}
	expect(t, with("name", "home", "hostvars", value.DictOf("a", host("a"), "b", host("b"))), map[string]string{
		"{{ hostvars.a.url }} {{ name }}":                                    "'http://a home'",
		"{{ hostvars | map('extract', hostvars, ['box', 'in', 0]) }}":        "['a', 'b']",
		"{{ hostvars.b.alias | combine({'me': name}) }}":                     "{'in': ['b'], 'me': 'home'}",
		"{{ hostvars.values() | selectattr('url', 'search', 'b') | count }}": "1",
		"{{ hostvars | dict2items | map(attribute='value.url') }}":           "['http://a', 'http://b']",
		"{{ hostvars | json_query('*.box.in[]') }}":                          "['a', 'b']",
		"{{ ['url' in hostvars.a, hostvars.a.get('none', 0)] }}":             "[True, 0]",
		"{{ 1 if hostvars.a else 0 }}{{ hostvars.a is mapping }}":            "'1True'",
	})
}

func TestStringsAreNeverTemplates(t *testing.T) {
	vars := value.DictOf("fact", "{{ 1 + 1 }}", "code", "1 == 1", "facts", []any{"{{ 3 }}"})
	vars.Put(value.Entry{Key: "written", Value: "1 == 1", Origin: value.Written("1 == 1")})
	expect(t, template.New(template.Options{}).With(vars), map[string]string{
		"{{ [fact, fact ~ '', lookup('items', facts), lookup('vars', 'fact'), facts | to_json | from_yaml] }}": "['{{ 1 + 1 }}', '{{ 1 + 1 }}', '{{ 3 }}', '{{ 1 + 1 }}', ['{{ 3 }}']]",
		"when: {{ code }}":                        "error: untrusted",
		"when: {{ written }}":                     "True",
		"when: {{ [written] | sort | first }}":    "True",
		"when: {{ written | replace('1', '2') }}": "error: untrusted",
	})
}

func TestALazyVariableIsEvaluatedOncePerTemplate(t *testing.T) {
	vars := []any{"v0", 1, "r", tmpl("{{ (2 ** 62) | random }}"), "a", tmpl("{{ r }}"), "b", tmpl("{{ r }}")}
	for i := range 60 {
		vars = append(vars, fmt.Sprint("v", i+1), tmpl(fmt.Sprintf("{{ w%d + v%[1]d }}", i)), fmt.Sprint("w", i), tmpl(fmt.Sprintf("{{ v%d }}", i)))
	}
	expect(t, with(vars...), map[string]string{"{{ [r == r, a == b] }}": "[True, False]", "{{ v60 == 2 ** 60 }}": "True"})
}

func TestSecretsAreOpenedOnlyWhenRead(t *testing.T) {
	locked := &value.Vaulted{Ciphertext: "$ANSIBLE_VAULT;1.1;AES256\n00\n", Decrypt: func() (string, error) { return "", errors.New("no password") }}
	open := &value.Vaulted{Decrypt: func() (string, error) { return "{{ 6 * 7 }}", nil }}
	expect(t, with("box", value.DictOf("locked", locked, "open", open)), map[string]string{
		"{{ [box.open, box.locked is vault_encrypted] }}":       "['{{ 6 * 7 }}', True]",
		"{{ box.locked | default(1) }}":                         "error: undecryptable variable: no password",
		"{{ [box.locked] | to_yaml(vault_behavior='redact') }}": `'[<redacted>]\n'`,
	})
}

func TestPlainDataCostsNothing(t *testing.T) {
	templar, data := with(), any(value.DictOf("a", []any{1, "{{ x }}"}))
	if n := testing.AllocsPerRun(10, func() { _, _ = templar.Value(data) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestSharedVariablesStayAsTheyAre(t *testing.T) {
	engine, vars := template.New(template.Options{}), jinjatest.Vars()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			expect(t, engine.With(vars), map[string]string{"{{ l.append(4) }}{{ d.b.pop('c') }}{{ users[0].tags.sort(reverse=true) }}{{ l }}": "'2[1, 2, 3, 4]'"})
		})
	}
	wg.Wait()
}

func TestErrorsSayWhereAndWhat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.j2")
	for text, want := range map[string]string{
		"a\n\n{{ nope }}":                            "t.j2:3 'nope' is undefined ",
		"#jinja2: trim_blocks: True\n\n{% if %}":     "t.j2:3 Syntax error in template: Expected an expression, got 'end of statement block' ",
		"\n{{ 1 | dfault }}":                         "t.j2:2 Syntax error in template: No filter named 'dfault'. Did you mean 'default'?",
		"{% for i in [1] %}\n{{ lazy }}{% endfor %}": "play.yml:7 Error rendering template: division by zero ",
	} {
		jinja.Check(os.WriteFile(path, []byte(text), 0o600))
		_, err := with("lazy", tmpl("{{ 1 / 0 }}")).File(path, template.FileOptions{})
		e := diag.Locate(err, "", diag.Pos{})
		if got := fmt.Sprint(filepath.Base(e.Pos.String()), " ", err, " ", e.Hint); got != want {
			t.Errorf("%q: %s", text, got)
		}
	}
	d := value.DictOf()
	_, _, err := with("d", d).Expr("d.x", diag.Pos{})
	if name, object := template.Missing(err); name != "x" || object != d {
		t.Errorf("%v lacks %q, by %v", object, name, err)
	}
}

func TestFileOptions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.j2")
	jinja.Check(os.WriteFile(path, []byte("  <% if 1 %>\n[[ template_destpath ]] {{ x }} \xff<% endif %>\n\n"), 0o600))
	got, err := with().File(path, template.FileOptions{BlockStart: "<%", BlockEnd: "%>", VariableStart: "[[", VariableEnd: "]]",
		KeepBlockNewline: true, LstripBlocks: true, Newline: "\r\n", Dest: "/etc/x"})
	if want := "\r\n/etc/x {{ x }} \xff\r\n\r\n"; got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestSettings(t *testing.T) {
	cfg := jinja.Must(config.LoadFile([]string{"ANSIBLE_ALLOW_BROKEN_CONDITIONALS=1", "ANSIBLE_ALLOW_EMBEDDED_TEMPLATES=0",
		"ANSIBLE_JINJA2_EXTENSIONS=jinja2.ext.do"}, t.TempDir(), ""))
	warnings := 0
	templar := template.New(template.Options{Config: cfg}).With(nil).WarnTo(func(diag.Warning) { warnings++ })
	expect(t, templar, map[string]string{"when: 'a'": "True", "when: '{{ 1 }}' | length == 7": "True", "{% do 1 %}a": "'a'"})
	if warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestLenient(t *testing.T) {
	templar := with("box", value.DictOf("a", tmpl("x {{ nope }} y"), "b", 1), "broken", tmpl("{{ 1 / 0 }}"))
	if v, errs := templar.Lenient(tmpl("a {{ nope }} b {{ box.b }}")); v != "a << error 1 - 'nope' is undefined >> b 1" || len(errs) != 1 {
		t.Errorf("got %v, %v", v, errs)
	}
	if v, _, err := templar.LenientExpr("box", diag.Pos{}); value.Repr(v) != `{'a': "x << error 1 - 'nope' is undefined >> y", 'b': 1}` {
		t.Errorf("got %s, %v", value.Repr(v), err)
	}
	if _, _, err := templar.LenientExpr("broken", diag.Pos{}); err == nil {
		t.Error("a failure was only marked")
	}
}

func TestLoop(t *testing.T) {
	templar := with("playbook_dir", "testdata", "l", []any{1, 2}).ForAction("ansible.builtin.template")
	for _, c := range []struct {
		name  string
		terms any
		want  string
	}{
		{"items", []any{tmpl("{{ l }}"), 3}, "[1, 2, 3]"},
		{"dict", tmpl("{{ {'a': l} }}"), "[{'key': 'a', 'value': [1, 2]}]"},
		{"first_found", []any{tmpl("{{ nope }}.j2"), "main.j2"}, "['testdata/templates/main.j2']"},
		{"items", tmpl("{{ nope }}"), "undefined: 'nope' is undefined"},
	} {
		items, _, err := templar.Loop(c.name, value.Of(c.terms), nil)
		got := strings.Replace(jinjatest.Outcome(jinja.NewList(items), err), jinja.Must(os.Getwd())+"/", "", 1)
		if got != c.want {
			t.Errorf("with_%s: %s", c.name, got)
		}
	}
}

type plugins struct{}

func (plugins) Replaces(template.Kind, string) bool { return false }

func (plugins) Has(kind template.Kind, name string) bool { return name == "my.own."+string(kind) }

func (plugins) Call(t *template.Templar, _ template.Kind, _ string, args []any, kwargs *value.Dict) (any, error) {
	v, _, err := t.Var("x")
	return jinja.NewList(append(args, kwargs.At("k"), v)), err
}

func TestPlugins(t *testing.T) {
	expect(t, template.New(template.Options{Plugins: plugins{}}).With(value.DictOf("x", tmpl("{{ 3 }}"))), map[string]string{
		"{{ [[x] | my.own.filter(k=2), q('my.own.lookup', 1)] }}": "[[[3], 2, 3], [1, None, 3]]",
		"{{ 1 is my.own.filter }}":                                "error: No test named",
	})
}

func TestReads(t *testing.T) {
	for text, want := range map[string]string{
		"{{ a.b | default(c) }}": "[a c] true", "{{ l | map('random') }}": "[l] false", "{{ q('env', x) }}": "[q x] false",
		"{{ p is exists }}": "[p] false", "{% include 'x' %}": "[] false", "{{ a | other }}": "[a] false", "{{": "[] false",
	} {
		if got := fmt.Sprint(template.Reads(value.DictOf("k", tmpl(text)), false)); got != want {
			t.Errorf("Reads(%s) = %s", text, got)
		}
	}
	if !slices.Contains(template.Names(template.Filter), "ansible.utils.ipwrap") || !template.Native(template.Lookup, "ansible.legacy.template") {
		t.Error("a native plugin is not listed")
	}
}

func TestEveryNativePluginIsDescribed(t *testing.T) {
	for _, kind := range []template.Kind{template.Filter, template.Test, template.Lookup} {
		for _, name := range template.Names(kind) {
			if summary, _ := template.Describe(kind, name); !strings.HasSuffix(summary, ".") {
				t.Errorf("summaries.txt has no sentence for the %s %s", kind, name)
			}
		}
	}
}
