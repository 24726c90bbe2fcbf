package filter

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

func addDicts(l jinja.Library) {
	l.Add("combine(*terms, recursive=False, list_merge='replace', **others)", jinja.Picks, func(c jinja.Call) any {
		if c.More.Len() > 0 {
			jinja.Failf("'recursive' and 'list_merge' are the only valid keyword arguments")
		}
		m := newMerger(c.State, c.Bool(0), c.Show(1))
		var merged any = &value.Dict{}
		for _, term := range slices.Backward(plugin.Flatten(c.State, value.Tuple(c.Rest), 1, true)) {
			if !plugin.IsDict(term) {
				jinja.Failf("failed to combine variables, expected dicts but got a 'dict' and a '%s'.", jinja.TypeName(term))
			}
			merged = m.dicts(term, merged)
		}
		return merged
	})
	l.Add("dict2items(mydict, key_name='key', value_name='value')", jinja.Lazy, func(c jinja.Call) any {
		if !plugin.IsDict(c.Args[0]) {
			jinja.Failf("dict2items requires a dictionary, got <class '%s'> instead.", jinja.TypeName(c.Args[0]))
		}
		return jinja.NewList(plugin.Entries(c.State, c.Args[0], c.Args[1], c.Args[2]))
	})
	l.Add("items2dict(mylist, key_name='key', value_name='value')", jinja.Lazy, itemsToDict)
	l.Add("rekey_on_member(data, key, duplicates='error')", jinja.Lazy, rekey)
	l.Add("subelements(obj, subelements, skip_missing=False)", jinja.Lazy, subelements)
	l.Add("extract(item, container, morekeys=None)", jinja.Lazy|jinja.Picks, func(c jinja.Call) any {
		v := c.Item(c.Args[1], c.Args[0])
		for _, key := range value.Items(c.Args[2]) {
			v = c.Item(v, c.Force(key))
		}
		return v
	})
}

type merger struct {
	*jinja.State
	recursive bool
	lists     string
}

func newMerger(s *jinja.State, recursive bool, lists string) merger {
	if !slices.Contains([]string{"replace", "keep", "append", "prepend", "append_rp", "prepend_rp"}, lists) {
		jinja.Failf("merge_hash: 'list_merge' argument can only be equal to 'replace', 'keep', 'append', 'prepend', 'append_rp' or 'prepend_rp'")
	}
	return merger{s, recursive, lists}
}

func (m merger) dicts(low, high any) *value.Dict {
	if value.Equal(low, high) {
		return m.Dict(high).Clone()
	}
	merged := m.Dict(low).Clone()
	for _, e := range m.Dict(high).Entries() {
		if old, ok := merged.Lookup(e.Key); ok {
			e.Value = m.values(old, e.Value)
		}
		merged.Put(e)
	}
	return merged
}

func (m merger) values(low, high any) any {
	if m.recursive && plugin.IsDict(low) && plugin.IsDict(high) {
		return m.dicts(low, high)
	}
	if m.lists == "replace" || !plugin.IsList(low) || !plugin.IsList(high) {
		return high
	}
	old := value.Items(low)
	if strings.HasSuffix(m.lists, "_rp") {
		old = slices.DeleteFunc(slices.Clone(old), func(item any) bool { return m.Contains(high, item) })
	}
	switch strings.TrimSuffix(m.lists, "_rp") {
	case "append":
		return jinja.NewList(slices.Concat(old, value.Items(high)))
	case "prepend":
		return jinja.NewList(slices.Concat(value.Items(high), old))
	}
	return low
}

func itemsToDict(c jinja.Call) any {
	if !plugin.IsList(c.Args[0]) {
		jinja.Failf("items2dict requires a list, got <class '%s'> instead.", jinja.TypeName(c.Args[0]))
	}
	d := &value.Dict{}
	for _, item := range c.List(0) {
		if !plugin.IsDict(jinja.Need(item)) {
			jinja.Failf("items2dict requires a list of dictionaries, got %s instead.", c.Show(0))
		}
		key, hasKey := c.Dict(item).Lookup(c.Key(c.Args[1]))
		v, hasValue := c.Dict(item).Lookup(c.Key(c.Args[2]))
		if !hasKey || !hasValue {
			jinja.Failf("items2dict requires each dictionary in the list to contain the keys '%s' and '%s', got %s instead.",
				c.Show(1), c.Show(2), c.Show(0))
		}
		c.Put(d, key, v)
	}
	return d
}

// members returns the items of a list, or the values of a dict.
func members(c jinja.Call, complaint string) []any {
	if plugin.IsDict(c.Args[0]) {
		return jinja.Map(c.Dict(c.Args[0]).Entries(), func(e value.Entry) any { return jinja.Need(c.Force(e.Value)) })
	} else if !plugin.IsList(c.Args[0]) {
		jinja.Failf("%s", complaint)
	}
	return jinja.Map(c.List(0), jinja.Need)
}

func rekey(c jinja.Call) any {
	if c.Args[2] != "error" && c.Args[2] != "overwrite" {
		jinja.Failf("duplicates parameter to rekey_on_member has unknown value %s", value.Repr(c.Args[2]))
	}
	d := &value.Dict{}
	for _, item := range members(c, "Type is not a valid list, set, or dict") {
		if !plugin.IsDict(item) {
			jinja.Failf("List item is not a valid dict")
		}
		key, ok := c.Dict(item).Lookup(c.Key(c.Args[1]))
		if !ok {
			jinja.Failf("Key %s was not found.", value.Repr(c.Args[1]))
		}
		if c.Args[2] == "error" && c.Contains(d, key) {
			jinja.Failf("Key %s is not unique, cannot convert to dict.", value.Repr(c.Key(key)))
		}
		c.Put(d, key, item)
	}
	return d
}

func subelements(c jinja.Call) any {
	elements := members(c, "obj must be a list of dicts or a nested dict")
	path := c.Args[1]
	if dotted, ok := path.(string); ok {
		path = value.ListOf(strings.Split(dotted, "."))
	} else if !plugin.IsList(path) {
		jinja.Failf("subelements must be a list or a string")
	}
	var pairs []any
	for _, element := range elements {
		v, last := element, ""
		for _, key := range c.Items(path) {
			if last = value.Repr(key); !plugin.IsDict(v) {
				jinja.Failf("the key %s should point to a dictionary, got '%s'", c.Str(key), c.Str(v))
			} else if c.Contains(v, key) {
				v = jinja.Need(c.Item(v, key))
			} else if c.Bool(2) {
				v = jinja.NewList(nil)
				break
			} else {
				jinja.Failf("could not find %s key in iterated item %s", last, c.Str(v))
			}
		}
		if !plugin.IsList(v) {
			jinja.Failf("the key %s should point to a list, got %s", last, value.Repr(c.Plain(v)))
		}
		for _, item := range value.Items(v) {
			pairs = append(pairs, value.Tuple{element, item})
		}
	}
	return jinja.NewList(pairs)
}
