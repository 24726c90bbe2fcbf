package jinja

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// run is what all the templates of one evaluation share.
type run struct {
	depth, steps int
	impure       int // counts the calls whose result may differ next time
	readLog
}

// scope is a set of variables, with the lazy ones that have been evaluated and would only give the same again.
type scope struct {
	vars value.View
	memo memo
}

// bound is a lazy value that was taken out of the scope that it belongs to.
type bound struct {
	lazy  any
	scope *scope
}

// State is the evaluation of one template. It belongs to one goroutine.
type State struct {
	// Env is the environment of the evaluation.
	Env Env
	// Replace, if set, is given each failure and returns the text that stands in for the value that failed.
	Replace func(error) string

	*run
	scope   *scope
	source  Source
	line    int
	frame   *frame
	out     *output
	page    *page
	jump    jumpStmt
	memo    memo        // lazy values that hold for this template only
	edits   map[any]any // from a list or dict to the copy that this template has changed
	globals frame       // variables that a template which changes things has read
}

// frame holds the names that a template has set.
type frame struct {
	parent *frame
	names  []binding
}

type binding struct {
	name  string
	value any
}

func (f *frame) get(name string) (any, bool) {
	for ; f != nil; f = f.parent {
		for i := range f.names {
			if f.names[i].name == name {
				return f.names[i].value, true
			}
		}
	}
	return nil, false
}

func (f *frame) set(name string, v any) {
	for i := range f.names {
		if f.names[i].name == name {
			f.names[i].value = v
			return
		}
	}
	f.names = append(f.names, binding{name, v})
}

// memo maps lazy values to their results. Most evaluations meet only one or two, so those need no map.
type memo struct {
	few  [2]struct{ key, value any }
	more map[any]any
}

// pending marks a lazy value that is being evaluated, and forgotten one whose result must not be shared.
type (
	pending   struct{}
	forgotten struct{}
)

func (m *memo) get(key any) (any, bool) {
	for i := range m.few {
		if m.few[i].key == key {
			return m.few[i].value, true
		}
	}
	v, ok := m.more[key]
	return v, ok
}

func (m *memo) set(key, v any) {
	for i := range m.few {
		if m.few[i].key == nil || m.few[i].key == key {
			m.few[i].key, m.few[i].value = key, v
			return
		}
	}
	if m.more == nil {
		m.more = map[any]any{}
	}
	m.more[key] = v
}

// root is the memory of one evaluation.
type root struct {
	State
	run   run
	scope scope
	// first has room for the origins of most evaluations.
	first [recent]*value.Origin
}

// Most evaluations are so short that allocating their state would be half their cost.
var (
	roots  = sync.Pool{New: func() any { return new(root) }}
	states = sync.Pool{New: func() any { return new(State) }}
)

// Run starts an evaluation against some variables, calls f inside it, and returns the [State.Final] form of its result.
// The origin is that of all that it has read, whether or not it failed.
func Run(env Env, vars value.View, f func(*State) any) (result any, origin *value.Origin, err error) {
	r := roots.Get().(*root)
	r.Env, r.State.run, r.State.scope, r.scope.vars = env, &r.run, &r.scope, vars
	r.origins = r.first[:0]
	err = r.HideQuotes(Try(func() { result = r.Final(f(&r.State)) }))
	if r.secret || !IsNumber(result) { // no number is taken for an expression
		origin = r.Origin()
	}
	*r = root{}
	roots.Put(r)
	return result, origin, err
}

// With returns a state of the same evaluation with another environment and other variables.
func (s *State) With(env Env, vars value.View) *State {
	return &State{Env: env, run: s.run, scope: &scope{vars: vars}, source: s.source, line: s.line}
}

// Vars returns the variables of the template that is running.
func (s *State) Vars() value.View { return s.scope.vars }

// Pos returns the place that the evaluation has reached.
func (s *State) Pos() diag.Pos { return s.source.At(s.line) }

// Impure records that the result of this evaluation may not be the same next time.
func (s *State) Impure() { s.impure++ }

// enter counts a level of recursion.
func (s *State) enter() {
	if s.depth >= maxDepth {
		s.failRecursion()
	}
	s.depth++
	s.step()
}

func (s *State) leave() { s.depth-- }

func (s *State) failRecursion() {
	Check(diag.Errorf(diag.Template, s.Pos(), "%w", errRecursion).
		WithHint("A variable, macro or template refers to itself, directly or through others."))
}

func (s *State) step() {
	if s.steps++; s.steps > maxSteps {
		Check(errSteps)
	}
}

// Eval evaluates a template or an expression. The result may be undefined and may still hold lazy values: see
// [State.Final].
func (s *State) Eval(source Source) any { return s.evalIn(s.scope, source) }

func (s *State) evalIn(in *scope, source Source) any {
	child := states.Get().(*State)
	child.Env, child.run, child.scope, child.source = s.Env, s.run, in, source
	if s.depth == 0 {
		child.Replace = s.Replace
	}
	result := child.evaluate()
	*child = State{}
	states.Put(child)
	return result
}

func (s *State) evaluate() (result any) {
	s.enter()
	defer func() {
		s.leave()
		if err := caught(recover()); err != nil {
			result = s.describe(err)
		}
	}()
	s.checkNames()
	s.readSource(s.source)
	if result = s.result(); s.edits != nil {
		result = s.applyChanges(result, 0)
	}
	if s.source.Secret {
		s.Env.Secrets().AddValue(result)
	}
	if u, ok := result.(*Undefined); ok && !u.where.Known() {
		placed := *u
		placed.where = s.Pos()
		return &placed
	}
	return result
}

func (s *State) result() any {
	t := s.source.Template
	if t.expr != nil {
		return t.expr.eval(s)
	}
	if len(t.body) == 1 && s.Replace == nil && t.ending == 0 {
		// The usual template is one expression, and needs neither names nor a buffer.
		if line, ok := t.body[0].(*lineStmt); ok {
			if only, ok := line.stmt.(*printStmt); ok {
				s.line = line.line
				return only.value.eval(s)
			}
		}
	}
	result := s.capture(func() { s.render(s.source, nil) })
	if text, ok := result.(string); ok && t.ending > 0 {
		return text + strings.Repeat(t.newline, max(0, t.ending-finalFeeds(text)))
	}
	return result
}

// describe turns the error that ended a template into a value that raises it again if anything reads it.
func (s *State) describe(err error) *Undefined {
	located := diag.Locate(err, diag.Template, s.Pos())
	if u, ok := errors.AsType[*Undefined](err); ok {
		placed := *u
		placed.where = located.Pos
		return &placed
	}
	if _, described := errors.AsType[*diag.Error](err); !described {
		located.Err = fmt.Errorf("Error rendering %s: %w", s.source.noun(), err)
	}
	return &Undefined{broken: located}
}

func (s Source) noun() string {
	if s.expr != nil {
		return "expression"
	}
	return "template"
}

// Describe gives the error of [Parse] or [ParseExpr] its place.
func (s Source) Describe(err error, noun string) *diag.Error {
	line := 0
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		line = syntax.Line
	}
	return diag.Errorf(diag.Template, s.At(line), "Syntax error in %s: %w", noun, err)
}

func (s *State) checkNames() {
	for _, ref := range s.source.required {
		if s.Env.Func(ref.Kind, ref.Name) == nil {
			err := &SyntaxError{ref.Line, unknown(ref.Kind, ref.Name)}
			Check(s.source.Describe(err, s.source.noun()).WithHint(s.Env.Suggest(ref.Kind, ref.Name)))
		}
	}
}

func unknown(kind RefKind, name string) string {
	return fmt.Sprintf("No %s named '%s'.", [...]string{"filter", "test"}[kind], name)
}

// Var returns a variable or a global, or an [Undefined].
func (s *State) Var(name string) any {
	v, ok := s.Find(s.scope.vars, name)
	if !ok {
		if v, ok = s.Env.Global(name); !ok {
			return &Undefined{Name: name}
		}
	}
	return s.Force(v)
}

func (s *State) lookup(name string) any {
	if v, ok := s.frame.get(name); ok {
		return s.Force(v)
	}
	if !s.source.mutates && s.globals.names == nil {
		return s.Var(name)
	}
	// Two variables may share one list. A new identity keeps a change to one from showing in the other.
	v, ok := s.globals.get(name)
	if !ok {
		switch v = s.Var(name); shared := v.(type) {
		case *value.List:
			v = new(*shared)
		case *value.Dict:
			if shared != nil {
				v = new(*shared)
			}
		}
		s.globals.set(name, v)
	}
	return s.Force(v)
}
