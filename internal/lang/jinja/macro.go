package jinja

import (
	"cmp"

	"github.com/muster/muster/internal/lang/value"
)

// callable is something other than a [Func] that a template can call.
type callable interface {
	call(s *State, args []any, named *value.Dict) any
}

type macroExpr struct {
	name                    string
	params                  []parameter
	body                    []stmt
	varargs, kwargs, caller bool // which of these names the body reads
}

// macro is a macro with the place that defined it.
type macro struct {
	*macroExpr
	frame  *frame
	source Source
}

func (e *macroExpr) eval(s *State) any { return &macro{e, s.frame, s.source} }

func (m *macro) TypeName() string { return "Macro" }
func (m *macro) String() string   { return "<Macro '" + m.name + "'>" }

func (m *macro) Attr(name string) (any, bool) {
	names := Map(m.params, func(p parameter) any { return p.name })
	return value.DictOf("name", m.name, "arguments", value.Tuple(names), "catch_varargs", m.varargs,
		"catch_kwargs", m.kwargs, "caller", m.caller).Get(name)
}

func (m *macro) call(s *State, args []any, named *value.Dict) any {
	s.enter()
	defer s.leave()
	outer, source, line := s.frame, s.source, s.line
	s.frame = &frame{parent: m.frame}
	m.bind(s, args, named)
	s.source = m.source
	result := s.capture(func() { s.exec(m.body) })
	s.frame, s.source, s.line = outer, source, line
	return result
}

func (m *macro) bind(s *State, args []any, named *value.Dict) {
	for i, p := range m.params {
		if i < len(args) {
			s.frame.set(p.name, args[i])
		} else if v, ok := named.Delete(p.name); ok {
			s.frame.set(p.name, v)
		} else if p.fallback != nil {
			s.frame.set(p.name, p.fallback.eval(s))
		} else {
			s.frame.set(p.name, Undefinedf("parameter '%s' was not provided", p.name))
		}
	}
	if m.caller && m.name != "caller" {
		caller, _ := named.Delete("caller")
		s.frame.set("caller", cmp.Or[any](caller, Undefinedf("No caller defined")))
	}
	if m.kwargs {
		s.frame.set("kwargs", named.Clone())
	} else if named.Len() > 0 {
		Failf("macro '%s' takes no keyword argument '%s'", m.name, named.Names()[0])
	}
	if m.varargs {
		s.frame.set("varargs", value.Tuple(args[min(len(args), len(m.params)):]))
	} else if len(args) > len(m.params) {
		Failf("macro '%s' takes not more than %d argument(s)", m.name, len(m.params))
	}
}
