package jinja

import (
	"math/rand/v2"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// Filters returns a new table of Jinja's own filters.
func Filters() Library {
	l := Library{}
	addTextFilters(l)
	addHTMLFilters(l)
	addNumberFilters(l)
	addListFilters(l)
	addSelectFilters(l)
	addOrderFilters(l)
	l.Add("default|d(value, default_value='', boolean=False)", Raw, func(c Call) any {
		if !IsDefined(c.Args[0]) || c.Bool(2) && !c.Bool(0) {
			return c.Args[1]
		}
		return c.Args[0]
	})
	l.Add("attr(obj, name)", Lazy, func(c Call) any {
		if v, ok := attribute(c.Args[0], c.Show(1)); ok {
			return v
		}
		return missing(c.Args[0], c.Show(1))
	})
	return l
}

// Tests returns a new table of Jinja's own tests.
func Tests() Library {
	l := Library{}
	l.Add("defined(value)", Raw, func(c Call) any { return IsDefined(c.Args[0]) })
	l.Add("undefined(value)", Raw, func(c Call) any { return !IsDefined(c.Args[0]) })
	l.Add("escaped(value)", Raw, func(c Call) any { return TypeName(defined(c.Args[0])) == "Markup" })
	for name, kind := range map[string]string{
		"none": "NoneType", "boolean": "bool", "integer": "int", "float": "float", "string": "str", "mapping": "dict",
	} {
		l.Add(name+"(value)", Lazy, func(c Call) any { return TypeName(c.Args[0]) == kind })
	}
	for name, f := range map[string]func(any) bool{
		"number": IsNumber, "iterable|sequence": IsIterable, "callable": isCallable,
		"true": func(v any) bool { return v == true }, "false": func(v any) bool { return v == false },
	} {
		l.Add(name+"(value)", Lazy, func(c Call) any { return f(c.Args[0]) })
	}
	for _, names := range []string{
		"==|eq|equalto", "!=|ne", ">|gt|greaterthan", ">=|ge", "<|lt|lessthan", "<=|le", "in",
	} {
		op, _, _ := strings.Cut(names, "|")
		l.Add(names+"(value, seq)", Lazy, func(c Call) any { return c.Compare(op, c.Args[0], c.Args[1]) })
	}
	leaves := func(c Call, divisor any, rest int64) bool { return c.Equal(c.Binary("%", c.Args[0], divisor), rest) }
	l.Add("odd(value)", 0, func(c Call) any { return leaves(c, int64(2), 1) })
	l.Add("even(value)", 0, func(c Call) any { return leaves(c, int64(2), 0) })
	l.Add("divisibleby(value, num)", 0, func(c Call) any { return leaves(c, c.Args[1], 0) })
	l.Add("lower(value)", 0, func(c Call) any { return isLower(c.Show(0)) })
	l.Add("upper(value)", 0, func(c Call) any { return isUpper(c.Show(0)) })
	l.Add("sameas(value, other)", Lazy, func(c Call) any { return same(c.Args[0], c.Args[1]) })
	l.Add("filter(value)", 0, func(c Call) any { return c.Env.Func(FilterRef, c.Show(0)) != nil })
	l.Add("test(value)", 0, func(c Call) any { return c.Env.Func(TestRef, c.Show(0)) != nil })
	return l
}

func isCallable(v any) bool {
	switch v.(type) {
	case *Func, *method, callable:
		return true
	}
	return false
}

// Globals returns a new table of Jinja's own global functions.
func Globals() Library {
	l := Library{}
	l.Add("range(first, stop=None, step=1)", 0, func(c Call) any {
		r := Range{int64(c.Int(0)), int64(c.IntOr(1, 0)), int64(c.Int(2))}
		if c.Args[1] == nil {
			r.start, r.stop = 0, r.start
		}
		if r.step == 0 {
			Failf("range() arg 3 must not be zero")
		}
		return r
	})
	l.Add("dict(_from=(), **items)", Lazy, func(c Call) any { return c.Update(&value.Dict{}, c.Args[0], c.More) })
	// What the next three make can change, so no two templates may share one.
	l.Add("namespace(_from=(), **items)", Lazy|Impure, func(c Call) any {
		return &namespace{c.Update(&value.Dict{}, c.Args[0], c.More)}
	})
	l.Add("cycler(first, *others)", Lazy|Impure, func(c Call) any { return &cycler{items: append(c.Args, c.Rest...)} })
	l.Add("joiner(sep=', ')", Impure, func(c Call) any {
		var next any = ""
		return NewFunc("joiner()", 0, func(Call) (text any) {
			text, next = next, c.Args[0]
			return text
		})
	})
	l.Add("lipsum(n=5, html=True, min=20, max=100)", Impure, lipsum)
	return l
}

type namespace struct{ attributes *value.Dict }

func (n *namespace) TypeName() string             { return "Namespace" }
func (n *namespace) String() string               { return "<Namespace>" }
func (n *namespace) Attr(name string) (any, bool) { return n.attributes.Get(name) }

type cycler struct {
	items []any
	at    int
}

func (y *cycler) TypeName() string { return "Cycler" }
func (y *cycler) String() string   { return "<Cycler>" }

func (y *cycler) Attr(name string) (any, bool) {
	switch name {
	case "current":
		return y.items[y.at], true
	case "next":
		return NewFunc("next()", 0, func(Call) any {
			item := y.items[y.at]
			y.at = (y.at + 1) % len(y.items)
			return item
		}), true
	case "reset":
		return NewFunc("reset()", 0, func(Call) any {
			y.at = 0
			return nil
		}), true
	}
	return nil, false
}

func lipsum(c Call) any {
	words := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor ut labore et")
	CheckItems(c.Int(0) * max(c.Int(2), c.Int(3), 1))
	var paragraphs []string
	for range c.Int(0) {
		var text []string
		for range c.Int(2) + rand.IntN(max(c.Int(3)-c.Int(2), 1)) {
			text = append(text, words[rand.IntN(len(words))])
		}
		paragraphs = append(paragraphs, capitalize(strings.Join(text, " "))+".")
	}
	if c.Bool(1) {
		return "<p>" + strings.Join(paragraphs, "</p>\n<p>") + "</p>"
	}
	return strings.Join(paragraphs, "\n\n")
}
