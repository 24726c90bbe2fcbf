package jinja

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// expr is an expression. Its value is forced, but may be undefined.
type expr interface{ eval(s *State) any }

type (
	constExpr    struct{ value any }
	embeddedExpr struct{ text string }
	nameExpr     struct{ name string }
	listExpr     struct{ items []expr }
	tupleExpr    struct{ items []expr }
	dictExpr     struct{ keys, values []expr }
	notExpr      struct{ operand expr }
	itemExpr     struct{ object, key expr }
	choiceExpr   struct{ test, then, otherwise expr }
	captureExpr  struct{ body []stmt }
	attrExpr     struct {
		object     expr
		name       string
		dictMethod *Func
	}
	sliceExpr struct {
		object expr
		bounds [3]expr
	}
	signExpr struct {
		operand expr
		negate  bool
	}
	logicExpr struct {
		left, right expr
		or          bool
	}
	binaryExpr struct {
		left, right expr
		operator    string
	}
	compareExpr struct {
		first     expr
		operators []string
		operands  []expr
	}
	// applyExpr is a filter or a test.
	applyExpr struct {
		kind  RefKind
		input expr
		name  string
		args  arguments
	}
	callExpr struct {
		callee    expr
		args      arguments
		embedding arguments // args as a function with [Embeds] gets them
	}
)

func (e *constExpr) eval(*State) any   { return e.value }
func (e *nameExpr) eval(s *State) any  { return s.lookup(e.name) }
func (e *listExpr) eval(s *State) any  { return &value.List{Items: s.evalAll(e.items)} }
func (e *tupleExpr) eval(s *State) any { return value.Tuple(s.evalAll(e.items)) }
func (e *notExpr) eval(s *State) any   { return !s.Truth(e.operand.eval(s)) }
func (e *itemExpr) eval(s *State) any  { return s.Item(e.object.eval(s), e.key.eval(s)) }

func (s *State) evalAll(exprs []expr) []any {
	return Map(exprs, func(e expr) any { return e.eval(s) })
}

func (e *embeddedExpr) eval(s *State) any {
	t := &value.Template{Text: e.text, Pos: s.Pos()}
	return s.Eval(Source{Template: Must(s.Env.Inline(t, true)), Pos: t.Pos})
}

func (e *dictExpr) eval(s *State) any {
	d := &value.Dict{}
	for i, key := range e.keys {
		s.Put(d, key.eval(s), e.values[i].eval(s))
	}
	return d
}

func (e *choiceExpr) eval(s *State) any {
	if s.Truth(e.test.eval(s)) {
		return e.then.eval(s)
	}
	return e.otherwise.eval(s)
}

func (e *captureExpr) eval(s *State) any {
	return s.attempt(func() any { return s.capture(func() { s.execIn(&frame{parent: s.frame}, e.body) }) })
}

func (e *attrExpr) eval(s *State) any {
	object := e.object.eval(s)
	if d, ok := object.(*value.Dict); ok && e.dictMethod == nil {
		if v, ok := s.member(d, e.name); ok {
			return s.Force(v)
		}
	}
	return s.Attr(object, e.name)
}

func (e *sliceExpr) eval(s *State) any {
	object := e.object.eval(s)
	if u, ok := object.(*Undefined); ok {
		return u
	}
	var bounds [3]any
	for i, b := range e.bounds {
		if b != nil {
			bounds[i] = Need(b.eval(s))
		}
	}
	object = Need(object)
	if _, isList := object.(*value.List); isList {
		return s.Slice(object, bounds)
	}
	return s.derived(s.Slice(object, bounds), object)
}

func (e *signExpr) eval(s *State) any {
	v := Need(e.operand.eval(s))
	if f, ok := v.(float64); ok {
		if e.negate {
			return -f
		}
		return f
	}
	op := "+"
	if e.negate {
		op = "-"
	}
	if d, ok := v.(Duration); ok {
		return s.Binary(op, Duration(0), d)
	}
	if !IsNumber(v) {
		Failf("bad operand type for unary %s: '%s'", op, TypeName(v))
	}
	return s.Binary(op, int64(0), v)
}

func (e *logicExpr) eval(s *State) any {
	if left := e.left.eval(s); s.Truth(left) == e.or {
		return left
	}
	return e.right.eval(s)
}

func (e *binaryExpr) eval(s *State) any {
	left := e.left.eval(s)
	right := e.right.eval(s)
	result := s.Binary(e.operator, s.Force(left), right)
	// What is only joined stays as it was, and is found again in the result.
	if s.secret && e.operator != "~" && (e.operator != "+" || IsNumber(result)) {
		s.derived(result, left, right)
	}
	return result
}

func (e *compareExpr) eval(s *State) any {
	left := e.first.eval(s)
	for i, operator := range e.operators {
		right := e.operands[i].eval(s)
		if !s.Compare(operator, left, right) {
			return false
		}
		left = right
	}
	return true
}

// Func returns a filter or a test, and fails if there is none.
func (s *State) Func(kind RefKind, name string) *Func {
	f := s.Env.Func(kind, name)
	if f == nil {
		Check(diag.Errorf(diag.Template, s.Pos(), "%s", unknown(kind, name)).WithHint(s.Env.Suggest(kind, name)))
	}
	return f
}

func (e *applyExpr) eval(s *State) any {
	f := s.Func(e.kind, e.name)
	args := make([]any, 1, max(1+len(e.args.positional), len(f.signature().params)))
	args[0] = e.input.eval(s)
	args, named := e.args.eval(s, args)
	return s.Apply(f, args, named)
}

func (e *callExpr) eval(s *State) any {
	callee := e.callee.eval(s)
	given := &e.args
	if _, named := e.callee.(*nameExpr); named {
		if f, ok := callee.(*Func); ok && f.Traits&Embeds != 0 {
			given = &e.embedding
		}
	}
	var args []any
	if m, ok := callee.(*method); ok {
		args = append(make([]any, 0, len(m.signature().params)), m.receiver)
	}
	args, named := given.eval(s, args)
	switch f := callee.(type) {
	case *Undefined:
		return f
	case *Func:
		return s.Apply(f, args, named)
	case *method:
		return s.Apply(f.Func, args, named)
	case callable:
		return s.attempt(func() any { return s.returned(nil, f.call(s, args, named)) })
	}
	panic(failed("'%s' object is not callable", TypeName(callee)))
}

type arguments struct {
	positional, named []expr
	names             []string
	star, starStar    expr
}

// eval appends the positional arguments to args. It returns nil for the named ones if there are none.
func (a *arguments) eval(s *State, args []any) (_ []any, named *value.Dict) {
	for _, e := range a.positional {
		args = append(args, e.eval(s))
	}
	if a.star != nil {
		args = append(args, s.Items(a.star.eval(s))...)
	}
	if a.named != nil || a.starStar != nil {
		named = &value.Dict{}
	}
	for i, e := range a.named {
		named.Put(value.Entry{Key: a.names[i], Value: e.eval(s)})
	}
	if a.starStar != nil {
		for name, v := range s.Dict(a.starStar.eval(s)).All() {
			if named.Has(name) {
				Failf("got multiple values for keyword argument '%s'", name)
			}
			named.Put(value.Entry{Key: name, Value: s.Force(v)})
		}
	}
	return args, named
}
