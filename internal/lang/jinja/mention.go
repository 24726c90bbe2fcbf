package jinja

import "slices"

// Mention is a place at which a template does something with a name.
type Mention struct {
	Verb Verb
	Name string
	Line int
}

// Verb says what a [Mention] does.
type Verb uint8

// The verbs.
const (
	Read     Verb = iota
	Assigned      // as a target, a macro, a parameter or an import
	Tested        // it asks whether the variable is defined, or gives it a default
	Included      // the name is that of a template which must exist
)

func (p *parser) mention(verb Verb, name string) string {
	p.template.Mentions = append(p.template.Mentions, Mention{verb, name, p.peek().line})
	return name
}

// noteTest mentions the variable from which the input of a filter or a test comes, if that may be undefined.
func (p *parser) noteTest(e *applyExpr) {
	if !slices.Contains([]string{"default", "d", "defined", "undefined", "ansible.builtin.default", "ansible.builtin.defined"}, e.name) {
		return
	}
	for input := e.input; ; {
		switch e := input.(type) {
		case *nameExpr:
			p.mention(Tested, e.name)
			return
		case *attrExpr:
			input = e.object
		case *itemExpr:
			input = e.object
		case *applyExpr:
			input = e.input
		default:
			return
		}
	}
}

// noteInclude mentions a template whose name is a constant.
func (p *parser) noteInclude(name expr) {
	if constant, ok := name.(*constExpr); ok {
		if text, ok := constant.value.(string); ok {
			p.mention(Included, text)
		}
	}
}

// Requires reports whether the template fails without a filter or a test, even where it never reaches it.
func (t *Template) Requires(ref Ref) bool {
	return slices.ContainsFunc(t.required, func(r Ref) bool { return r.Kind == ref.Kind && r.Name == ref.Name })
}
