package template_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/collection"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/jinja"
	"github.com/muster/muster/internal/jinja/jinjatest"
	"github.com/muster/muster/internal/template"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the generated expressions")
	count = flag.Int("expressions", 3000, "how many expressions to generate")
)

// grammar gives the forms of an expression of each type. A capital letter after $ stands for another expression:
// Int, Float, Str, Bool, List, Dict, or Any, which also puts values where they do not belong.
var grammar = map[byte][2]string{
	'I': {`0;1;2;3;-1;7;10;255;d.a;(2 ** 65)`,
		`($I + $I);($I - $I);($I * $I);($I // $I);($I % $I);(-$I);$L | length;$S | length;$A | int;$F | int;$I | abs;` +
			`($S).find($S);($S).count($S);$I | round(-1);$S | wordcount;$I | random(seed=$S);$S | int(base=16)`},
	'F': {`0.0;0.5;1.5;-2.25;2.675;1e16;1e-5;100.0`,
		`($F + $F);($F * $I);($I / $I);($F // $F);($F % $F);($F ** 2);$A | float;$F | round(1);$F | round(0, 'ceil');$F | abs;` +
			`$I | root;$I | log;[$F, $F, $I] | sum;$F | pow(0.5)`},
	'S': {`e;s;'a';'a b';' x ';'É-ü';'1';'1.5';'a,b,,c';'/a/b.c';"it's";'yes';'<&>';'0x1F';'A: 1'`,
		`($S ~ $A);($S + $S);($S * 2);($S)[1:];($S)[::-1];$A | string;$A | upper;$S | title;$S | capitalize;$A | trim;$S | center(7);` +
			`$S | replace($S, $S);$L | join($S);$A | to_json;$A | to_nice_json;$L | to_yaml;$D | to_nice_yaml;$S | to_yaml;$A | quote;` +
			`$S | b64encode;$S | urlencode;$S | basename;$S | dirname;$S | indent(2, true);$S | truncate(5, leeway=0);$S | wordwrap(3);` +
			`$S | comment;$S | regex_escape;$S | regex_replace('\W*', '-');($S).title();($S).zfill(4);($S).strip($S);$S | hash;` +
			`('%s|%5r' % ($A, $S));('%05d %.2f %g' % ($I, $F, $F));'{:>6}|{:,}|{:.3}'.format($S, $I, $F);$I | human_readable;` +
			`$F | filesizeformat;$A | type_debug;$A | pprint`},
	'B': {`true;false`,
		`($A == $A);($I < $F);($S >= $S);($A < $A);($A in $L);($S in $S);($S in $D);(not $A);($B and $B);$A | bool;($A is string);` +
			`($A is number);($A is sequence);($A is mapping);($A is defined);($A is truthy);($I is odd);($S is lower);($S is search('\w.'));` +
			`($S is version($S, '<'));($S is subset($S));($L is any);($S).startswith($S);($S).isdigit();($S).istitle()`},
	'L': {`l;[];alias;['b', 'A', 'a'];[1, [2, n]];users`,
		`[$A, $A];[$I, $I, $F];[$S, $S];($L + $L);($L)[1:];($L)[::-2];$A | list;$L | sort;$L | reverse;$L | unique;$L | flatten;` +
			`$L | batch(2);$L | slice(2);$L | select;$L | reject('string');$L | map('string');$L | map('int');$L | zip($L);$L | product($S);` +
			`$D | dict2items;$D | dictsort;($D).values();($D).items();($S).split();($S).rsplit($S, 1);$S | regex_findall('\w');` +
			`$S | splitext;($S).partition($S);$L | shuffle(seed='x' ~ $I);range(-1, 7, 3) | list;query('items', $L);query('nested', $L, $L)`},
	'D': {`d;{};users[0]`,
		`{$S: $A};{'a': $A, 'b': $D};dict(k=$A);$D | combine($D);$D | combine($D, recursive=true, list_merge='append');` +
			`$D | dict2items | items2dict;$D | to_json | from_json;$D | to_yaml | from_yaml`},
	'A': {`n;nope;1;'a'`,
		`$I;$F;$S;$B;$L;$D;$I;$F;$S;$B;$L;$D;($A if $A else $A);($A or $A);$A | default($A);$A | default($A, true);$B | ternary($A, $A);` +
			`($L)[$I];$L | first;$L | max;($D).a;($D).get($S, $A);($A + $A);$S | from_yaml;$S | regex_search('\d')`},
}

func generate(r *rand.Rand, kind byte, depth int) string {
	choices := grammar[kind][1]
	if depth <= 0 || r.IntN(6) == 0 {
		choices = grammar[kind][0]
	}
	forms := strings.Split(choices, ";")
	parts := strings.Split(forms[r.IntN(len(forms))], "$")
	for i, part := range parts[1:] {
		parts[i+1] = generate(r, part[0], depth-1) + part[1:]
	}
	return strings.Join(parts, "")
}

func generated() []jinjatest.Case {
	r, cases := rand.New(rand.NewPCG(*seed, 0)), make([]jinjatest.Case, *count)
	for i := range cases {
		cases[i].Template = "{{ " + generate(r, "IFSSBLLD"[r.IntN(8)], 1+r.IntN(4)) + " }}"
	}
	return cases
}

// TestGeneratedAgainstReference wants the same value as Ansible, or the same kind of failure.
func TestGeneratedAgainstReference(t *testing.T) {
	cases, templar, values := generated(), caseTemplar(t), 0
	for i, want := range askReference(t, cases) {
		c := cases[i]
		if c.Want, _, _ = strings.Cut(want, ":"); c.Want != "error" && c.Want != "undefined" {
			c.Want = want
			values++
		}
		c.Check(t, outcome(templar, c))
	}
	t.Logf("%d expressions, of which %d have a value", len(cases), values)
}

// TestNoArgumentCausesAPanic gives every filter, test, method and harmless lookup values of every type.
func TestNoArgumentCausesAPanic(t *testing.T) {
	values := strings.Split(`n;e;s;0;-1;2;(2 ** 70);1.5;l;[];d;{};(1,);nope;omit;mixed;users;'10.0.0.1/24';'::/0';now();range(2);'%'`, ";")
	var forms []string
	for _, name := range template.Names(template.Filter) {
		if !strings.HasSuffix(name, "password_hash") && !strings.HasSuffix(name, "vault") { // slow by design
			forms = append(forms, "X | "+name+"(ARGS)")
		}
	}
	for _, name := range template.Names(template.Test) {
		forms = append(forms, "[X] | select('"+name+"', ARGS)")
	}
	for _, name := range template.Names(template.Lookup) {
		if !slices.Contains([]string{"pipe", "lines", "url", "password"}, collection.Short(name)) {
			forms = append(forms, "q('"+name+"', X, ARGS)")
		}
	}
	for _, method := range strings.Fields(`center zfill split rsplit partition rpartition find count startswith format translate
		maketrans expandtabs encode insert pop remove index sort update setdefault get fromkeys replace isoformat strftime`) {
		for _, receiver := range []string{"s", "l", "d", "now()"} {
			forms = append(forms, receiver+"."+method+"(X, ARGS)")
		}
	}
	r, templar := rand.New(rand.NewPCG(*seed, 0)), caseTemplar(t)
	for _, form := range forms {
		for range *count / 100 {
			args := jinja.Map(make([]int, 1+r.IntN(4)), func(int) string { return values[r.IntN(len(values))] })
			text := strings.NewReplacer("X", args[0], "ARGS", strings.Join(args[1:], ", ")).Replace(form)
			func() {
				defer func() {
					if p := recover(); p != nil {
						t.Errorf("%s: %v", text, p)
					}
				}()
				_, _, _ = templar.Expr(text, diag.Pos{})
			}()
		}
	}
}
