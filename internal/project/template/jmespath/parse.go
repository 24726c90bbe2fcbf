// Package jmespath is the query language of json_query. It works on muster's own values, because the libraries for Go
// use maps and floats, and so lose the order of keys and the difference between 1 and 1.0.
package jmespath

import (
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
)

// query gives the result of an expression for a value. Both are forced, but may hold lazy values.
type query func(s *jinja.State, v any) any

// Search applies an expression to some data.
func Search(s *jinja.State, expression string, data any) any {
	const token = `[A-Za-z_]\w*|-?\d+|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`(?:\\\\.|[^`\\\\])*`" + `|\[\]|\[\?|\|\||&&|[<>=!]=|\S`
	matches := jinja.Must(jinja.Must(pyregex.Compile(token, pyregex.ASCII|pyregex.DotAll)).FindAll(expression, 0))
	if len(matches) > 10000 {
		jinja.Failf("the JMESPath expression has more than 10000 parts")
	}
	p := parser{source: expression, tokens: append(jinja.Map(matches, func(m *pyregex.Match) string { return m.Group(0) }), "", "")}
	q := p.expression(0)
	p.expect("")
	return q(s, data)
}

type parser struct {
	source string
	tokens []string // the last two are empty
}

func (p *parser) next() string {
	t := p.tokens[0]
	if t != "" {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) take(t string) bool { return p.tokens[0] == t && p.next() == t }

func (p *parser) expect(t string) {
	if !p.take(t) {
		p.unexpected(p.tokens[0])
	}
}

func (p *parser) unexpected(t string) query {
	jinja.Failf("Invalid JMESPath expression %s: unexpected %s", value.Repr(p.source), strings.Replace(value.Repr(t), "''", "end", 1))
	return nil
}

// How tightly the operators bind. A projection ends at anything looser than endsProjection.
const (
	flattenPower, endsProjection, starPower, filterPower, dotPower, notPower = 9, 10, 20, 21, 40, 45
)

func power(t string) int {
	switch t {
	case "|":
		return 1
	case "||":
		return 2
	case "&&":
		return 3
	case "==", "!=", "<", "<=", ">", ">=":
		return 5
	case "[]":
		return flattenPower
	case "[?":
		return filterPower
	case ".":
		return dotPower
	case "[":
		return 55
	}
	return 0
}

func (p *parser) expression(above int) query {
	left := p.prefix(p.next())
	for power(p.tokens[0]) > above {
		left = p.infix(p.next(), left)
	}
	return left
}

func isName(t string) bool { return t != "" && (t[0] == '_' || t[0]|0x20 >= 'a' && t[0]|0x20 <= 'z') }

func (p *parser) key(t string) string {
	if len(t) > 1 && t[0] == '"' {
		return jinja.Must(value.ParseJSON(t)).(string)
	} else if !isName(t) {
		p.unexpected(t)
	}
	return t
}

func (p *parser) prefix(t string) query {
	switch {
	case t == "@":
		return current
	case t == "*":
		return project(members, p.rest(starPower))
	case t == "[]" || t == "[?" || t == "[" && p.atBracket():
		return p.infix(t, current)
	case t == "[":
		return p.list()
	case t == "{":
		return p.hash()
	case t == "(":
		defer p.expect(")")
		return p.expression(0)
	case t == "!":
		operand := p.expression(notPower)
		return func(s *jinja.State, v any) any { return !truth(s, operand(s, v)) }
	case t == "&":
		return constant(reference{p.expression(0)})
	case len(t) > 1 && t[0] == '\'':
		return constant(strings.ReplaceAll(t[1:len(t)-1], `\'`, "'"))
	case len(t) > 1 && t[0] == '`':
		text := strings.ReplaceAll(t[1:len(t)-1], "\\`", "`")
		if v, err := value.ParseJSON(text); err == nil {
			return constant(v)
		}
		return constant(strings.TrimLeft(text, " ")) // the old form, a string without quotes
	case isName(t) && p.take("("):
		return call(t, p.several(")"))
	}
	return field(p.key(t))
}

func (p *parser) infix(t string, left query) query {
	switch t {
	case ".":
		return pipe(left, p.afterDot(dotPower))
	case "|":
		return pipe(left, p.expression(power(t)))
	case "||", "&&":
		return either(left, p.expression(power(t)), t == "||")
	case "[]":
		return project(pipe(left, flatten), p.rest(flattenPower))
	case "[?":
		test := p.expression(0)
		p.expect("]")
		return project(pipe(left, filter(test)), p.rest(filterPower))
	case "[":
		return p.bracket(left)
	}
	return compare(t, left, p.expression(power(t)))
}

func (p *parser) atBracket() bool {
	_, err := strconv.Atoi(p.tokens[0])
	return err == nil || p.tokens[0] == ":" || p.tokens[0] == "*" && p.tokens[1] == "]"
}

func (p *parser) bracket(left query) query {
	if p.take("*") {
		p.expect("]")
		return project(left, p.rest(starPower))
	}
	var bounds [3]any
	colons := 0
	for t := p.next(); t != "]" || colons == 0 && bounds[0] == nil; t = p.next() {
		if n, err := strconv.ParseInt(t, 10, 64); err == nil && bounds[colons] == nil {
			bounds[colons] = n
		} else if colons++; t != ":" || colons > 2 {
			p.unexpected(t)
		}
	}
	if colons == 0 {
		return pipe(left, index(bounds[0]))
	}
	return project(pipe(left, slice(bounds)), p.rest(starPower))
}

// rest reads what a projection applies to each item.
func (p *parser) rest(above int) query {
	switch {
	case power(p.tokens[0]) < endsProjection:
		return current
	case p.take("."):
		return p.afterDot(above)
	}
	return p.expression(above)
}

func (p *parser) afterDot(above int) query {
	switch t := p.tokens[0]; {
	case p.take("["):
		return p.list()
	case p.take("{"):
		return p.hash()
	case t != "*":
		p.key(t)
	}
	return p.expression(above)
}

func (p *parser) several(end string) (items []query) {
	for !p.take(end) {
		if items != nil {
			p.expect(",")
		}
		items = append(items, p.expression(0))
	}
	return items
}

func (p *parser) list() query {
	items := p.several("]")
	return unlessNull(func(s *jinja.State, v any) any { return jinja.NewList(each(s, items, v)) })
}

func (p *parser) hash() query {
	var keys []string
	var items []query
	for more := true; more; more = p.take(",") {
		keys = append(keys, p.key(p.next()))
		p.expect(":")
		items = append(items, p.expression(0))
	}
	p.expect("}")
	return unlessNull(func(s *jinja.State, v any) any {
		d := &value.Dict{}
		for i, item := range each(s, items, v) {
			s.Put(d, keys[i], item)
		}
		return d
	})
}
