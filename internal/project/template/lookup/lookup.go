// Package lookup holds Ansible's lookups. Each takes its terms and its options, and returns a list.
package lookup

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

// Libraries returns new tables of the lookups.
func Libraries() []jinja.Library {
	l := jinja.Library{}
	for _, add := range []func(jinja.Library){addLists, addVariables, addFiles} {
		add(l)
	}
	return []jinja.Library{l, plugin.Qualified("community.general", addGeneral)}
}

// each defines a lookup that gives some results for each term. Like Ansible's, it ignores options that it lacks.
func each(l jinja.Library, name, options string, f func(c jinja.Call, term string) []any) {
	l.Add(name+"(*terms, "+options+"**ignored)", 0, func(c jinja.Call) any {
		var results []any
		for _, term := range c.Rest {
			results = append(results, f(c, c.Str(term))...)
		}
		return jinja.NewList(results)
	})
}

func texts(items []string) []any { return value.ListOf(items).Items }

// opened returns some terms with each list among them replaced by its items.
func opened(c jinja.Call, terms []any) []any {
	return plugin.Flatten(c.State, value.Tuple(terms), 1, false)
}

// columns returns the items of each term.
func columns(c jinja.Call, name, list string) [][]any {
	if len(c.Rest) == 0 {
		jinja.Failf("with_%s requires at least one element in %s list", name, list)
	}
	return jinja.Map(c.Rest, c.LazyItems)
}

func rows(c jinja.Call, table [][]any) any {
	return jinja.NewList(jinja.Map(table, func(row []any) any { return jinja.NewList(opened(c, row)) }))
}

func addLists(l jinja.Library) {
	add := func(name string, f func(c jinja.Call) any) { l.Add(name+"(*terms, **ignored)", jinja.Lazy, f) }
	add("list", func(c jinja.Call) any { return jinja.NewList(c.Rest) })
	add("items", func(c jinja.Call) any { return jinja.NewList(opened(c, c.Rest)) })
	add("nested", func(c jinja.Call) any {
		others := c.Rest[min(1, len(c.Rest)):]
		c.Rest = c.Rest[:len(c.Rest)-len(others)]
		combined := columns(c, "nested", "the nested")[0]
		for _, term := range others {
			if len(combined) > 0 {
				combined = value.Items(rows(c, plugin.Product([][]any{combined, c.LazyItems(term)})))
			}
		}
		// Ansible opens each row once more at the end, even where it is the bare item of an only list.
		return rows(c, jinja.Map(combined, c.LazyItems))
	})
	add("together", func(c jinja.Call) any {
		lists := columns(c, "together", "each")
		return rows(c, plugin.Zip(lists, slices.Max(jinja.Map(lists, func(list []any) int { return len(list) })), nil))
	})
	add("indexed_items", func(c jinja.Call) any {
		items := opened(c, c.Rest)
		for i, item := range items {
			items[i] = value.Tuple{int64(i), item}
		}
		return jinja.NewList(items)
	})
	add("random_choice", func(c jinja.Call) any {
		if len(c.Rest) == 0 {
			return jinja.NewList(nil)
		}
		plugin.Varies(c.State, "a random choice", true)
		return jinja.NewList([]any{c.Rest[rand.IntN(len(c.Rest))]})
	})
	add("dict", func(c jinja.Call) any {
		var entries []any
		for _, term := range c.Rest {
			if !plugin.IsDict(term) {
				jinja.Failf("the 'dict' lookup plugin expects a dictionary, got '%s' of type <class '%s'>", c.Str(term), jinja.TypeName(term))
			}
			entries = append(entries, plugin.Entries(c.State, term, "key", "value")...)
		}
		return jinja.NewList(entries)
	})
	l.Add("subelements(*terms, skip_missing=False, **ignored)", 0, subelements)
	l.Add("sequence(*terms, **options)", 0, sequence)
}

func subelements(c jinja.Call) any {
	const usage = "subelements lookup expects a list of two or three items, "
	if len(c.Rest) < 2 || len(c.Rest) > 3 {
		jinja.Failf(usage)
	}
	path, isText := c.Rest[1].(string)
	if !isText || !plugin.IsList(c.Rest[0]) && !plugin.IsDict(c.Rest[0]) {
		jinja.Failf(usage + "first a dict or a list, second a string pointing to the subkey")
	}
	skipMissing := flag(c.Args[0])
	if len(c.Rest) == 3 {
		flags, ok := c.Rest[2].(*value.Dict)
		if !ok || flags.Len() > 0 && !flags.Has("skip_missing") {
			jinja.Failf(usage + "the optional third item must be a dict with flags ['skip_missing']")
		}
		skipMissing = flag(flags.At("skip_missing"))
	}
	elements := value.Items(c.Rest[0])
	if d, ok := c.Rest[0].(*value.Dict); ok {
		if elements = jinja.Map(d.Entries(), func(e value.Entry) any { return e.Value }); value.Truth(d.At("skipped")) {
			elements = nil
		}
	}
	var pairs []any
	for _, element := range elements {
		d, ok := element.(*value.Dict)
		if !ok {
			jinja.Failf("subelements lookup expects a dictionary, got '%s'", c.Str(element))
		} else if value.Truth(d.At("skipped")) {
			continue
		}
		rest, items := takeList(d, strings.Split(path, "."), skipMissing)
		for _, item := range items {
			pairs = append(pairs, value.Tuple{rest, item})
		}
	}
	return jinja.NewList(pairs)
}

// takeList returns d without the list at a path, and that list.
func takeList(d *value.Dict, path []string, skipMissing bool) (*value.Dict, []any) {
	rest := d.Clone()
	v, found := d.Get(path[0])
	switch inner, isDict := v.(*value.Dict); {
	case skipMissing && (!found || len(path) > 1 && !isDict):
		return nil, nil
	case !found:
		jinja.Failf("could not find '%s' key in iterated item '%s'", path[0], value.Str(d))
	case len(path) > 1 && !isDict:
		jinja.Failf("the key %s should point to a dictionary, got '%s'", path[0], value.Str(v))
	case len(path) > 1:
		inner, items := takeList(inner, path[1:], skipMissing)
		rest.Set(path[0], inner)
		return rest, items
	case !plugin.IsList(v):
		jinja.Failf("the key %s should point to a list, got '%s'", path[0], value.Str(v))
	}
	rest.Delete(path[0])
	return rest, value.Items(v)
}

func addGeneral(l jinja.Library) {
	l.Add("flattened(*terms, **ignored)", jinja.Lazy, func(c jinja.Call) any {
		c.Plain(value.Tuple(c.Rest)) // only to raise what is undefined: its result would make plain tuples of groups
		return jinja.NewList(flattened(c.State, nil, c.Rest))
	})
	l.Add("cartesian(*terms, **ignored)", jinja.Lazy, func(c jinja.Call) any {
		for i, term := range trimmed(c.Rest) {
			if _, isText := term.(string); isText || !jinja.IsIterable(term) {
				c.Rest[i] = value.Tuple{term}
			}
		}
		return rows(c, plugin.Product(columns(c, "cartesian", "the nested")))
	})
}

// trimmed takes the white space off the terms that are text.
func trimmed(terms []any) []any {
	return jinja.Map(terms, func(term any) any {
		if text, ok := term.(string); ok {
			return strings.TrimSpace(text)
		}
		return term
	})
}

// flattened opens lists and not tuples. It keeps null, and leaves out the words for it.
func flattened(s *jinja.State, flat, items []any) []any {
	for _, item := range trimmed(s.Items(value.Tuple(items))) {
		if list, ok := item.(*value.List); ok {
			flat = flattened(s, flat, list.Items)
		} else if item != "None" && item != "null" {
			flat = append(flat, item)
		}
	}
	return flat
}
