package jinja

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

type parser struct {
	tokens   []token
	template *Template
	syntax   Syntax
	embed    bool
	nesting  int
	guarded  int      // how many conditions surround this place
	loops    int      // how many loops do
	names    []string // every name read so far, in order
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != tokenEOF {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) failf(format string, args ...any) { syntaxFailf(p.peek().line, format, args...) }

// is reports whether a token is one of some names or operators.
func (t token) is(words ...string) bool {
	return (t.kind == tokenName || t.kind == tokenOperator) && slices.Contains(words, t.text)
}

func (p *parser) take(word string) bool {
	found := p.peek().is(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) unexpected(wanted string) {
	if p.peek().kind == tokenEOF {
		p.failf("unexpected end of template, expected '%s'.", wanted)
	}
	p.failf("expected token '%s', got '%s'", wanted, p.peek())
}

func (p *parser) expect(word string) {
	if !p.take(word) {
		p.unexpected(word)
	}
}

func (p *parser) expectKind(kind tokenKind) token {
	if p.peek().kind != kind {
		p.unexpected(token{kind: kind, text: "name"}.String())
	}
	return p.next()
}

func (p *parser) name() string { return p.expectKind(tokenName).text }

// descend counts a level of the tree. Whoever recurses puts the count back with [parser.restore].
func (p *parser) descend() int {
	if p.nesting++; p.nesting > maxNesting {
		p.failf("the template nests more than %d levels deep", maxNesting)
	}
	return p.nesting - 1
}

func (p *parser) restore(nesting int) { p.nesting = nesting }

// list reads items with commas between them, up to and including a closing bracket.
func (p *parser) list(end string, item func()) {
	for !p.take(end) {
		if item(); !p.peek().is(end) {
			p.expect(",")
		}
	}
}

// tuple reads one item, or several with commas and no brackets.
func (p *parser) tuple(item func() expr) expr {
	if t := p.peek(); t.kind == tokenPrintEnd || t.kind == tokenBlockEnd {
		p.failf("Expected an expression, got '%s'", t)
	}
	first := item()
	if !p.peek().is(",") {
		return first
	}
	items := []expr{first}
	for p.take(",") {
		if t := p.peek(); t.kind == tokenPrintEnd || t.kind == tokenBlockEnd || t.is(")", "in", "recursive") {
			break
		}
		items = append(items, item())
	}
	return &tupleExpr{items}
}

func (p *parser) expression() expr {
	defer p.restore(p.descend())
	required := len(p.template.required)
	e := p.or()
	for p.take("if") {
		p.descend()
		p.template.Branches = true
		choice := &choiceExpr{then: e, test: p.or(), otherwise: &constExpr{value: blank{}}}
		if p.take("else") {
			choice.otherwise = p.expression()
		}
		e, p.template.required = choice, p.template.required[:required]
	}
	return e
}

// chain reads operands with operators between them, which bind to the left.
func (p *parser) chain(operand func() expr, operators ...string) expr {
	defer p.restore(p.nesting)
	e := operand()
	for p.peek().is(operators...) {
		p.descend()
		switch op := p.next().text; op {
		case "and", "or":
			e, p.template.Branches = &logicExpr{e, operand(), op == "or"}, true
		default:
			e = &binaryExpr{e, operand(), op}
		}
	}
	return e
}

func (p *parser) or() expr      { return p.chain(p.and, "or") }
func (p *parser) and() expr     { return p.chain(p.not, "and") }
func (p *parser) sum() expr     { return p.chain(p.concat, "+", "-") }
func (p *parser) concat() expr  { return p.chain(p.product, "~") }
func (p *parser) product() expr { return p.chain(p.power, "*", "/", "//", "%") }
func (p *parser) power() expr   { return p.chain(p.filtered, "**") }

func (p *parser) not() expr {
	if p.take("not") {
		defer p.restore(p.descend())
		return &notExpr{p.not()}
	}
	e := compareExpr{first: p.sum()}
	for {
		switch {
		case p.peek().is("==", "!=", "<", "<=", ">", ">=", "in"):
			e.operators = append(e.operators, p.next().text)
		case p.peek().is("not") && p.tokens[1].is("in"):
			e.operators, p.tokens = append(e.operators, "not in"), p.tokens[2:]
		case e.operators == nil:
			return e.first
		default:
			return &e
		}
		e.operands = append(e.operands, p.sum())
	}
}

func (p *parser) filtered() expr {
	defer p.restore(p.nesting)
	for e := p.unary(); ; p.descend() {
		switch {
		case p.take("|"):
			e = p.filter(e)
		case p.take("is"):
			e = p.test(e)
		case p.peek().is("("):
			e = p.call(e)
		default:
			return e
		}
	}
}

func (p *parser) unary() expr {
	if p.peek().is("-", "+") {
		defer p.restore(p.descend())
		return &signExpr{negate: p.next().text == "-", operand: p.unary()}
	}
	return p.postfix()
}

func (p *parser) postfix() expr {
	defer p.restore(p.nesting)
	for e := p.primary(); ; p.descend() {
		switch {
		case p.take("."):
			if n, ok := p.peek().number.(int64); ok {
				p.next()
				e = &itemExpr{e, &constExpr{value: n}}
			} else if p.peek().kind == tokenName {
				e = p.attribute(e, p.name())
			} else {
				p.failf("expected name or number")
			}
		case p.take("["):
			e = p.subscript(e)
		case p.peek().is("("):
			e = p.call(e)
		default:
			return e
		}
	}
}

func (p *parser) attribute(object expr, name string) expr {
	p.template.mutates = p.template.mutates || isMutator(name)
	return &attrExpr{object: object, name: name, dictMethod: dictMethods()[name]}
}

func (p *parser) subscript(object expr) expr {
	var bounds [3]expr
	for i := range bounds {
		if !p.peek().is(":", "]") {
			bounds[i] = p.tuple(p.expression)
		}
		if i == 0 && bounds[0] != nil && p.take("]") {
			return &itemExpr{object, bounds[0]}
		}
		if i == 0 {
			p.expect(":")
		} else if i == 2 || !p.take(":") {
			break
		}
	}
	p.expect("]")
	return &sliceExpr{object, bounds}
}

func (p *parser) primary() expr {
	switch t := p.next(); {
	case t.is("true", "True", "false", "False"):
		return &constExpr{value: t.is("true", "True")}
	case t.is("none", "None"):
		return &constExpr{}
	case t.kind == tokenName:
		p.names = append(p.names, p.mention(Read, t.text))
		return &nameExpr{t.text}
	case t.kind == tokenNumber:
		return &constExpr{value: t.number}
	case t.kind == tokenString:
		for p.peek().kind == tokenString {
			t.text += p.next().text
		}
		p.template.literals = append(p.template.literals, t.text)
		if p.embed {
			return p.embedded(&constExpr{value: t.text})
		}
		return &constExpr{value: t.text}
	case t.is("("):
		if p.take(")") {
			return &tupleExpr{}
		}
		e := p.tuple(p.expression)
		p.expect(")")
		return e
	case t.is("["):
		e := &listExpr{}
		p.list("]", func() { e.items = append(e.items, p.expression()) })
		return e
	case t.is("{"):
		e := &dictExpr{}
		p.list("}", func() {
			e.keys = append(e.keys, p.expression())
			p.expect(":")
			e.values = append(e.values, p.expression())
		})
		return e
	default:
		panic(failure{&SyntaxError{t.line, "unexpected '" + t.String() + "'"}})
	}
}

// embedded returns e with the markup in its constant strings made live.
func (p *parser) embedded(e expr) expr {
	each := func(items []expr) []expr {
		return Map(items, p.embedded)
	}
	switch e := e.(type) {
	case *constExpr:
		if text, ok := e.value.(string); ok && value.HasMarkup(text) {
			p.template.Loads = true
			return &embeddedExpr{text}
		}
	case *listExpr:
		return &listExpr{each(e.items)}
	case *dictExpr:
		return &dictExpr{e.keys, each(e.values)}
	}
	return e
}

func (p *parser) arguments() (a arguments) {
	if !p.take("(") {
		return a
	}
	p.list(")", func() {
		switch {
		case a.starStar != nil:
			p.failf("invalid syntax for function call expression")
		case p.take("**"):
			a.starStar = p.expression()
		case p.take("*"):
			a.star = p.expression()
		case p.peek().kind == tokenName && p.tokens[1].is("="):
			if slices.Contains(a.names, p.peek().text) {
				p.failf("keyword argument repeated: %s", p.peek())
			}
			a.names = append(a.names, p.name())
			p.next()
			a.named = append(a.named, p.expression())
		case a.names != nil || a.star != nil:
			p.failf("invalid syntax for function call expression")
		default:
			a.positional = append(a.positional, p.expression())
		}
	})
	return a
}

func (p *parser) refer(kind RefKind, name string, line int, a arguments) {
	ref := Ref{Kind: kind, Name: name, Line: line, Args: make([]string, len(a.positional))}
	for i, arg := range a.positional {
		if c, ok := arg.(*constExpr); ok {
			ref.Args[i], _ = c.value.(string)
		}
	}
	p.template.Refs = append(p.template.Refs, ref)
	if kind != CallRef && p.guarded == 0 {
		p.template.required = append(p.template.required, ref)
	}
}

func (p *parser) call(callee expr) *callExpr {
	line := p.peek().line
	e := &callExpr{callee: callee, args: p.arguments()}
	if name, ok := callee.(*nameExpr); ok {
		p.refer(CallRef, name.name, line, e.args)
		loads := p.template.Loads
		e.embedding = e.args
		e.embedding.positional = Map(e.args.positional, p.embedded)
		if p.template.Loads = loads; len(e.args.positional) > 0 {
			if first, ok := e.embedding.positional[0].(*embeddedExpr); ok {
				e.embedding.positional[0] = &constExpr{first.text}
			}
		}
	}
	return e
}

func (p *parser) dottedName() string {
	name := p.name()
	for p.take(".") {
		name += "." + p.name()
	}
	return name
}

func (p *parser) filter(input expr) expr {
	line := p.peek().line
	e := &applyExpr{kind: FilterRef, input: input, name: p.dottedName(), args: p.arguments()}
	p.refer(FilterRef, e.name, line, e.args)
	p.noteTest(e)
	return e
}

func (p *parser) test(input expr) expr {
	line, negate := p.peek().line, p.take("not")
	e := &applyExpr{kind: TestRef, input: input, name: p.dottedName()}
	switch t := p.peek(); {
	case t.is("("):
		e.args = p.arguments()
	case t.is("is"):
		p.failf("You cannot chain multiple tests with is")
	case t.is("else", "or", "and"):
	case t.kind == tokenName || t.kind == tokenString || t.kind == tokenNumber || t.is("[", "{"):
		e.args.positional = []expr{p.postfix()}
	}
	p.noteTest(e)
	if p.refer(TestRef, e.name, line, e.args); negate {
		return &notExpr{e}
	}
	return e
}
