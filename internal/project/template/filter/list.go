package filter

import (
	"slices"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

func addLists(l jinja.Library) {
	l.Add("flatten(mylist, levels=None, skip_nulls=True)", jinja.Lazy, func(c jinja.Call) any {
		levels := -1
		if c.Args[1] != nil {
			levels = max(c.Int(1), 0)
		}
		return jinja.NewList(plugin.Flatten(c.State, c.Args[0], levels, c.Bool(2)))
	})
	l.Add("zip(*lists, strict=False)", jinja.Lazy, func(c jinja.Call) any {
		lists := jinja.Map(c.Rest, c.LazyItems)
		if c.Bool(0) && slices.Min(lengths(lists)) != slices.Max(lengths(lists)) {
			jinja.Failf("zip() arguments differ in length")
		}
		return plugin.Tuples(plugin.Zip(lists, slices.Min(lengths(lists)), nil))
	})
	l.Add("zip_longest(*lists, fillvalue=None)", jinja.Lazy, func(c jinja.Call) any {
		lists := jinja.Map(c.Rest, c.LazyItems)
		return plugin.Tuples(plugin.Zip(lists, slices.Max(lengths(lists)), c.Args[0]))
	})
	l.Add("product(*lists, repeat=1)", jinja.Lazy, func(c jinja.Call) any {
		jinja.CheckItems(c.Int(0))
		return plugin.Tuples(plugin.Product(slices.Repeat(jinja.Map(c.Rest, c.LazyItems), c.Int(0))))
	})
	l.Add("permutations(iterable, r=None)", jinja.Lazy, func(c jinja.Call) any {
		return arrangements(c.List(0), c.IntOr(1, len(c.List(0))), true)
	})
	l.Add("combinations(iterable, r)", jinja.Lazy, func(c jinja.Call) any { return arrangements(c.List(0), c.Int(1), false) })
}

func lengths(lists [][]any) []int { return jinja.Map(lists, func(list []any) int { return len(list) }) }

// arrangements returns the ways to choose size of the items, in every order or only in their own.
func arrangements(items []any, size int, everyOrder bool) any {
	if size < 0 {
		jinja.Failf("r must be non-negative")
	}
	var rows [][]any
	var choose func(chosen, left []any)
	choose = func(chosen, left []any) {
		if len(chosen) == size {
			rows = append(rows, slices.Clone(chosen))
			jinja.CheckItems(len(rows) * size)
			return
		}
		for i := 0; i < len(left) && len(chosen)+len(left) >= size; i++ {
			rest := left[i+1:]
			if everyOrder {
				rest = slices.Concat(left[:i], rest)
			}
			choose(append(chosen, left[i]), rest)
		}
	}
	choose(nil, items)
	return plugin.Tuples(rows)
}

// The results of the set filters come in Python's order for integers. For anything else, whose order in Ansible may change
// from run to run, they keep that of their inputs.
func addSets(l jinja.Library) {
	unique := l["unique"]
	l.Add("unique(a, case_sensitive=None, attribute=None)", jinja.Lazy, func(c jinja.Call) any {
		if c.Args[1] == false || c.Bool(2) {
			key := c.SortKey(c.Args[2], true)
			for _, item := range c.List(0) {
				if err := jinja.Try(func() { key(item) }); err != nil { // a failure, which default does not catch
					jinja.Failf("Jinja2's unique filter failed: %v", err)
				} else if plugin.IsDict(key(item)) || jinja.TypeName(key(item)) == "list" {
					jinja.Failf("Jinja2's unique filter failed and we cannot fall back to Ansible's version as it does not " +
						"support case_sensitive or attribute: a list or dict is unhashable")
				}
			}
		}
		return c.Apply(unique, c.Args, nil)
	})
	add := func(name string, ofInts func(a, b *intSet) *intSet, keep func(inA, inB bool) bool) {
		l.Add(name+"(a, b)", 0, func(c jinja.Call) any {
			a, aHasInts := asIntSet(c.List(0))
			if b, bHasInts := asIntSet(c.List(1)); aHasInts && bHasInts {
				return value.ListOf(ofInts(a, b).members())
			}
			return jinja.NewList(filterSets(c.List(0), c.List(1), keep))
		})
	}
	add("union", (*intSet).union, func(bool, bool) bool { return true })
	add("intersect", (*intSet).intersect, func(inA, inB bool) bool { return inA && inB })
	add("difference", (*intSet).difference, func(_, inB bool) bool { return !inB })
	add("symmetric_difference", (*intSet).symmetricDifference, func(inA, inB bool) bool { return inA != inB })
}

// filterSets returns, once each, the items of two lists for which keep holds.
func filterSets(a, b []any, keep func(inA, inB bool) bool) (kept []any) {
	var inA, inB, seen jinja.Set
	for _, item := range a {
		inA.Add(item)
	}
	for _, item := range b {
		inB.Add(item)
	}
	for i, item := range slices.Concat(a, b) {
		// NaN equals nothing, and so is found not even in its own list.
		if keep(i < len(a) || inA.Has(item), i >= len(a) || inB.Has(item)) && seen.Add(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
