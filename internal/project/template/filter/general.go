package filter

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/jmespath"
	"github.com/muster/muster/internal/project/template/plugin"
	"github.com/muster/muster/internal/project/template/pyrand"
)

// addGeneral defines the filters of community.general that are native.
func addGeneral(l jinja.Library) {
	l.Add("json_query(data, expr)", jinja.Lazy, func(c jinja.Call) any { return jmespath.Search(c.State, c.String(1), c.Args[0]) })
	l.Add("dict_kv(value, key)", 0, func(c jinja.Call) any {
		d := &value.Dict{}
		c.Put(d, c.Args[1], c.Args[0])
		return d
	})
	l.Add("dict(sequence)", jinja.Lazy, func(c jinja.Call) any { return c.Update(&value.Dict{}, c.Args[0], nil) })
	l.Add("random_mac(value, seed=None)", jinja.Impure, randomMAC)
	l.Add("lists_mergeby(*terms, recursive=False, list_merge='replace')", 0, mergeBy)
	l.Add("version_sort(value, reverse=False)", 0, func(c jinja.Call) any {
		return jinja.NewList(c.Sort(c.List(0), func(v any) any { return plugin.LooseVersion(jinja.AsString(v)) }, c.Bool(1)))
	})
	l.Add("counter(sequence)", 0, func(c jinja.Call) any {
		if plugin.IsDict(c.Args[0]) {
			jinja.Failf("Argument for community.general.counter must be a sequence (string or list). %s is a dict", c.Show(0))
		}
		counts := &value.Dict{}
		for _, item := range c.List(0) {
			if err := jinja.Try(func() { c.Key(item) }); err != nil {
				jinja.Failf("community.general.counter needs a sequence with hashable elements: %w", err)
			}
			seen, _ := counts.Lookup(item)
			n, _ := seen.(int64)
			c.Put(counts, item, n+1)
		}
		return counts
	})
}

func randomMAC(c jinja.Call) any {
	if kind := jinja.TypeName(c.Args[0]); kind != "str" {
		jinja.Failf("Invalid value type (%s) for random_mac (%s)", kind, c.Show(0))
	}
	prefix := strings.Split(strings.ToLower(c.String(0)), ":")
	if len(prefix) > 5 {
		jinja.Failf("Invalid value (%s) for random_mac: 5 colon(:) separated items max", c.Show(0))
	}
	for _, part := range prefix {
		if plugin.Groups(`([0-9a-f]{2})`, part) == nil {
			jinja.Failf("Invalid value (%s) for random_mac: %s not hexa byte", c.Show(0), part)
		}
	}
	// The collection draws ten hexadecimal digits whose first is not 0, and repeats them if it needs more.
	const low, high = 1 << 36, 1 << 40
	plugin.Varies(c.State, "a random value", c.Args[1] == nil)
	drawn := jinja.Must(pyrand.New(c.Args[1])).Below(big.NewInt(high - low)).Int64()
	digits, mac := strings.Repeat(fmt.Sprintf("%x", low+drawn), 2), strings.ToLower(c.String(0))
	for i := range 6 - len(prefix) {
		mac += ":" + digits[2*i:2*i+2]
	}
	return mac
}

func mergeBy(c jinja.Call) any {
	if len(c.Rest) < 2 {
		jinja.Failf("At least one list and index are needed.")
	}
	if jinja.TypeName(c.Rest[len(c.Rest)-1]) != "str" {
		jinja.Failf("First argument after the lists for community.general.lists_mergeby must be string.")
	}
	index, m, byIndex := jinja.AsString(c.Rest[len(c.Rest)-1]), newMerger(c.State, c.Bool(0), c.Show(1)), &value.Dict{}
	var lists []any
	for _, term := range c.Rest[:len(c.Rest)-1] {
		if plugin.IsDict(term) || !jinja.IsIterable(term) {
			jinja.Failf("All arguments before the argument index for community.general.lists_mergeby must be lists.")
		}
		if items := c.Items(term); slices.ContainsFunc(items, func(item any) bool { return !plugin.IsList(item) }) {
			lists = append(lists, term)
		} else {
			lists = append(lists, items...)
		}
	}
	if len(lists) == 1 && !slices.ContainsFunc(c.Items(lists[0]), func(item any) bool { return jinja.TypeName(item) == "str" }) {
		return lists[0]
	}
	for _, item := range slices.Concat(jinja.Map(lists, c.Items)...) {
		if !plugin.IsDict(item) {
			jinja.Failf("Elements of list arguments for lists_mergeby must be dictionaries.")
		}
		if key, ok := c.Dict(item).Get(index); ok {
			if old, ok := byIndex.Lookup(c.Key(key)); ok {
				item = m.dicts(old, item)
			}
			c.Put(byIndex, key, item)
		}
	}
	merged := jinja.Map(byIndex.Entries(), func(e value.Entry) any { return e.Value })
	return jinja.NewList(c.Sort(merged, func(item any) any { return c.Item(item, index) }, false))
}
