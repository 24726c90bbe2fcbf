package jinja

import (
	"slices"
	"strings"
)

// body reads statements up to a tag that starts with one of the given words, and stops before that word.
func (p *parser) body(ends ...string) []stmt {
	defer p.restore(p.descend())
	var body []stmt
	for {
		switch t := p.next(); t.kind {
		case tokenText:
			body, p.template.literals = append(body, &textStmt{t.text}), append(p.template.literals, t.text)
		case tokenPrint:
			body = append(body, &lineStmt{t.line, &printStmt{p.tuple(p.expression)}})
			p.expectKind(tokenPrintEnd)
		case tokenBlock:
			if p.peek().is(ends...) {
				return body
			}
			body = append(body, &lineStmt{t.line, p.statement(ends)})
			p.expectKind(tokenBlockEnd)
		default:
			if ends != nil {
				p.failf("Unexpected end of template.%s", lookingFor(ends))
			}
			return body
		}
	}
}

func lookingFor(ends []string) string {
	if ends == nil {
		return ""
	}
	return " Jinja was looking for the following tags: '" + strings.Join(ends, "' or '") + "'."
}

// inner reads the rest of an opening tag and the statements after it, and returns the word that ended them.
func (p *parser) inner(ends ...string) ([]stmt, string) {
	p.take(":")
	p.expectKind(tokenBlockEnd)
	return p.body(ends...), p.next().text
}

func (p *parser) innerTo(end string) []stmt {
	body, _ := p.inner(end)
	return body
}

func (p *parser) statement(ends []string) stmt {
	if p.peek().kind != tokenName {
		p.failf("tag name expected")
	}
	t := p.next()
	p.template.Branches = p.template.Branches || t.is("if", "for", "macro", "call", "block", "extends")
	switch t.text {
	case "if":
		return p.ifStatement()
	case "for":
		return p.forStatement()
	case "set":
		return p.setStatement()
	case "with":
		return p.withStatement()
	case "print":
		return &printStmt{p.expression()}
	case "filter":
		capture := &captureExpr{}
		filtered := p.filters(p.filter(capture))
		capture.body = p.innerTo("endfilter")
		return &printStmt{filtered}
	case "autoescape":
		p.expression() // with native values, Jinja escapes nothing whatever this says
		return &withStmt{body: p.innerTo("endautoescape")}
	case "macro":
		name := p.mention(Assigned, p.name())
		return &setStmt{&nameExpr{name}, p.macro(name, p.parameters(), "endmacro")}
	case "call":
		return p.callStatement()
	case "block":
		return p.blockStatement()
	case "extends", "include", "import", "from":
		return p.loadStatement(t.text)
	case "do":
		if p.syntax.Do {
			return &doStmt{p.tuple(p.expression)}
		}
	case "break", "continue":
		if p.syntax.LoopControls && p.loops > 0 {
			return jumpStmt(t.text)
		}
	}
	panic(failure{&SyntaxError{t.line, "Encountered unknown tag '" + t.text + "'." + lookingFor(ends)}})
}

func (p *parser) ifStatement() stmt {
	defer p.restore(p.descend())
	p.guarded++
	s := &ifStmt{test: p.tuple(p.or)}
	var end string
	switch s.then, end = p.inner("elif", "else", "endif"); end {
	case "elif":
		s.otherwise = []stmt{&lineStmt{p.peek().line, p.ifStatement()}}
	case "else":
		s.otherwise = p.innerTo("endif")
	}
	p.guarded--
	return s
}

// target reads what can be assigned to: names, tuples of them, and attributes of namespaces.
func (p *parser) target() expr {
	defer p.restore(p.descend())
	if p.take("(") {
		e := p.tuple(p.target)
		p.expect(")")
		return e
	}
	if p.peek().is("true", "True", "false", "False", "none", "None") {
		p.failf("can't assign to 'const'")
	}
	name := &nameExpr{p.mention(Assigned, p.name())}
	if p.take(".") {
		return &attrExpr{object: name, name: p.name()}
	}
	return name
}

func (p *parser) forStatement() stmt {
	s := &forStmt{target: p.tuple(p.target)}
	p.expect("in")
	if s.over = p.tuple(p.or); p.take("if") {
		s.filter = p.expression()
	}
	s.recursive = p.take("recursive")
	var end string
	p.loops++
	s.body, end = p.inner("endfor", "else")
	if p.loops--; end == "else" {
		s.otherwise = p.innerTo("endfor")
	}
	return s
}

func (p *parser) filters(e expr) expr {
	for p.take("|") {
		p.descend()
		e = p.filter(e)
	}
	return e
}

func (p *parser) setStatement() stmt {
	target := p.tuple(p.target)
	if p.take("=") {
		return &setStmt{target, p.tuple(p.expression)}
	}
	capture := &captureExpr{}
	s := &setStmt{target, p.filters(capture)}
	capture.body = p.innerTo("endset")
	return s
}

func (p *parser) withStatement() stmt {
	s := &withStmt{}
	for p.peek().kind != tokenBlockEnd {
		if s.targets != nil {
			p.expect(",")
		}
		s.targets = append(s.targets, p.tuple(p.target))
		p.expect("=")
		s.values = append(s.values, p.expression())
	}
	s.body = p.innerTo("endwith")
	return s
}

type parameter struct {
	name     string
	fallback expr // nil if there is no default
}

func (p *parser) parameter() parameter {
	param := parameter{name: p.mention(Assigned, p.name())}
	if p.take("=") {
		param.fallback = p.expression()
	}
	return param
}

func (p *parser) parameters() (params []parameter) {
	p.expect("(")
	p.list(")", func() {
		param := p.parameter()
		if param.fallback == nil && len(params) > 0 && params[len(params)-1].fallback != nil {
			p.failf("non-default argument follows default argument")
		}
		params = append(params, param)
	})
	return params
}

func (p *parser) macro(name string, params []parameter, end string) *macroExpr {
	start, loops := len(p.names), p.loops
	p.loops = 0
	m := &macroExpr{name: name, params: params, body: p.innerTo(end)}
	uses := func(name string) bool { return slices.Contains(p.names[start:], name) }
	m.varargs, m.kwargs, m.caller, p.loops = uses("varargs"), uses("kwargs"), uses("caller"), loops
	return m
}

func (p *parser) callStatement() stmt {
	var params []parameter
	if p.peek().is("(") {
		params = p.parameters()
	}
	call, ok := p.expression().(*callExpr)
	if !ok {
		p.failf("expected call")
	}
	call.args.names = append(call.args.names, "caller")
	call.args.named = append(call.args.named, p.macro("caller", params, "endcall"))
	return &printStmt{call}
}

func (p *parser) blockStatement() stmt {
	s := &blockStmt{name: p.name(), scoped: p.take("scoped"), required: p.take("required")}
	if p.template.blocks[s.name] != nil {
		p.failf("block '%s' defined twice", s.name)
	}
	if p.template.blocks == nil {
		p.template.blocks = map[string]*blockStmt{}
	}
	p.template.blocks[s.name] = s
	s.body = p.innerTo("endblock")
	p.take(s.name)
	return s
}

func (p *parser) atContext() bool { return p.peek().is("with", "without") && p.tokens[1].is("context") }

func (p *parser) withContext(usually bool) bool {
	if !p.atContext() {
		return usually
	}
	defer p.next()
	return p.next().is("with")
}

func (p *parser) loadStatement(word string) stmt {
	p.template.Loads = true
	name := p.expression()
	if !p.peek().is("ignore") {
		p.noteInclude(name)
	}
	switch word {
	case "extends":
		return &extendsStmt{name}
	case "include":
		optional := p.take("ignore")
		if optional {
			p.expect("missing")
		}
		return &includeStmt{name, optional, p.withContext(true)}
	case "import":
		p.expect("as")
		return &importStmt{template: name, as: p.mention(Assigned, p.name()), context: p.withContext(false)}
	}
	p.expect("import")
	s := &importStmt{template: name}
	for more := true; more && !p.atContext(); more = p.take(",") {
		name := p.name()
		if strings.HasPrefix(name, "_") {
			p.failf("names starting with an underline can not be imported")
		}
		alias := name
		if p.take("as") {
			alias = p.name()
		}
		s.names = append(s.names, [2]string{name, p.mention(Assigned, alias)})
	}
	s.context = p.withContext(false)
	return s
}
