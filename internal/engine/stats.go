package engine

import (
	"slices"

	"github.com/muster/muster/internal/action"
	"github.com/muster/muster/internal/value"
	"github.com/muster/muster/internal/vars"
)

func (e *Engine) addStats(owner string, stats *action.Stats) {
	figures := e.custom.Dict(owner).Clone()
	for name, v := range stats.Data.All() {
		if before, ok := figures.Get(name); ok && stats.Aggregate {
			v = sum(before, v)
		}
		figures.Set(name, v)
	}
	e.custom.Set(owner, figures)
}

// sum adds two figures of one type. A figure of another type than the first changes nothing.
func sum(a, b any) any {
	if _, isFlag := b.(bool); isFlag && (value.TypeName(a) == "bool" || value.TypeName(a) == "int") {
		a, b = counted(a), counted(b)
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
		return &value.List{Items: slices.Concat(a.Items, value.Items(b))}
	}
	return vars.Merged(a, b)
}

// counted turns a bool into the number that Python takes it for.
func counted(v any) any {
	switch v {
	case true:
		return int64(1)
	case false:
		return int64(0)
	}
	return v
}
