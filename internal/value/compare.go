package value

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

// Truth reports whether Python holds v true.
func Truth(v any) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case Bytes:
		return v != ""
	case *List:
		return len(v.Items) > 0
	case Tuple:
		return len(v) > 0
	case *Dict:
		return v.Len() > 0
	}
	return true
}

// Bool reads the spellings of true and false that Ansible accepts in arguments, keywords and settings.
func Bool(v any) (truth, ok bool) {
	switch v := v.(type) {
	case bool:
		return v, true
	case int64:
		return v == 1, v == 0 || v == 1
	case float64:
		return v == 1, v == 0 || v == 1
	case string:
		switch strings.ToLower(strings.TrimSpace(v)) {
		case "y", "yes", "on", "1", "true", "t":
			return true, true
		case "n", "no", "off", "0", "false", "f":
			return false, true
		}
	}
	return false, false
}

// Equal reports whether Python holds two pieces of plain data equal.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case int64:
		if b, ok := b.(int64); ok {
			return a == b
		}
	case *List:
		b, ok := b.(*List)
		return ok && slices.EqualFunc(a.Items, b.Items, Equal)
	case Tuple:
		b, ok := b.(Tuple)
		return ok && slices.EqualFunc(a, b, Equal)
	case *Dict:
		b, ok := b.(*Dict)
		return ok && a.Len() == b.Len() && !slices.ContainsFunc(a.Entries(), func(e Entry) bool {
			other, found := b.Lookup(e.Key)
			return !found || !Equal(e.Value, other)
		})
	case Time:
		b, ok := b.(Time)
		return ok && a.DateOnly == b.DateOnly && a.Aware == b.Aware && a.Equal(b.Time)
	}
	if x := exact(a); x != nil {
		y := exact(b)
		return y != nil && x.Cmp(y) == 0
	}
	if f, ok := a.(float64); ok && math.IsNaN(f) {
		return false
	}
	return a == b
}

// exact returns a number without loss, or nil for what is not one.
func exact(v any) *big.Float {
	switch v := v.(type) {
	case bool:
		return exact(hashKey(v))
	case int64:
		return new(big.Float).SetInt64(v)
	case *big.Int:
		return new(big.Float).SetInt(v)
	case float64:
		if !math.IsNaN(v) {
			return big.NewFloat(v)
		}
	}
	return nil
}
