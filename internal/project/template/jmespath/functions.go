package jmespath

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

type function struct {
	params []string // the types that each accepts, with | between them; the last repeats if it ends in "..."
	body   func(c jinja.Call) any
}

func call(name string, args []query) query {
	return func(s *jinja.State, v any) any {
		f, ok := functions()[name]
		if !ok {
			jinja.Failf("Unknown function: %s()", name)
		}
		if last := len(f.params) - 1; len(args) <= last || len(args) > last+1 && !strings.HasSuffix(f.params[last], "...") {
			jinja.Failf("Expected %d argument(s) for function %s(), received %d", len(f.params), name, len(args))
		}
		values := each(s, args, v)
		for i, arg := range values {
			if wanted := f.params[min(i, len(f.params)-1)]; !strings.Contains(wanted, typeOf(arg)) && !strings.HasPrefix(wanted, "any") {
				jinja.Failf("In function %s(), invalid type for value: expected %s, received %s", name, wanted, typeOf(arg))
			}
		}
		return jinja.Need(s.Force(f.body(jinja.Call{State: s, Args: values})))
	}
}

var functions = sync.OnceValue(func() map[string]function {
	all := map[string]function{}
	add := func(header string, body func(jinja.Call) any) {
		words := strings.Fields(header)
		all[words[0]] = function{words[1:], body}
	}
	addScalarFunctions(add)
	addListFunctions(add)
	return all
})

func addScalarFunctions(add func(string, func(jinja.Call) any)) {
	whole := func(f float64) any {
		n, _ := jinja.ToInt(f, 10)
		return n
	}
	add("abs number", func(c jinja.Call) any { return c.Apply(c.Func(jinja.FilterRef, "abs"), c.Args, nil) })
	add("ceil number", func(c jinja.Call) any { return whole(math.Ceil(c.Float(0))) })
	add("floor number", func(c jinja.Call) any { return whole(math.Floor(c.Float(0))) })
	add("type any", func(c jinja.Call) any { return typeOf(c.Args[0]) })
	add("starts_with string string", func(c jinja.Call) any { return strings.HasPrefix(c.Show(0), c.Show(1)) })
	add("ends_with string string", func(c jinja.Call) any { return strings.HasSuffix(c.Show(0), c.Show(1)) })
	add("not_null any...", func(c jinja.Call) any {
		return c.Args[max(slices.IndexFunc(c.Args, func(v any) bool { return v != nil }), 0)]
	})
	add("to_string any", func(c jinja.Call) any {
		if typeOf(c.Args[0]) == "string" {
			return c.Args[0]
		}
		return value.JSON(c.Plain(c.Args[0]), value.JSONStyle{ItemSep: ",", KeySep: ":"})
	})
	add("to_number any", func(c jinja.Call) any {
		if typeOf(c.Args[0]) == "number" {
			return c.Args[0]
		} else if n, ok := jinja.ToInt(c.Show(0), 10); ok {
			return n
		} else if f, ok := jinja.ToFloat(c.Show(0)); ok {
			return f
		}
		return nil
	})
}

func addListFunctions(add func(string, func(jinja.Call) any)) {
	sum := func(c jinja.Call) any { return c.Apply(c.Func(jinja.FilterRef, "sum"), slices.Clone(c.Args), nil) }
	add("sum array", sum)
	add("avg array", func(c jinja.Call) any {
		if !c.Bool(0) {
			return nil
		}
		return c.Binary("/", sum(c), int64(c.Len(c.Args[0])))
	})
	add("contains array|string any", func(c jinja.Call) any { return c.Contains(c.Args[0], c.Args[1]) })
	add("length array|string|object", func(c jinja.Call) any { return int64(c.Len(c.Args[0])) })
	add("reverse array|string", func(c jinja.Call) any { return c.Slice(c.Args[0], [3]any{2: int64(-1)}) })
	add("keys object", func(c jinja.Call) any { return jinja.NewList(c.List(0)) })
	add("values object", func(c jinja.Call) any { return members(c.State, c.Args[0]) })
	add("join string array", func(c jinja.Call) any { return strings.Join(jinja.Map(c.List(1), jinja.AsString), c.Show(0)) })
	add("map expref array", func(c jinja.Call) any { return jinja.NewList(jinja.Map(c.List(1), referred(c, 0))) })
	add("to_array any", func(c jinja.Call) any {
		if typeOf(c.Args[0]) == "array" {
			return c.Args[0]
		}
		return jinja.NewList(c.Args)
	})
	add("merge object...", func(c jinja.Call) any {
		merged := &value.Dict{}
		for _, d := range c.Args {
			merged.Update(c.Dict(d))
		}
		return merged
	})
	for _, header := range []string{" array", "_by array expref"} {
		sorted := func(c jinja.Call, reverse bool) []any { return c.Sort(c.List(0), referred(c, 1), reverse) }
		add("sort"+header, func(c jinja.Call) any { return jinja.NewList(sorted(c, false)) })
		add("min"+header, func(c jinja.Call) any { return append(sorted(c, false), nil)[0] })
		add("max"+header, func(c jinja.Call) any { return append(sorted(c, true), nil)[0] })
	}
}

// referred returns a function that applies the expression in argument i, if there is one.
func referred(c jinja.Call, i int) func(any) any {
	if i >= len(c.Args) {
		return c.Plain
	}
	return func(v any) any { return c.Plain(c.Args[i].(reference).query(c.State, jinja.Need(v))) }
}
