package jinja

import (
	"math/big"

	"github.com/muster/muster/internal/lang/value"
)

// Call is one call of a [Func].
type Call struct {
	*State
	// Args has a value for each named parameter, in order.
	Args []any
	// Rest and More have the arguments that * and ** caught.
	Rest []any
	More *value.Dict
}

// Bool returns the truth of argument i.
func (c Call) Bool(i int) bool { return c.Truth(c.Args[i]) }

// Show returns argument i as Python's str prints it.
func (c Call) Show(i int) string { return c.Str(c.Args[i]) }

// List returns the items of argument i, as [State.Items] does.
func (c Call) List(i int) []any { return c.Items(c.Args[i]) }

// String returns argument i, which must be a string.
func (c Call) String(i int) string { return AsString(c.Args[i]) }

// Int returns argument i, which must be an integer.
func (c Call) Int(i int) int { return AsInt(c.Args[i]) }

// Float returns argument i, which must be a number.
func (c Call) Float(i int) float64 { return AsFloat(c.Args[i]) }

// StringOr is [Call.String] with a value to use for None.
func (c Call) StringOr(i int, fallback string) string {
	if c.Args[i] == nil {
		return fallback
	}
	return c.String(i)
}

// IntOr is [Call.Int] with a value to use for None.
func (c Call) IntOr(i, fallback int) int {
	if c.Args[i] == nil {
		return fallback
	}
	return c.Int(i)
}

// AsString returns v, which must be a string.
func AsString(v any) string {
	text, ok := Need(v).(string)
	if !ok {
		Failf("expected a string, got '%s'", TypeName(v))
	}
	return text
}

// AsInt returns v, which must be an integer.
func AsInt(v any) int {
	switch n := numeric(Need(v)).(type) {
	case int64:
		return int(n)
	case *big.Int:
		Failf("the integer is too large")
	}
	panic(failed("'%s' object cannot be interpreted as an integer", TypeName(v)))
}

// AsFloat returns v, which must be a number.
func AsFloat(v any) float64 {
	switch n := numeric(Need(v)).(type) {
	case int64:
		return float64(n)
	case *big.Int:
		f, _ := n.Float64()
		return f
	case float64:
		return n
	}
	panic(failed("must be real number, not %s", TypeName(v)))
}

// Map returns f of each item.
func Map[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// NewList wraps items, which are values already, in a list.
func NewList(items []any) *value.List { return &value.List{Items: items} }
