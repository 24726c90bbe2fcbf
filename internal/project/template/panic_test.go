package template_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/template"
)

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
	r, templar := rand.New(rand.NewPCG(1, 0)), caseTemplar(t)
	for _, form := range forms {
		for range 30 {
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
