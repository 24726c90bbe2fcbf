package jinja_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/jinja/jinjatest"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/secret/mask"
)

// env has Jinja's own functions, and loads templates from a map.
type env struct {
	funcs  [3]jinja.Library
	syntax jinja.Syntax
	files  map[string]string
}

func newEnv(syntax jinja.Syntax, files map[string]string) env {
	return env{[...]jinja.Library{jinja.Filters(), jinja.Tests(), jinja.Globals()}, syntax, files}
}

func (e env) Func(kind jinja.RefKind, name string) *jinja.Func { return e.funcs[kind][name] }
func (e env) Secrets() jinja.Secrets                           { return &mask.Secrets{} }
func (e env) BeforeImpure()                                    {}
func (e env) Suggest(jinja.RefKind, string) string             { return "" }

func (e env) Global(name string) (any, bool) {
	f, ok := e.funcs[jinja.CallRef][name]
	return f, ok
}

func (e env) Inline(t *value.Template, _ bool) (*jinja.Template, error) {
	return jinja.Parse(t.Text, e.syntax)
}

func (e env) Load(_ *jinja.State, name string) (jinja.Source, error) {
	text, ok := e.files[name]
	if !ok {
		return jinja.Source{}, fmt.Errorf("%s: %w", name, jinja.ErrNotFound)
	}
	t, err := jinja.Parse(text, e.syntax)
	return jinja.Source{Template: t}, err
}

func (e env) outcome(vars value.View, text string) string {
	v, _, err := jinja.Run(e, vars, func(*jinja.State) any { return &value.Template{Text: text} })
	return jinjatest.Outcome(v, err)
}

func TestCases(t *testing.T) {
	e, vars := newEnv(jinja.Syntax{TrimBlocks: true, RawStrings: true}, nil), jinjatest.Vars()
	for _, c := range jinjatest.Read(t, "testdata/*.txt") {
		c.Check(t, e.outcome(vars, c.Template))
	}
	if got, want := value.Repr(vars), value.Repr(jinjatest.Vars()); got != want {
		t.Errorf("the cases changed their variables to %s", got)
	}
}

func check(t *testing.T, e env, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		jinjatest.Case{Template: text, Want: want}.Check(t, e.outcome(jinjatest.Vars(), text))
	}
}

func TestLoading(t *testing.T) {
	check(t, newEnv(jinja.Syntax{}, map[string]string{
		"base":   "<{% block a %}A{% endblock %}|{% for i in l %}{% block b scoped %}{{ i }}{% endblock %}{% endfor %}|{{ x }}>",
		"middle": "{% extends 'base' %}lost{% block a %}m{{ super() }}{% endblock %}",
		"strict": "{% block r required %}{% endblock %}",
		"macros": "{% set v = 7 %}{% macro m(a) %}{{ a }}{{ v }}{{ x | default('-') }}{% endmacro %}",
		"part":   "[{{ i | default('-') }}]{% set leak = 1 %}",
		"self":   "{% include 'self' %}",
		"circle": "{% extends 'circle' %}",
	}), map[string]string{
		"{% extends 'middle' %}{% set x = 1 %}{% block a %}c{{ super() }}{% endblock %}": "'<cmA|123|1>'",
		"{% extends 'base' %}{% set x = 0 %}{% block b %}{{ i * 2 }}{% endblock %}":      "'<A|246|0>'",
		"{% block t %}T{% endblock %}{{ self.t() }}":                                     "'TT'",
		"{% extends 'strict' %}":                                                               "error: Required block 'r'",
		"{% set x = 1 %}{% import 'macros' as m %}{{ m.m(m.v) }}":                              "'77-'",
		"{% set x = 1 %}{% from 'macros' import m as k with context %}{{ k(0) }}":              "'071'",
		"{% from 'macros' import z %}{{ z }}":                                                  "undefined: does not export",
		"{% for i in l %}{% include ['no', 'part'] %}{% endfor %}{{ leak is defined }}":        "'[1][2][3]False'",
		"{% set i = 1 %}{% include 'part' without context %}{% include 'no' ignore missing %}": "'[-]'",
		"{% include 'no' %}":     "error: not found",
		"{% include 'self' %}":   "error: Recursive loop",
		"{% extends 'circle' %}": "error: Recursive loop",
	})
}

func TestSyntaxOptions(t *testing.T) {
	check(t, newEnv(jinja.Syntax{LstripBlocks: true, TrimBlocks: true, Newline: "\r\n", Do: true, LoopControls: true}, nil), map[string]string{
		"a\n  {% if 1 %}\n  b\r\n  {%+ endif +%}\nc\n":                                            `'a\r\n  b\r\n  \r\nc\r\n'`,
		"{% for i in l %}{% if i == 1 %}{% continue %}{% endif %}{{ i }}!{% break %}{% endfor %}": "'2!'",
		"{% do l.append(4) %}{{ l }}":                                                             "[1, 2, 3, 4]",
		"{% break %}":                                                                             "error: unknown tag",
	})
	check(t, newEnv(jinja.Syntax{VariableStart: "<<", VariableEnd: ">>", LineStatement: "%", LineComment: "##"}, nil), map[string]string{
		"  % for i in l:\n {{<< i >>}} 5% ## note\n% endfor\nz": `' {{1}} 5%\n {{2}} 5%\n {{3}} 5%\nz'`,
	})
}

func TestLimits(t *testing.T) {
	check(t, newEnv(jinja.Syntax{}, nil), map[string]string{
		"{{ range(10 ** 12) | list }}":                    "error: items",
		"{{ range(10 ** 12)[-1] }}":                       "999999999999",
		"{{ [0] * 10 ** 12 }}":                            "error: items",
		"{{ 'x' * 10 ** 12 }}":                            "error: MiB",
		"{{ '%999999999999d' % 1 }}":                      "error: MiB",
		"{{ '%.*f' % (10 ** 12, 1) }}":                    "error: MiB",
		"{{ 9 ** (9 ** 9) }}":                             "error: bits",
		"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}": "error: Recursive loop",
		"{% macro m() %}{% set a = m() %}{% set b = m() %}{% endmacro %}{{ m() }}": "error: Recursive loop",
		"{% set _ = l.append(l) %}{{ l }}":                                         "error: contains itself",
		"{{ " + strings.Repeat("(", 1e5) + strings.Repeat(")", 1e5) + " }}":        "error: nests",
		"{{ 1" + strings.Repeat("+1", 1e5) + " }}":                                 "error: nests",
		strings.Repeat("{% if 1 %}", 1e4) + strings.Repeat("{% endif %}", 1e4):     "error: nests",
	})
}

// FuzzTemplate looks for text that makes the parser or the evaluator panic.
func FuzzTemplate(f *testing.F) {
	for _, c := range jinjatest.Read(f, "testdata/*.txt") {
		f.Add(c.Template)
	}
	e, vars := newEnv(jinja.Syntax{TrimBlocks: true, LstripBlocks: true, Do: true, LoopControls: true}, nil), jinjatest.Vars()
	f.Fuzz(func(_ *testing.T, text string) {
		_, _ = jinja.ParseExpr(text, true)
		e.outcome(vars, text)
	})
}
