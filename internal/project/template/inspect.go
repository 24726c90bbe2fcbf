package template

import (
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
)

// Use is a plugin that a template names.
type Use struct {
	Kind Kind
	Name string
	Pos  diag.Pos
	// Sure is true if the template cannot be evaluated without it.
	Sure bool
	// Term is the first that a lookup is given, if that is a constant.
	Term string
}

// inspector parses for questions that are asked outside any run, so it allows every extension.
var inspector = sync.OnceValue(func() *parser {
	return newParser([]string{"jinja2.ext.do", "jinja2.ext.loopcontrols"}, nil)
})

// visit calls f for each template in v, or if asExpr for each conditional. It reports whether it saw all of v.
func (p *parser) visit(v any, pos diag.Pos, asExpr bool, f func(jinja.Source, error)) (whole bool) {
	whole = true
	switch v := v.(type) {
	case string, *value.Template:
		text, _ := value.Text(v)
		source := jinja.Source{Pos: posOf(v).Or(pos)}
		var err error
		if t, ok := v.(*value.Template); ok && (!asExpr || isWrapped(strings.TrimSpace(text))) {
			source.Template, err = p.inline(t)
			whole = !asExpr // the result may be an expression that reads more
		} else if asExpr {
			source.Template, err = p.expr(text, source.Pos, true)
		} else {
			return true
		}
		f(source, err)
	case *value.List:
		for i, item := range v.Items {
			whole = p.visit(item, v.Pos(i).Or(pos), asExpr, f) && whole
		}
	case value.Tuple:
		return p.visit(&value.List{Items: v}, pos, asExpr, f)
	case *value.Dict:
		for _, e := range v.Entries() {
			whole = p.visit(e.Value, v.Pos.Or(pos), asExpr, f) && whole
		}
	case *value.Vaulted, value.View:
		return false
	}
	return whole
}

// uses lists the plugins that a template names, also as arguments. A name that is not a constant is "".
func uses(source jinja.Source) (all []Use) {
	for _, ref := range source.Refs {
		add := func(kind Kind, arg int) {
			if arg < len(ref.Args) {
				use := Use{Kind: kind, Name: ref.Args[arg], Pos: source.At(ref.Line), Sure: kind == Lookup && !source.Branches}
				if kind == Lookup && len(ref.Args) > 1 {
					use.Term = ref.Args[1]
				}
				all = append(all, use)
			}
		}
		if ref.Kind == jinja.CallRef {
			if ref.Name == "lookup" || ref.Name == "query" || ref.Name == "q" {
				add(Lookup, 0)
			}
			continue
		}
		all = append(all, Use{Kind: kindOf(ref.Kind), Name: ref.Name, Pos: source.At(ref.Line), Sure: source.Requires(ref)})
		switch collection.Short(ref.Name) {
		case "map":
			add(Filter, 0)
		case "select", "reject":
			add(Test, 0)
		case "selectattr", "rejectattr":
			add(Test, 1)
		}
	}
	return all
}

// Reads returns the variable names that v mentions at any depth. If pure, the result of v depends on nothing but the
// values of those: it has no lookups, no other impure calls, and nothing that cannot be seen without running it.
func Reads(v any, asExpr bool) (names []string, pure bool) {
	pure = true
	whole := inspector().visit(v, diag.Pos{}, asExpr, func(source jinja.Source, err error) {
		if err != nil {
			pure = false
			return
		}
		names = append(names, source.Variables...)
		for _, name := range source.Variables {
			pure = pure && (globals()[name] == nil || globals()[name].Traits&jinja.Impure == 0)
		}
		pure = pure && !source.Loads && !slices.ContainsFunc(uses(source), func(use Use) bool {
			f := native(use.Kind, use.Name)
			return f == nil || f.Traits&jinja.Impure != 0
		})
	})
	return jinja.Distinct(names), pure && whole
}
