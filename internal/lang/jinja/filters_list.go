package jinja

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

func addListFilters(l Library) {
	l.Add("length|count(obj)", Lazy|Picks, func(c Call) any { return int64(c.Len(c.Args[0])) })
	l.Add("list(value)", Lazy, func(c Call) any { return NewList(c.LazyItems(c.Args[0])) })
	l.Add("items(value)", Lazy, func(c Call) any { return NewList(c.pairs(c.Args[0])) })
	for name, choose := range map[string]func(n int) int{
		"first": func(int) int { return 0 }, "last": func(n int) int { return n - 1 }, "random": rand.IntN,
	} {
		l.Add(name+"(seq)", Lazy|Picks, func(c Call) any {
			if items := c.LazyItems(c.Args[0]); len(items) > 0 {
				return items[choose(len(items))]
			}
			return Undefinedf("No %s item, sequence was empty.", name)
		})
	}
	l["random"].Traits |= Impure
	l.Add("reverse(value)", Lazy, func(c Call) any {
		if text, ok := c.Args[0].(string); ok {
			return reverseText(text)
		}
		return NewList(reversed(c.LazyItems(c.Args[0])))
	})
	l.Add("join(value, d='', attribute=None)", Lazy, func(c Call) any {
		get := c.getter(c.Args[2], nil)
		return join(Map(c.LazyItems(c.Args[0]), func(item any) string { return c.Str(get(item)) }), c.Show(1))
	})
	l.Add("sum(iterable, attribute=None, start=0)", Lazy, sum)
	l.Add("batch(value, linecount, fill_with=None)", Lazy, func(c Call) any {
		var rows []any
		items, size := c.LazyItems(c.Args[0]), c.IntOr(1, -1)
		if size == 0 && len(items) > 0 {
			rows = []any{NewList(nil)}
		}
		if size <= 0 { // no row is ever full
			size, c.Args[2] = max(len(items), 1), nil
		}
		for row := range slices.Chunk(items, size) {
			rows = append(rows, filled(row, size, c.Args[2]))
		}
		return NewList(rows)
	})
	l.Add("slice(value, slices, fill_with=None)", Lazy, func(c Call) any {
		items, count := c.LazyItems(c.Args[0]), c.Int(1)
		if count < 0 {
			return NewList(nil)
		} else if CheckItems(count); count == 0 {
			Failf("division by zero")
		}
		columns, size, longer := make([]any, count), len(items)/count, len(items)%count
		for i := range columns {
			columns[i] = filled(items[i*size+min(i, longer):(i+1)*size+min(i+1, longer)], size+1, c.Args[2])
		}
		return NewList(columns)
	})
}

func filled(items []any, size int, fill any) *value.List {
	if fill == nil || size <= len(items) {
		return NewList(items)
	}
	CheckItems(size)
	return NewList(slices.Concat(items, slices.Repeat([]any{fill}, size-len(items))))
}

// sum adds floats as Python does, carrying what each addition rounds away.
func sum(c Call) any {
	get, total, lost := c.getter(c.Args[1], nil), c.Args[2], 0.0
	if _, ok := total.(string); ok {
		Failf("sum() can't sum strings [use ''.join(seq) instead]")
	}
	for _, item := range c.LazyItems(c.Args[0]) {
		item = get(item)
		a, aIsFloat := total.(float64)
		b, bIsFloat := item.(float64)
		if total = c.Binary("+", total, item); aIsFloat && bIsFloat {
			if max(a, -a) < max(b, -b) {
				a, b = b, a
			}
			lost += a - total.(float64) + b
		}
	}
	if lost > 0 || lost < 0 {
		return c.Binary("+", total, lost)
	}
	return total
}

// getter returns a function that follows a path such as "a.0.b" into an item. A nil path gives the item itself.
func (s *State) getter(path, fallback any) func(any) any {
	var steps []any
	if text, ok := path.(string); !ok && path != nil {
		steps = []any{path}
	} else if ok {
		steps = Map(strings.Split(text, "."), func(step string) any {
			if step != "" && strings.Trim(step, decimal) == "" {
				return Must(strconv.ParseInt(step, 10, 64))
			}
			return step
		})
	}
	return func(item any) any {
		item = s.Force(item)
		for _, step := range steps {
			if item = s.Item(item, step); fallback != nil && IsUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}

// SortKey returns a function that gives the plain value by which an item sorts.
func (s *State) SortKey(path any, caseSensitive bool) func(any) any {
	get := s.getter(path, nil)
	return func(item any) any { return folded(s.Plain(get(item)), caseSensitive) }
}

func folded(key any, caseSensitive bool) any {
	if text, ok := key.(string); ok && !caseSensitive {
		return lower(text)
	}
	return key
}

func addSelectFilters(l Library) {
	l.Add("map(_value, *args, **kwargs)", Raw, mapItems)
	for name, keep := range map[string]bool{"select": true, "reject": false} {
		l.Add(name+"(_value, *args, **kwargs)", Lazy, func(c Call) any { return selectItems(c, nil, keep) })
		l.Add(name+"attr(_value, _attribute, *args, **kwargs)", Lazy, func(c Call) any { return selectItems(c, c.Args[1], keep) })
	}
}

// applier returns a function that gives an item to the filter or test which the rest of the arguments describe.
func (c Call) applier(kind RefKind) func(any) any {
	f := c.Func(kind, c.Str(c.Rest[0]))
	return func(item any) any {
		named := c.More
		if named != nil {
			named = named.Clone()
		}
		args := make([]any, 0, max(len(c.Rest), len(f.signature().params)))
		return c.Apply(f, append(append(args, c.Force(item)), c.Rest[1:]...), named)
	}
}

func mapItems(c Call) any {
	if !c.Bool(0) {
		return NewList(nil)
	}
	if len(c.Rest) > 0 {
		return NewList(Map(c.LazyItems(c.Args[0]), c.applier(FilterRef)))
	}
	path, found := c.More.Delete("attribute")
	if !found {
		Failf("map requires a filter argument")
	}
	fallback, _ := c.More.Delete("default")
	if c.More.Len() > 0 {
		Failf("Unexpected keyword argument '%s'", c.More.Names()[0])
	}
	return NewList(Map(c.LazyItems(c.Args[0]), c.getter(path, fallback)))
}

func selectItems(c Call, path any, keep bool) any {
	if !c.Bool(0) {
		return NewList(nil)
	}
	get, test := c.getter(path, nil), c.Force
	if len(c.Rest) > 0 {
		test = c.applier(TestRef)
	}
	var kept []any
	for _, item := range c.LazyItems(c.Args[0]) {
		if c.Truth(test(get(item))) == keep {
			kept = append(kept, item)
		}
	}
	return NewList(kept)
}

func addOrderFilters(l Library) {
	l.Add("sort(value, reverse=False, case_sensitive=False, attribute=None)", Lazy, func(c Call) any {
		paths := []any{c.Args[3]}
		if text, ok := c.Args[3].(string); ok {
			paths = value.ListOf(strings.Split(text, ",")).Items
		}
		keys := Map(paths, func(path any) func(any) any { return c.SortKey(path, c.Bool(2)) })
		return NewList(c.Sort(c.LazyItems(c.Args[0]), func(item any) any {
			return value.Tuple(Map(keys, func(key func(any) any) any { return key(item) }))
		}, c.Bool(1)))
	})
	l.Add("dictsort(value, case_sensitive=False, by='key', reverse=False)", Lazy, func(c Call) any {
		by := slices.Index([]string{"key", "value"}, c.Show(2))
		if by < 0 {
			Failf(`You can only sort by either "key" or "value"`)
		}
		return NewList(c.Sort(c.pairs(c.Args[0]), c.SortKey(int64(by), c.Bool(1)), c.Bool(3)))
	})
	l.Add("unique(value, case_sensitive=False, attribute=None)", Lazy, func(c Call) any {
		key, seen := c.SortKey(c.Args[2], c.Bool(1)), Set{}
		return NewList(slices.DeleteFunc(slices.Clone(c.LazyItems(c.Args[0])), func(item any) bool { return !seen.Add(key(item)) }))
	})
	for name, better := range map[string]string{"min": "<", "max": ">"} {
		l.Add(name+"(value, case_sensitive=False, attribute=None)", Lazy, func(c Call) any {
			var best, bestKey any = Undefinedf("No aggregated item, sequence was empty."), nil
			keyOf := c.SortKey(c.Args[2], c.Bool(1))
			for i, item := range c.LazyItems(c.Args[0]) {
				if key := keyOf(item); i == 0 || c.Compare(better, key, bestKey) {
					best, bestKey = item, key
				}
			}
			return best
		})
	}
	l.Add("groupby(value, attribute, default=None, case_sensitive=False)", Lazy, groupBy)
}

func groupBy(c Call) any {
	get := c.getter(c.Args[1], c.Args[2])
	key := func(item any) any { return folded(c.Plain(get(item)), c.Bool(3)) }
	var groups []any
	var last *group
	for _, item := range c.Sort(c.LazyItems(c.Args[0]), key, false) {
		if last == nil || !value.Equal(key(item), key(last.items[0])) {
			last = &group{key: get(item)}
			groups = append(groups, last)
		}
		last.items = append(last.items, item)
	}
	return NewList(groups)
}

// group is a pair whose halves also have names.
type group struct {
	key   any
	items []any
}

func (g *group) pair() value.Tuple { return value.Tuple{g.key, NewList(g.items)} }
func (g *group) TypeName() string  { return "GroupTuple" }
func (g *group) String() string    { return value.Repr(g.pair()) }

func (g *group) Attr(name string) (any, bool) {
	if name == "list" {
		return NewList(g.items), true
	}
	if name == "grouper" {
		return g.key, true
	}
	return attribute(g.pair(), name)
}

// ungrouped returns the tuple that a group is, and any other value as it is.
func ungrouped(v any) any {
	if g, ok := v.(*group); ok {
		return g.pair()
	}
	return v
}
