package jinja

import (
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

type stmt interface{ exec(s *State) }

type (
	textStmt  struct{ text any }
	printStmt struct{ value expr }
	doStmt    struct{ value expr }
	setStmt   struct{ target, value expr }
	// jumpStmt is break or continue.
	jumpStmt string
	// lineStmt gives a statement its line.
	lineStmt struct {
		line int
		stmt stmt
	}
	ifStmt struct {
		test            expr
		then, otherwise []stmt
	}
	withStmt struct {
		targets, values []expr
		body            []stmt
	}
)

// output collects what a template writes. A single value stays what it is; several become text.
type output struct {
	first any
	count int
	text  strings.Builder
}

// write adds to the output, unless that is nil because the template extends another.
func (s *State) write(v any) {
	out := s.out
	if v == nil || out == nil {
		return
	}
	if out.count++; out.count == 1 {
		out.first = v
		return
	}
	if out.count == 2 {
		out.text.Grow(64)
		out.text.WriteString(s.Text(out.first))
	}
	out.text.WriteString(s.Text(v))
	checkText(out.text.Len(), 1)
}

// Text returns what writing v among other things writes.
func (s *State) Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case nil:
		return ""
	case value.Bytes:
		return string(v)
	case *value.List, value.Tuple, value.View, *Undefined:
		return value.Str(resolver{State: s, final: true, keepsGroups: true}.resolve(v, 0))
	}
	if v == value.Omit {
		return ""
	}
	return s.Str(v)
}

// capture returns what f writes, or nil if that is nothing.
func (s *State) capture(f func()) any {
	outer, out := s.out, &output{}
	s.out = out
	f()
	if s.out = outer; out.count > 1 {
		return out.text.String()
	}
	return s.Force(out.first)
}

func (s *State) exec(body []stmt) {
	for _, statement := range body {
		if statement.exec(s); s.jump != "" {
			return
		}
	}
}

func (s *State) execIn(f *frame, body []stmt) {
	outer := s.frame
	s.frame = f
	s.exec(body)
	s.frame = outer
}

func (t *textStmt) exec(s *State) { s.write(t.text) }
func (t *doStmt) exec(s *State)   { t.value.eval(s) }
func (t *setStmt) exec(s *State)  { s.assign(s.frame, t.target, t.value.eval(s)) }
func (t jumpStmt) exec(s *State)  { s.jump = t }

func (t *lineStmt) exec(s *State) {
	s.line = t.line
	t.stmt.exec(s)
}

func (t *printStmt) exec(s *State) {
	if s.out == nil {
		return
	}
	if s.Replace == nil {
		s.write(defined(t.value.eval(s)))
		return
	}
	v := s.attempt(func() any { return t.value.eval(s) })
	if u, ok := v.(*Undefined); ok {
		v = s.replace(u)
	}
	s.write(v)
}

func (t *ifStmt) exec(s *State) {
	if s.Truth(t.test.eval(s)) {
		s.exec(t.then)
	} else {
		s.exec(t.otherwise)
	}
}

func (t *withStmt) exec(s *State) {
	inner := &frame{parent: s.frame}
	for i, target := range t.targets {
		s.assign(inner, target, t.values[i].eval(s))
	}
	s.execIn(inner, t.body)
}

func (s *State) assign(f *frame, target expr, v any) {
	switch target := target.(type) {
	case *nameExpr:
		f.set(target.name, v)
	case *attrExpr:
		ns, ok := target.object.eval(s).(*namespace)
		if !ok {
			Failf("cannot assign attribute on non-namespace object")
		}
		ns.attributes.Put(value.Entry{Key: target.name, Value: v})
	case *tupleExpr:
		for i, item := range s.unpack(v, len(target.items)) {
			s.assign(f, target.items[i], item)
		}
	}
}

// unpack returns the items of v, still to be forced, which must be as many as wanted.
func (s *State) unpack(v any, want int) []any {
	items := s.LazyItems(v)
	if len(items) > want {
		Failf("too many values to unpack (expected %d)", want)
	} else if len(items) < want {
		Failf("not enough values to unpack (expected %d, got %d)", want, len(items))
	}
	return items
}
