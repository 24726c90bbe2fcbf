package engine

import (
	"slices"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/action"
	"github.com/muster/muster/internal/run/keyword"
)

// customStats are the figures of set_stats.
type customStats struct {
	// byOwner has a dict for each host, and one for the whole run.
	byOwner value.Dict
	// secret is true if a secret went into one.
	secret bool
}

func (c *customStats) add(owner string, stats *action.Stats) {
	if !c.byOwner.Has(owner) {
		c.byOwner.Set(owner, &value.Dict{})
	}
	figures := c.byOwner.Dict(owner)
	for name, v := range stats.Data.All() {
		if before, ok := figures.Get(name); ok && stats.Aggregate {
			figures.Set(name, sum(before, v))
		} else {
			figures.Set(name, copied(v))
		}
	}
}

// copied returns v with lists and dicts of its own. The figures grow in place, so they share none with a variable or an event.
func copied(v any) any {
	switch v := v.(type) {
	case *value.List:
		return &value.List{Items: slices.Clone(v.Items)}
	case *value.Dict:
		d := v.Clone()
		for _, e := range v.Entries() {
			e.Value = copied(e.Value)
			d.Put(e)
		}
		return d
	}
	return v
}

// sum adds a figure to one of its type, in place if it can. A figure of another type than the first changes nothing.
func sum(a, b any) any {
	if _, isFlag := b.(bool); isFlag && (value.TypeName(a) == "bool" || value.TypeName(a) == "int") {
		a, b = keyword.Counted(a), keyword.Counted(b)
	}
	if value.TypeName(a) != value.TypeName(b) {
		return a
	}
	switch a := a.(type) {
	case int64:
		if b, ok := b.(int64); ok {
			return a + b
		}
	case float64:
		return a + b.(float64)
	case string:
		return a + value.Str(b)
	case *value.List:
		a.Items = append(a.Items, value.Items(b)...)
		return a
	case *value.Dict:
		if b, ok := b.(*value.Dict); ok {
			a.Combine(b, true)
			return a
		}
	}
	return copied(b)
}
