// Package template evaluates templates as Ansible does: lazy variables, native values, its rules for conditionals,
// template files, and its filters, tests and lookups, which live in the packages below this one.
//
// Only a *[value.Template] is ever evaluated. A plain string is data, whatever it holds.
package template

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/project/userfile"
)

// Plugins supplies the filters, tests and lookups that are not native.
type Plugins interface {
	// Has reports whether there is such a plugin.
	Has(kind Kind, name string) bool
	// Replaces reports whether one takes the place of a native plugin. It is asked at every use of one.
	Replaces(kind Kind, name string) bool
	// Call runs it on plain data. The args of a lookup are its terms; those of a filter or test start with its input.
	Call(t *Templar, kind Kind, name string, args []any, kwargs *value.Dict) (any, error)
}

// Options are what an [Engine] needs from the rest of the run. Each may be left out.
type Options struct {
	// Context ends the commands and requests of lookups.
	Context context.Context
	Project *userfile.Loader
	Config  *config.Config
	Warn    diag.Warner
	// Hosts returns the names of the inventory's hosts that match a pattern.
	Hosts   func(pattern string) ([]string, error)
	Plugins Plugins
	// OnRead, if set, is given the origin of what each evaluation has read, from any goroutine.
	OnRead func(*value.Origin)
	// Planning has what differs from run to run fail with a [value.Unknown].
	Planning bool
}

// Engine holds what one run's evaluations share. It is safe for concurrent use.
type Engine struct {
	opts                       Options
	parsed                     *parser
	allowBroken, allowEmbedded bool
	effects                    *atomic.Uint64
}

// New makes the engine of a run.
func New(opts Options) *Engine {
	opts.Context, opts.Project = cmp.Or(opts.Context, context.Background()), cmp.Or(opts.Project, &userfile.Loader{})
	return &Engine{
		opts:          opts,
		effects:       new(atomic.Uint64),
		parsed:        newParser(config.Jinja2Extensions.In(opts.Config), opts.Warn),
		allowBroken:   config.AllowBrokenConditionals.In(opts.Config),
		allowEmbedded: config.AllowEmbeddedTemplates.In(opts.Config),
	}
}

// Templar evaluates against one set of variables. It is cheap to make, and belongs to one goroutine.
type Templar struct {
	engine *Engine
	vars   value.View
	warn   diag.Warner
	action string
	// beforeLookup may be nil.
	beforeLookup func()
	// readSecret is shared with the templars that are made from this one.
	readSecret *atomic.Bool
}

// With returns a templar for some variables.
func (e *Engine) With(vars value.View) *Templar {
	return (&Templar{engine: e, warn: e.opts.Warn, readSecret: new(atomic.Bool)}).With(vars)
}

// With returns a templar like t for other variables.
func (t *Templar) With(vars value.View) *Templar {
	other := *t
	if other.vars = vars; vars == nil {
		other.vars = (*value.Dict)(nil)
	}
	return &other
}

// WarnTo sends the warnings of evaluations to w. It returns t.
func (t *Templar) WarnTo(w diag.Warner) *Templar {
	t.warn = w
	return t
}

// ForAction tells first_found the task's action, by which it picks files/, templates/ or vars/. It returns t.
func (t *Templar) ForAction(action string) *Templar {
	t.action = action
	return t
}

// BeforeLookup has f called before each lookup, and whatever else lets a template see the world. It returns t.
func (t *Templar) BeforeLookup(f func()) *Templar {
	t.beforeLookup = f
	return t
}

// Apart returns a templar like t, whose reading of secrets t does not learn of.
func (t *Templar) Apart() *Templar {
	other := *t
	other.readSecret = new(atomic.Bool)
	return &other
}

// Read notes that a value of some origin has been used.
func (t *Templar) Read(origin *value.Origin) {
	if t.engine.opts.OnRead != nil {
		t.engine.opts.OnRead(origin)
	}
	if origin.IsSecret() {
		t.readSecret.Store(true)
	}
}

// HasReadSecret reports whether a secret has gone into any evaluation so far.
func (t *Templar) HasReadSecret() bool { return t.readSecret.Load() }

// Vars returns the variables, unevaluated.
func (t *Templar) Vars() value.View { return t.vars }

// run evaluates to plain data. An error that has no place of its own gets pos.
func (t *Templar) run(pos diag.Pos, f func(*jinja.State) any) (any, *value.Origin, error) {
	v, origin, err := jinja.Run(env{t}, t.vars, f)
	if t.Read(origin); err != nil {
		return nil, origin, diag.Locate(err, diag.Template, pos)
	}
	return v, origin, nil
}

// Value evaluates v throughout. [value.Omit] leaves the list or dict that holds it, but may be the result itself.
func (t *Templar) Value(v any) (any, error) {
	v, _, err := t.Evaluate(v, nil)
	return v, err
}

// Evaluate is [Templar.Value] for a value whose result is to become a variable or an argument, with the origins of both.
func (t *Templar) Evaluate(v any, from *value.Origin) (any, *value.Origin, error) {
	if !from.IsSecret() && jinja.IsPlain(v) {
		return v, from, nil
	}
	result, origin, err := t.run(posOf(v), func(s *jinja.State) any {
		s.Read(from)
		return v
	})
	return result, cmp.Or(origin, from), err // a number has no origin, but the key of its entry has
}

// Entries evaluates a template that may give a dict, whose values then stand or fall each by itself: one that is omitted
// is [value.Omit], and one that fails is a *[value.Failure].
func (t *Templar) Entries(source *value.Template) (any, error) {
	var entries *value.Dict
	v, origin, err := t.run(source.Pos, func(s *jinja.State) any {
		v := s.Force(source)
		if !plugin.IsDict(v) {
			return v
		}
		entries = s.Dict(v).Clone()
		for _, e := range entries.Entries() {
			if err := jinja.Try(func() { e.Value = s.Final(e.Value) }); err != nil {
				e.Value = &value.Failure{Err: s.HideQuotes(err)}
			}
			entries.Put(e)
		}
		return nil
	})
	if entries == nil || err != nil {
		return v, err
	}
	return entries.From(origin), nil
}

func posOf(v any) diag.Pos {
	switch v := v.(type) {
	case *value.Template:
		return v.Pos
	case *value.Vaulted:
		return v.Pos
	}
	return diag.Pos{}
}

// Var evaluates a variable. False means that there is none of that name.
func (t *Templar) Var(name string) (any, bool, error) {
	v, origin, ok := value.Find(t.vars, name)
	v, _, err := t.Evaluate(v, origin)
	return v, ok, err
}

// Expr evaluates an expression that the user wrote.
func (t *Templar) Expr(text string, pos diag.Pos) (any, *value.Origin, error) {
	return t.run(pos, func(s *jinja.State) any { return t.expr(s, text, pos, false) })
}

func (t *Templar) expr(s *jinja.State, text string, pos diag.Pos, embed bool) any {
	parsed := jinja.Must(t.engine.parsed.expr(text, pos, embed))
	t.warnOfVars(parsed, pos)
	return s.Eval(jinja.Source{Template: parsed, Pos: pos})
}

// Lenient is [Templar.Value] with a numbered mark in place of each failure. It returns the failures too.
func (t *Templar) Lenient(v any) (any, []error) {
	if jinja.IsPlain(v) {
		return v, nil
	}
	m := marker{pos: posOf(v)}
	result, _, err := t.run(m.pos, func(s *jinja.State) any {
		s.Replace = m.mark
		return v
	})
	if err != nil {
		result = m.mark(err)
	}
	return result, m.marked
}

// LenientExpr is [Templar.Expr] with a numbered mark in place of each undefined value. Other failures are errors.
func (t *Templar) LenientExpr(text string, pos diag.Pos) (result any, marked []error, err error) {
	m := marker{pos: pos}
	result, _, err = t.run(pos, func(s *jinja.State) any {
		s.Replace = func(err error) string {
			if !IsUndefined(err) {
				jinja.Check(err)
			}
			return m.mark(err)
		}
		return t.expr(s, text, pos, false)
	})
	return result, m.marked, err
}

type marker struct {
	pos    diag.Pos
	marked []error
}

func (m *marker) mark(err error) string {
	m.marked = append(m.marked, diag.Locate(err, diag.Template, m.pos))
	return fmt.Sprintf("<< error %d - %v >>", len(m.marked), err)
}

// IsUndefined reports whether err comes from reading something undefined.
func IsUndefined(err error) bool {
	_, ok := errors.AsType[*jinja.Undefined](err)
	return ok
}

// Missing returns the variable or attribute whose absence caused err, or "", and what lacks it if it is an attribute.
func Missing(err error) (name string, object any) {
	if u, ok := errors.AsType[*jinja.Undefined](err); ok {
		return u.Name, u.Object
	}
	return "", nil
}
