package plugin

import (
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// IsList reports whether v is a list or a tuple.
func IsList(v any) bool {
	name := jinja.TypeName(v)
	return name == "list" || name == "tuple" || name == "GroupTuple"
}

// IsDict reports whether v is a mapping.
func IsDict(v any) bool {
	_, ok := v.(value.View)
	return ok
}

// Product returns every way to take one item from each list.
func Product(lists [][]any) [][]any {
	rows := [][]any{nil}
	for _, list := range lists {
		jinja.CheckItems(len(rows) * len(list) * len(lists))
		longer := make([][]any, 0, len(rows)*len(list))
		for _, row := range rows {
			for _, item := range list {
				longer = append(longer, append(row[:len(row):len(row)], item))
			}
		}
		rows = longer
	}
	return rows
}

// Zip returns n rows, each with the next item of every list, or fill once that has run out.
func Zip(lists [][]any, n int, fill any) [][]any {
	rows := make([][]any, n)
	for i := range rows {
		rows[i] = jinja.Map(lists, func(list []any) any {
			if i < len(list) {
				return list[i]
			}
			return fill
		})
	}
	return rows
}

// Tuples returns a list with a tuple for each row.
func Tuples(rows [][]any) *value.List {
	return jinja.NewList(jinja.Map(rows, func(row []any) any { return value.Tuple(row) }))
}

// Flatten opens the lists among some items, down to a number of levels, or all of them if that is negative.
func Flatten(s *jinja.State, items any, levels int, skipNulls bool) (flat []any) {
	if levels < -1000 {
		jinja.Failf("the list contains itself")
	}
	for _, item := range s.Items(items) {
		switch item = jinja.Need(item); {
		case skipNulls && (item == nil || item == "None" || item == "null"):
		case levels != 0 && (IsList(item) || jinja.TypeName(item) == "range"):
			flat = append(flat, Flatten(s, item, levels-1, skipNulls)...)
			jinja.CheckItems(len(flat))
		default:
			flat = append(flat, item)
		}
	}
	return flat
}

// Entries returns a small dict for each entry of a mapping, with its key and its value under two names.
func Entries(s *jinja.State, mapping, keyName, valueName any) []any {
	keyName, valueName = s.Key(keyName), s.Key(valueName)
	return jinja.Map(s.Dict(mapping).Entries(), func(e value.Entry) any {
		d := &value.Dict{}
		d.Put(value.Entry{Key: keyName, Value: e.Key})
		d.Put(value.Entry{Key: valueName, Value: jinja.Need(s.Force(e.Value))})
		return d
	})
}
