package jinja

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

func isMutator(name string) bool {
	switch name {
	case "append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse", "update", "setdefault",
		"__setitem__":
		return true
	}
	return false
}

// Only append and extend write into the array of a list, and only past its end, so others may share that array.
func listMethods() Library { return methods.lists.get(addListMethods) }

func addListMethods(l Library) {
	change := func(header string, f func(c Call, items []any) []any) {
		l.Add(header, Lazy, func(c Call) any {
			list := c.edit(c.Args[0]).(*value.List)
			list.Items = f(c, list.Items)
			CheckItems(len(list.Items))
			return nil
		})
	}
	change("append(l, item)", func(c Call, items []any) []any { return append(items, c.Args[1]) })
	change("extend(l, items)", func(c Call, items []any) []any { return append(items, c.LazyItems(c.Args[1])...) })
	change("clear(l)", func(Call, []any) []any { return nil })
	change("reverse(l)", func(_ Call, items []any) []any { return reversed(items) })
	change("insert(l, index, item)", func(c Call, items []any) []any {
		at := sliceBounds([3]any{int64(c.Int(1))}, len(items)).start
		return slices.Concat(items[:at], c.Args[2:], items[at:])
	})
	change("remove(l, item)", func(c Call, items []any) []any {
		return without(items, c.position(items, c.Args[1]))
	})
	change("sort(l, *, reverse=False)", func(c Call, items []any) []any { return c.Sort(items, c.Plain, c.Bool(1)) })
	l.Add("pop(l, index=-1)", Lazy|Picks, func(c Call) any {
		list, at := c.edit(c.Args[0]).(*value.List), c.Int(1)
		item, ok := c.index(list, at)
		if !ok {
			Failf("pop index out of range")
		}
		list.Items = without(list.Items, (at+len(list.Items))%len(list.Items))
		return item
	})
	l.Add("copy(l)", Lazy, func(c Call) any { return NewList(c.LazyItems(c.Args[0])) })
	l.Add("index(l, item, start=None, stop=None)", Lazy, func(c Call) any {
		items := c.LazyItems(c.Args[0])
		window := sliceBounds([3]any{c.Args[2], c.Args[3]}, len(items))
		return window.at(c.position(pick(items, window), c.Args[1]))
	})
	l.Add("count(l, item)", Lazy, func(c Call) any {
		var n int64
		for _, item := range c.List(0) {
			if c.Equal(item, c.Args[1]) {
				n++
			}
		}
		return n
	})
}

// without returns a list less one item. Taking one from either end copies nothing.
func without(items []any, at int) []any {
	switch at {
	case 0:
		return items[1:]
	case len(items) - 1:
		return items[:at:at]
	}
	return slices.Concat(items[:at], items[at+1:])
}

func (s *State) position(items []any, wanted any) int {
	i := slices.IndexFunc(items, func(item any) bool { return s.Equal(item, wanted) })
	if i < 0 {
		Failf("%s is not in list", value.Repr(s.Plain(wanted)))
	}
	return i
}

func reversed(items []any) []any {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

// Sort returns the items in the order of their keys, which must be plain. Equal items keep their order.
func (s *State) Sort(items []any, key func(any) any, reverse bool) []any {
	type keyed struct{ key, item any }
	pairs := Map(items, func(item any) keyed { return keyed{key(item), item} })
	slices.SortStableFunc(pairs, func(a, b keyed) int {
		if reverse {
			a, b = b, a
		}
		return s.Order(a.key, b.key)
	})
	return Map(pairs, func(p keyed) any { return p.item })
}

func (s *State) pairs(mapping any) []any {
	return Map(s.Dict(mapping).Entries(), func(e value.Entry) any { return value.Tuple{e.Key, e.Value} })
}

// Update is Python's dict.update, on a dict that the caller owns.
func (s *State) Update(d *value.Dict, from any, more *value.Dict) *value.Dict {
	if _, ok := from.(value.View); ok {
		d.Update(s.Dict(from))
	} else {
		for _, item := range s.LazyItems(from) {
			pair := s.unpack(item, 2)
			s.Put(d, pair[0], pair[1])
		}
	}
	d.Update(more)
	return d
}

func dictMethods() Library { return methods.dicts.get(addDictMethods) }

func addDictMethods(l Library) {
	l.Add("keys(d)", Lazy, func(c Call) any { return NewList(c.LazyItems(c.Args[0])) })
	l.Add("items(d)", Lazy, func(c Call) any { return NewList(c.pairs(c.Args[0])) })
	l.Add("values(d)", Lazy, func(c Call) any {
		return NewList(Map(c.Dict(c.Args[0]).Entries(), func(e value.Entry) any { return e.Value }))
	})
	l.Add("copy(d)", Lazy, func(c Call) any { return c.Dict(c.Args[0]).Clone() })
	l.Add("get(d, key, default=None)", Lazy|Picks, func(c Call) any {
		if v, ok := c.entry(c.Args[0].(value.View), c.Key(c.Args[1])); ok {
			return v
		}
		return c.Args[2]
	})
	l.Add("fromkeys(d, keys, value=None)", Lazy, func(c Call) any {
		d := &value.Dict{}
		for _, key := range c.List(1) {
			c.Put(d, key, c.Args[2])
		}
		return d
	})
	change := func(header string, f func(c Call, d *value.Dict) any) {
		l.Add(header, Lazy|Picks, func(c Call) any { return f(c, c.edit(c.Args[0]).(*value.Dict)) })
	}
	change("update(_d, _other=(), **more)", func(c Call, d *value.Dict) any {
		c.Update(d, c.Args[1], c.More)
		return nil
	})
	change("__setitem__(d, key, value)", func(c Call, d *value.Dict) any {
		c.Put(d, c.Args[1], c.Args[2])
		return nil
	})
	change("clear(d)", func(_ Call, d *value.Dict) any {
		*d = value.Dict{}
		return nil
	})
	change("setdefault(d, key, default=None)", func(c Call, d *value.Dict) any {
		if v, ok := d.Lookup(c.Key(c.Args[1])); ok {
			return v
		}
		c.Put(d, c.Args[1], c.Args[2])
		return c.Args[2]
	})
	change("pop(d, key, *default)", func(c Call, d *value.Dict) any {
		if v, ok := d.Pop(c.Key(c.Args[1])); ok {
			return v
		}
		if len(c.Rest) == 0 {
			Failf("there is no key %s", value.Repr(c.Args[1]))
		}
		return c.Rest[0]
	})
	change("popitem(d)", func(_ Call, d *value.Dict) any {
		if d.Len() == 0 {
			Failf("popitem(): dictionary is empty")
		}
		last := d.Last()
		d.Pop(last.Key)
		return value.Tuple{last.Key, last.Value}
	})
}
