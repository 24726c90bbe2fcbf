package jinja

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Traits say how a [Func] wants its arguments. With none, it gets them evaluated throughout, and it is not called at
// all if any part of them is undefined: the result is then that undefined value.
type Traits int

// The traits.
const (
	// Lazy leaves what is inside the arguments unevaluated.
	Lazy Traits = 1 << iota
	// Raw is Lazy, and also passes arguments that are undefined.
	Raw
	// Impure marks a function whose result depends on more than its arguments.
	Impure
	// Embeds marks a global function whose constant strings, in positional arguments after the first, are templates.
	Embeds
	// Picks marks a function that makes no text of its own: all that is in its result, it was given or has looked up.
	// That spares the search for secrets in its arguments.
	Picks
)

// Func is a filter, a test, a method or a global function.
type Func struct {
	Name   string
	Traits Traits
	// Kind and Collection name the function in its errors, as in "The filter plugin 'a.b.c' failed".
	Kind, Collection string

	body   func(Call) any
	header string
	once   sync.Once
	parsed *signature
}

// Header returns the function's name and parameters, as [NewFunc] takes them.
func (f *Func) Header() string { return f.Name + f.header }

// Renamed returns a copy of f that goes by another name in errors.
func (f *Func) Renamed(name string) *Func {
	other := &Func{Name: name, Traits: f.Traits, Kind: f.Kind, Collection: f.Collection, body: f.body, header: f.header}
	other.once.Do(func() { other.parsed = f.signature() })
	return other
}

type signature struct {
	params     []parameter
	positional int // how many of params can be given by position
	rest, more bool
}

// NewFunc makes a function from a header as Python would write it: "name(a, b=1, *rest, c=None, **more)".
func NewFunc(header string, traits Traits, body func(Call) any) *Func {
	name, _, _ := strings.Cut(header, "(")
	return &Func{Name: name, Traits: traits, body: body, header: header[len(name):]}
}

// signature reads the header on first use, so that a big table of functions costs nothing at start-up.
func (f *Func) signature() *signature {
	f.once.Do(func() {
		f.parsed = &signature{}
		sig, p, starred := f.parsed, parser{tokens: lexExpr(f.header), template: &Template{}}, false
		p.expect("(")
		p.list(")", func() {
			switch {
			case p.take("**"):
				sig.more = p.name() != ""
			case p.take("*"):
				starred, sig.rest = true, !p.peek().is(",") && p.name() != ""
			default:
				if sig.params = append(sig.params, p.parameter()); !starred {
					sig.positional++
				}
			}
		})
	})
	return f.parsed
}

// Library is a table of functions by name.
type Library map[string]*Func

// Add defines a function as [NewFunc] does. The header may start with further names for it, each followed by "|".
func (l Library) Add(header string, traits Traits, body func(Call) any) {
	names, params, _ := strings.Cut(header, "(")
	for name := range strings.SplitSeq(names, "|") {
		l[name] = &Func{Name: name, Traits: traits, body: body, header: "(" + params}
	}
}

// methods holds the methods of each type. They refer to themselves through the evaluator, so sync.OnceValue in an
// initializer would be a cycle.
var methods struct{ strings, bytes, lists, dicts, integers, floats, times lazyLibrary }

type lazyLibrary struct {
	once    sync.Once
	library Library
}

func (l *lazyLibrary) get(fill func(Library)) Library {
	l.once.Do(func() {
		l.library = Library{}
		fill(l.library)
	})
	return l.library
}

// method is a function with its first argument.
type method struct {
	*Func
	receiver any
}

// Apply calls a filter, test or global function. It takes over args and named. A failure is not raised here: it is
// the result, which raises it if anything reads it. So ternary(a, b) succeeds when only the unused branch fails.
func (s *State) Apply(f *Func, args []any, named *value.Dict) (result any) {
	if f.Traits&Raw == 0 {
		for _, arg := range args {
			if u, ok := arg.(*Undefined); ok {
				return u
			}
		}
	}
	defer func() {
		if err := caught(recover()); err != nil {
			result = s.failureOf(f, err)
		}
	}()
	return s.invoke(f, args, named)
}

// failureOf turns the failure of a function into its result.
func (s *State) failureOf(f *Func, err error) *Undefined {
	_, undefined := errors.AsType[*Undefined](err)
	if _, described := errors.AsType[*diag.Error](err); !described && !undefined && f.Kind != "" {
		name := strings.TrimPrefix(f.Collection+"."+f.Name, ".")
		err = diag.Errorf(diag.Template, s.Pos(), "The %s plugin '%s' failed: %w", f.Kind, name, err)
	}
	return s.postpone(err)
}

// postpone returns a value that stands for a failure, unless the evaluation has run away and must end now.
func (s *State) postpone(err error) *Undefined {
	if errors.Is(err, errRecursion) || errors.Is(err, errSteps) {
		Check(err)
	}
	return s.describe(err)
}

// attempt runs a part of a template and postpones its failure, as [State.Apply] does.
func (s *State) attempt(f func() any) (result any) {
	out, names, page, source, line := s.out, s.frame, s.page, s.source, s.line
	if err := Try(func() { result = f() }); err != nil {
		result = s.postpone(err)
		s.out, s.frame, s.page, s.source, s.line = out, names, page, source, line
	}
	return result
}

func (s *State) invoke(f *Func, args []any, named *value.Dict) any {
	if f.Traits&Impure != 0 {
		s.impure++
		s.Env.BeforeImpure()
	}
	for i, arg := range args {
		args[i] = s.prepare(f, arg)
	}
	for _, e := range named.Entries() {
		e.Value = s.prepare(f, e.Value)
		named.Put(e)
	}
	c := f.bind(s, args, named)
	if f.Traits&Picks != 0 {
		return s.returned(f, f.body(c))
	}
	var result any
	returned := false
	defer func() {
		// The function may be the first to read a secret, so this cannot be settled before it has run.
		if !s.secret {
			return
		}
		if inputs := slices.Concat(c.Args, c.Rest, []any{c.More}); returned {
			s.derived(result, inputs...)
		} else {
			s.handle(s.texts(nil, value.Tuple(inputs), 0))
		}
	}()
	result, returned = s.returned(f, f.body(c)), true
	return result
}

// returned forces the result of a call, which f may be nil for. Any function but range itself gives a range as a list.
func (s *State) returned(f *Func, result any) any {
	if r, ok := result.(Range); ok && (f == nil || f.Name != "range") {
		return NewList(r.items())
	}
	return s.Force(result)
}

func (s *State) prepare(f *Func, arg any) any {
	switch {
	case f.Traits&Raw != 0:
		return s.Force(arg)
	case f.Traits&Lazy != 0:
		return Need(s.Force(arg))
	}
	return s.Plain(arg)
}

func (f *Func) bind(s *State, args []any, named *value.Dict) Call {
	sig := f.signature()
	c := Call{State: s, Args: args, More: named}
	if len(args) > sig.positional {
		if !sig.rest {
			Failf("%s() takes %d positional arguments but %d were given", f.Name, sig.positional, len(args))
		}
		c.Args, c.Rest = args[:sig.positional:sig.positional], args[sig.positional:]
	}
	given := len(c.Args)
	for _, p := range sig.params[given:] {
		if named.Has(p.name) {
			v, _ := named.Delete(p.name)
			c.Args = append(c.Args, v)
		} else if p.fallback != nil {
			c.Args = append(c.Args, p.fallback.eval(s))
		} else {
			Failf("%s() missing required argument: '%s'", f.Name, p.name)
		}
	}
	for name := range named.All() {
		if slices.ContainsFunc(sig.params[:given], func(p parameter) bool { return p.name == name }) {
			Failf("%s() got multiple values for argument '%s'", f.Name, name)
		} else if !sig.more {
			Failf("%s() got an unexpected keyword argument '%s'", f.Name, name)
		}
	}
	return c
}
