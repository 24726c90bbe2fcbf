package value

import (
	"cmp"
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
	case bool, int64, *big.Int, float64:
		order, ok := CompareNumbers(a, b)
		return ok && order == 0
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
	return a == b
}

// CompareNumbers orders two numbers of any types without rounding either. It reports false if one is NaN, or is no
// number.
func CompareNumbers(a, b any) (order int, ok bool) {
	i, aIsInt := a.(int64)
	j, bIsInt := b.(int64)
	if aIsInt && bIsInt {
		return cmp.Compare(i, j), true
	}
	if x, y := exact(a), exact(b); x != nil && y != nil {
		return x.Cmp(y), true
	}
	return 0, false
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
