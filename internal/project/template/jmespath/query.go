package jmespath

import (
	"slices"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

// reference is an expression as a value, as in sort_by(@, &name).
type reference struct{ query query }

func current(_ *jinja.State, v any) any { return v }
func constant(c any) query              { return func(*jinja.State, any) any { return c } }

func pipe(left, right query) query {
	return func(s *jinja.State, v any) any { return right(s, left(s, v)) }
}

func each(s *jinja.State, queries []query, v any) []any {
	return jinja.Map(queries, func(q query) any { return q(s, v) })
}

func items(s *jinja.State, list any) []any { return jinja.Map(s.Items(list), jinja.Need) }

// only applies q to the values that fit, and gives null for the others.
func only(fits func(any) bool, q query) query {
	return func(s *jinja.State, v any) any {
		if !fits(v) {
			return nil
		}
		return q(s, v)
	}
}

func unlessNull(q query) query { return only(func(v any) bool { return v != nil }, q) }

func field(name string) query {
	return only(plugin.IsDict, func(s *jinja.State, v any) any {
		if !s.Contains(v, name) {
			return nil
		}
		return jinja.Need(s.Item(v, name))
	})
}

func index(i any) query {
	return only(plugin.IsList, func(s *jinja.State, v any) any {
		if n := int64(s.Len(v)); i.(int64) < -n || i.(int64) >= n {
			return nil
		}
		return jinja.Need(s.Item(v, i))
	})
}

func slice(bounds [3]any) query {
	return only(plugin.IsList, func(s *jinja.State, v any) any { return s.Slice(v, bounds) })
}

func members(s *jinja.State, v any) any {
	if !plugin.IsDict(v) {
		return nil
	}
	return jinja.NewList(jinja.Map(s.Dict(v).Entries(), func(e value.Entry) any { return e.Value }))
}

func flatten(s *jinja.State, v any) any {
	if !plugin.IsList(v) {
		return nil
	}
	return jinja.NewList(plugin.Flatten(s, v, 1, false))
}

func filter(test query) query {
	return only(plugin.IsList, func(s *jinja.State, v any) any {
		return jinja.NewList(slices.DeleteFunc(items(s, v), func(item any) bool { return !truth(s, test(s, item)) }))
	})
}

func project(list, item query) query {
	return pipe(list, only(plugin.IsList, func(s *jinja.State, v any) any {
		results := jinja.Map(items(s, v), func(v any) any { return item(s, v) })
		return jinja.NewList(slices.DeleteFunc(results, func(v any) bool { return v == nil }))
	}))
}

func truth(s *jinja.State, v any) bool { return typeOf(v) == "number" || s.Truth(v) }

func either(left, right query, or bool) query {
	return func(s *jinja.State, v any) any {
		if first := left(s, v); truth(s, first) == or {
			return first
		}
		return right(s, v)
	}
}

func compare(operator string, left, right query) query {
	return func(s *jinja.State, v any) any {
		a, b := left(s, v), right(s, v)
		ordered := func(v any) bool { return typeOf(v) == "number" || typeOf(v) == "string" }
		if operator == "==" || operator == "!=" {
			return (typeOf(a) == typeOf(b) && s.Equal(a, b)) == (operator == "==")
		} else if !ordered(a) || !ordered(b) {
			return nil
		}
		return s.Compare(operator, a, b)
	}
}

func typeOf(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case reference:
		return "expref"
	case value.View:
		return "object"
	}
	if jinja.IsNumber(v) {
		return "number"
	} else if plugin.IsList(v) {
		return "array"
	}
	return "string"
}
