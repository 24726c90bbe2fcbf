package jinja

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// Object is a value of a type that is not data. It must be comparable.
type Object interface {
	fmt.Stringer
	TypeName() string
	// Attr returns an attribute.
	Attr(name string) (any, bool)
}

// Attr is object.name: an attribute if there is one, else an item, else undefined.
func (s *State) Attr(object any, name string) any {
	if v, ok := attribute(object, name); ok {
		return s.Force(v)
	}
	return s.Item(object, name)
}

func attribute(object any, name string) (any, bool) {
	var table Library
	switch object := object.(type) {
	case *Undefined:
		return object, true
	case Object:
		return object.Attr(name)
	case string, markup:
		table = stringMethods()
	case value.Bytes:
		table = bytesMethods()
	case *value.List:
		table = listMethods()
	case value.Tuple:
		if name == "index" || name == "count" {
			table = listMethods()
		}
	case value.View:
		table = dictMethods()
	case *Func:
		if object.Name == "dict" && name == "fromkeys" {
			table = dictMethods()
		}
	case value.Time:
		if v, ok := timeField(object, name); ok {
			return v, true
		}
		table = timeMethods()
	default:
		if IsNumber(object) {
			return numberAttribute(object, name)
		}
	}
	if f := table[name]; f != nil {
		return &method{f, object}, true
	}
	return nil, false
}

// Item is object[key]: an item if there is one, else an attribute, else undefined.
func (s *State) Item(object, key any) any {
	if u, ok := object.(*Undefined); ok {
		return u
	}
	key = Need(key)
	if view, ok := object.(value.View); ok {
		if v, ok := s.entry(view, s.Plain(key)); ok {
			return s.Force(v)
		}
	} else if i, ok := numeric(key).(int64); ok {
		if v, ok := s.index(Need(object), int(i)); ok {
			return s.Force(v)
		}
	}
	if name, ok := key.(string); ok {
		if v, ok := attribute(object, name); ok {
			return s.Force(v)
		}
	}
	u := missing(object, s.Plain(key))
	if u.Name == "" && IsIterable(object) && !s.Truth(object) {
		u.Hint = u.owner + " object has no element " + value.Repr(u.key)
	}
	return u
}

func (s *State) index(sequence any, i int) (any, bool) {
	if !isSequence(sequence) {
		return nil, false
	}
	n := s.Len(sequence)
	if i < 0 {
		i += n
	}
	if i < 0 || i >= n {
		return nil, false
	}
	switch v := sequence.(type) {
	case Range:
		return v.at(i), true
	case string:
		if n == len(v) {
			return s.derived(v[i:i+1], v), true
		}
	}
	return s.LazyItems(sequence)[i], true
}

func isSequence(v any) bool {
	switch v.(type) {
	case string, value.Bytes, *value.List, value.Tuple, Range, *group:
		return true
	}
	return false
}

// IsIterable reports whether v has items.
func IsIterable(v any) bool {
	_, isMapping := v.(value.View)
	return isMapping || isSequence(v) || v == any(blank{})
}

// LazyItems returns the items of anything iterable, still to be forced. The caller must not change them.
func (s *State) LazyItems(v any) []any {
	switch v := Need(s.Force(v)).(type) {
	case *value.List:
		return v.Items
	case value.Tuple:
		return v
	case *value.Dict:
		s.readKeys(v)
		return Map(v.Entries(), func(e value.Entry) any { return e.Key })
	case value.View:
		return s.ReadNames(v, v.Names())
	case string:
		return value.Items(s.derived(value.ListOf(strings.Split(v, "")), v))
	case value.Bytes:
		return Map([]byte(v), func(b byte) any { return int64(b) })
	case Range:
		return v.items()
	case *group:
		return v.pair()
	case blank:
		return nil
	default:
		panic(failed("'%s' object is not iterable", TypeName(v)))
	}
}

// Items returns the items of anything iterable. Each is forced, but may be undefined. The caller must not change them.
func (s *State) Items(v any) []any {
	items, _ := rebuildItems(s.LazyItems(v), s.Force)
	return items
}

// Len is Python's len.
func (s *State) Len(v any) int {
	switch v := Need(v).(type) {
	case string:
		return runeCount(v)
	case value.Bytes:
		return len(v)
	case *value.Dict:
		return v.Len()
	case value.View:
		return len(v.Names())
	case Range:
		return v.len()
	case *loop:
		return len(v.items)
	default:
		if !IsIterable(v) {
			Failf("object of type '%s' has no len()", TypeName(v))
		}
		return len(s.LazyItems(v))
	}
}

// Truth is Python's bool.
func (s *State) Truth(v any) bool {
	switch v := Need(v).(type) {
	case bool:
		return v
	case value.Scope:
		return true // a host always has variables, and listing them is slow
	case value.View, Range, blank:
		return s.Len(v) > 0
	case Duration:
		return v != 0
	default:
		return value.Truth(v)
	}
}

// Str is Python's str.
func (s *State) Str(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	switch v := s.Plain(v).(type) {
	case blank:
		return ""
	case *Func, *method:
		return "<function>"
	default:
		return value.Str(v)
	}
}

func hashable(key any) bool {
	if items, ok := key.(value.Tuple); ok {
		return !slices.ContainsFunc(items, func(item any) bool { return !hashable(item) })
	}
	return isScalar(key) || key == value.Omit
}

// Key evaluates v as the key of a dict.
func (s *State) Key(v any) any {
	if v = s.Plain(v); !hashable(v) {
		Failf("unhashable type: '%s'", TypeName(v))
	}
	return v
}

// Put stores v, as it is, in a dict that the caller is building.
func (s *State) Put(d *value.Dict, key, v any) { d.Put(value.Entry{Key: s.Key(key), Value: v}) }

// sliceBounds resolves the bounds of a slice for a sequence of n items, as indices.
func sliceBounds(bounds [3]any, n int) Range {
	step := 1
	if bounds[2] != nil {
		if step = AsInt(bounds[2]); step == 0 {
			Failf("slice step cannot be zero")
		}
	}
	low, high := 0, n
	ends := [2]int{low, high}
	if step < 0 {
		low, high = -1, n-1
		ends = [2]int{high, low}
	}
	for i := range ends {
		if bounds[i] != nil {
			if ends[i] = AsInt(bounds[i]); ends[i] < 0 {
				ends[i] += n
			}
			ends[i] = min(max(ends[i], low), high)
		}
	}
	return Range{int64(ends[0]), int64(ends[1]), int64(step)}
}

func pick[T any](items []T, r Range) []T {
	if r.step == 1 {
		return slices.Clip(items[r.start:max(r.start, r.stop)])
	}
	out := make([]T, r.len())
	for i := range out {
		out[i] = items[r.at(i)]
	}
	return out
}

// Slice is v[start:stop:step]. A bound that is left out is nil.
func (s *State) Slice(v any, bounds [3]any) any {
	if !isSequence(v) {
		Failf("'%s' object is not subscriptable", TypeName(v))
	}
	n := s.Len(v)
	r := sliceBounds(bounds, n)
	switch v := v.(type) {
	case string:
		if n == len(v) && r.step == 1 {
			return v[r.start:max(r.start, r.stop)]
		}
		return strings.Join(pick(strings.Split(v, ""), r), "")
	case value.Bytes:
		return value.Bytes(pick([]byte(v), r))
	case *value.List:
		return NewList(slices.Clone(pick(v.Items, r)))
	case Range:
		return Range{v.at(int(r.start)), v.at(int(r.stop)), v.step * r.step}
	}
	return value.Tuple(pick(s.LazyItems(v), r))
}

// TypeName returns the name of v's type in Python.
func TypeName(v any) string {
	switch v := v.(type) {
	case *Undefined:
		if v.broken != nil {
			return "CapturedExceptionMarker"
		}
		return "UndefinedMarker"
	case blank:
		return "Undefined"
	case markup:
		return "Markup"
	case *Func:
		return "function"
	case *method:
		return "builtin_function_or_method"
	case Object:
		return v.TypeName()
	}
	if v == value.Omit {
		return "_OmitType"
	}
	return value.TypeName(v)
}
