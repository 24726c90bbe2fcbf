package jinja

import (
	"math/big"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Force evaluates v itself, but nothing inside it. Whatever is read from a list or a dict must pass through here.
func (s *State) Force(v any) any {
	switch lazy := v.(type) {
	case *value.Template, *value.Vaulted:
		v = s.expand(v, s.scope)
	case bound:
		v = s.expand(lazy.lazy, lazy.scope)
	case *value.Failure:
		return &Undefined{broken: lazy.Err}
	}
	if s.edits != nil {
		switch v.(type) {
		case *value.List, *value.Dict, value.DictView:
			if edited, ok := s.edits[v]; ok {
				return edited
			}
		}
	}
	return v
}

// expand evaluates a template or a secret in a scope, once.
func (s *State) expand(lazy any, in *scope) any {
	if v, ok := s.memo.get(bound{lazy, in}); ok {
		s.impure++
		return v
	}
	switch v, ok := in.memo.get(lazy); v.(type) {
	case pending:
		s.failRecursion()
	case forgotten:
	default:
		if ok {
			return s.rebind(v, in)
		}
	}
	before := s.impure
	in.memo.set(lazy, pending{})
	var v any
	if err := Try(func() { v = s.compute(lazy, in) }); err != nil {
		vault, _ := lazy.(*value.Vaulted)
		v = &Undefined{broken: err, vault: vault}
	}
	if s.impure == before {
		in.memo.set(lazy, v)
		return s.rebind(v, in)
	}
	// Each template that reads a random password gets one of its own.
	in.memo.set(lazy, forgotten{})
	v = s.rebind(v, in)
	if s.source.Template != nil {
		s.memo.set(bound{lazy, in}, v)
	}
	return v
}

func (s *State) compute(lazy any, in *scope) any {
	if vault, ok := lazy.(*value.Vaulted); ok {
		text, err := s.decrypt(vault)
		if err != nil {
			Check(diag.Errorf(diag.Template, vault.Pos, "Attempt to use undecryptable variable: %w", err))
		}
		return text
	}
	t := lazy.(*value.Template)
	if t.Secret {
		s.ReadSecret(t.Text)
	}
	return s.evalIn(in, Source{Template: Must(s.Env.Inline(t, false)), Pos: t.Pos, Secret: t.Secret})
}

// rebind prepares a value of another scope for use in this one.
func (s *State) rebind(v any, from *scope) any {
	if from == s.scope {
		return v
	}
	return bind(v, from, 0)
}

// Bind ties the lazy values inside v to the present variables, so that v can be handed to a state with others.
func (s *State) Bind(v any) any {
	if s.edits != nil {
		v = s.applyChanges(v, 0)
	}
	return bind(v, s.scope, 0)
}

func bind(v any, to *scope, depth int) any {
	switch v := v.(type) {
	case *value.Template, *value.Vaulted:
		return bound{v, to}
	case *value.List, value.Tuple, *value.Dict:
		return rebuild(v, depth, func(item any) any { return bind(item, to, depth+1) })
	case value.Scope, boundView, value.DictView:
	case value.View:
		return boundView{v, to}
	}
	return v
}

// boundView is a view that was taken out of the scope that it belongs to.
type boundView struct {
	value.View
	scope *scope
}

func (v boundView) Get(name string) (any, bool) {
	item, _, ok := v.Find(name)
	return item, ok
}

func (v boundView) Find(name string) (any, *value.Origin, bool) {
	item, origin, ok := value.Find(v.View, name)
	return bind(item, v.scope, 0), origin, ok
}

// entry reads from a mapping. What it returns still has to be forced.
func (s *State) entry(view value.View, key any) (any, bool) {
	if d, ok := view.(*value.Dict); ok {
		if name, ok := key.(string); ok {
			return s.member(d, name)
		} else if !hashable(key) {
			return nil, false
		}
		return d.Lookup(key)
	}
	name, ok := key.(string)
	if !ok {
		return nil, false
	}
	v, ok := s.Find(view, name)
	if own, isScope := view.(value.Scope); isScope && !isScalar(v) {
		if knower, knows := own.View.(PlainCache); !knows || !knower.IsPlain(name, v) {
			v = bind(v, &scope{vars: own.View}, 0)
		}
	}
	return v, ok
}

// PlainCache is the view of a [value.Scope] that remembers which of its entries are plain. Without that, reading one
// fact of another host means a walk through all of them, in search of templates to tie to that host.
type PlainCache interface {
	// IsPlain is [IsPlain] for the value that the view has just given for a name.
	IsPlain(name string, v any) bool
}

func isScalar(v any) bool {
	switch v.(type) {
	case nil, bool, int64, float64, string, *big.Int, value.Bytes, value.Time:
		return true
	}
	return false
}

// dropped is what the function given to rebuild returns to leave an item out.
type dropped struct{}

// same reports whether b is a itself, and not a copy.
func same(a, b any) bool {
	switch a := a.(type) {
	case value.Tuple:
		b, ok := b.(value.Tuple)
		return ok && len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0])
	case *value.Dict:
		return any(a) == b
	case value.View:
		return false
	}
	return a == b
}

// rebuild applies f to the items of a list, tuple or dict that are not scalars. It copies only if one changes.
func rebuild(v any, depth int, f func(any) any) any {
	if depth > maxNesting {
		Failf("the data contains itself, or nests more than %d levels deep", maxNesting)
	}
	switch container := v.(type) {
	case *value.List:
		if items, changed := rebuildItems(container.Items, f); changed {
			return &value.List{Items: items}
		}
	case value.Tuple:
		if items, changed := rebuildItems(container, f); changed {
			return value.Tuple(items)
		}
	case *value.Dict:
		return rebuildDict(container, f)
	}
	return v
}

func rebuildDict(d *value.Dict, f func(any) any) *value.Dict {
	out, drops := d, false
	for _, e := range d.Entries() {
		if isScalar(e.Value) {
			continue
		}
		item := f(e.Value)
		if same(e.Value, item) {
			continue
		}
		if out == d {
			out = d.Clone()
		}
		e.Value, drops = item, drops || item == any(dropped{})
		out.Put(e)
	}
	if drops {
		out.DeleteFunc(func(e value.Entry) bool { return e.Value == any(dropped{}) })
	}
	return out
}

func rebuildItems(items []any, f func(any) any) (out []any, changed bool) {
	for i, old := range items {
		item := old
		if !isScalar(old) {
			if item = f(old); !changed && !same(old, item) {
				out, changed = append(make([]any, 0, len(items)), items[:i]...), true
			}
		}
		if _, drop := item.(dropped); changed && !drop {
			out = append(out, item)
		}
	}
	if !changed {
		return items, false
	}
	return out, true
}

// applyChanges makes the changes of this template part of v, before v leaves it.
func (s *State) applyChanges(v any, depth int) any {
	switch v.(type) {
	case value.DictView:
		if edited, ok := s.edits[v]; ok {
			return s.applyChanges(edited, depth)
		}
	case *value.List, *value.Dict, value.Tuple:
		return rebuild(s.Force(v), depth, func(item any) any { return s.applyChanges(item, depth+1) })
	}
	return v
}

// Plain evaluates everything inside v. It raises what is undefined, and copies only what changes.
func (s *State) Plain(v any) any { return resolver{State: s}.resolve(v, 0) }

// PlainOr is [State.Plain] with what fill returns in the place of each undefined value.
func (s *State) PlainOr(v any, fill func(*Undefined) any) any {
	return resolver{State: s, fill: fill}.resolve(v, 0)
}

// Final is [State.Plain] for a result: tuples become lists, [value.Omit] leaves its container, and what is not data
// is an error.
func (s *State) Final(v any) any { return resolver{State: s, final: true}.resolve(v, 0) }

type resolver struct {
	*State
	final bool
	// keepsGroups is for text, in which Ansible leaves a group, and all in it, as it is.
	keepsGroups bool
	fill        func(*Undefined) any
}

func (r resolver) resolve(v any, depth int) any {
	if isScalar(v) {
		return v
	}
	v = r.Force(v)
	if u, ok := v.(*Undefined); ok && r.Replace != nil && r.final {
		return r.replace(u)
	} else if ok && r.fill != nil && IsUndefined(u) {
		return r.fill(u)
	}
	switch v = Need(v); container := v.(type) {
	case *value.List:
	case *value.Dict:
		r.readKeys(container)
	case value.View:
		v = r.Dict(container)
	case value.Tuple:
		if r.final {
			v = &value.List{Items: container}
		}
	case *group:
		r.final = r.final && !r.keepsGroups
		return r.resolve(container.pair(), depth)
	default:
		if r.final && !isScalar(v) && v != value.Omit {
			Check(diag.Errorf(diag.Template, r.Pos(), "Error rendering template: Type '%s' is unsupported for variable storage.", TypeName(v)).
				WithHint("Make data of it: put | list after a range, and () after a method."))
		}
		return v
	}
	return rebuild(v, depth, func(item any) any {
		if item = r.resolve(item, depth+1); r.final && item == value.Omit {
			return dropped{}
		}
		return item
	})
}

// replace returns the text that stands in for a value that failed.
func (s *State) replace(u *Undefined) string { return s.Replace(s.HideQuotes(u.raised())) }

// IsPlain reports whether [State.Final] would return v as it is.
func IsPlain(v any) bool {
	switch v := v.(type) {
	case *value.List:
		return !slices.ContainsFunc(v.Items, func(item any) bool { return !IsPlain(item) })
	case *value.Dict:
		return !slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return !IsPlain(e.Value) })
	}
	return isScalar(v)
}

// Dict returns a mapping as a dict, whose values still have to be forced. The caller must not change it.
func (s *State) Dict(v any) *value.Dict {
	switch view := Need(s.Force(v)).(type) {
	case *value.Dict:
		s.readKeys(view)
		return view
	case value.View:
		if own, ok := view.(value.Scope); ok {
			view = boundView{own.View, &scope{vars: own.View}}
		}
		d := &value.Dict{}
		for _, name := range view.Names() {
			if item, ok := s.Find(view, name); ok {
				d.Put(value.Entry{Key: name, Value: item})
			}
		}
		return d
	default:
		panic(failed("expected a mapping, got '%s'", TypeName(view)))
	}
}

// edit returns the copy of a list or dict that this template may change.
func (s *State) edit(v any) any {
	if own, ok := s.edits[v]; ok {
		return own
	}
	var own any
	if list, ok := v.(*value.List); ok {
		own = &value.List{Items: slices.Clone(list.Items)}
	} else if d, ok := v.(*value.Dict); ok {
		own = d.Clone()
	} else if view, ok := v.(value.DictView); ok {
		own = view.Dict()
	} else {
		Failf("this mapping cannot be changed")
	}
	if s.edits == nil {
		s.edits = map[any]any{}
	}
	s.edits[v], s.edits[own] = own, own
	return own
}

// Rebuild applies f to whatever in plain data is neither a scalar nor a container. It copies only what changes.
func Rebuild(v any, f func(any) any) any {
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict:
		return rebuild(v, 0, func(item any) any { return Rebuild(item, f) })
	}
	if isScalar(v) {
		return v
	}
	return f(v)
}
