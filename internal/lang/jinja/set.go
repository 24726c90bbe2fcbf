package jinja

import (
	"math"
	"slices"

	"github.com/muster/muster/internal/lang/value"
)

// Set is a set of plain values of any type, by Python's equality. The zero Set is empty.
type Set struct {
	texts  map[string]bool
	others map[int][]any // by hash
}

// Has reports whether v is in the set.
func (set *Set) Has(v any) bool {
	if text, ok := v.(string); ok {
		return set.texts[text]
	}
	return slices.ContainsFunc(set.others[hash(v)], func(other any) bool { return value.Equal(other, v) })
}

// Add puts v in the set and reports whether it is new.
func (set *Set) Add(v any) bool {
	if set.Has(v) {
		return false
	}
	if set.texts == nil {
		set.texts, set.others = map[string]bool{}, map[int][]any{}
	}
	if text, ok := v.(string); ok {
		set.texts[text] = true
	} else {
		h := hash(v)
		set.others[h] = append(set.others[h], v)
	}
	return true
}

// hash is equal for equal values: 1 and 1.0, or two dicts with their keys in different orders.
func hash(v any) (h int) {
	const prime = 1000003
	switch v := v.(type) {
	case string:
		for i := range len(v) {
			h = h*prime + int(v[i])
		}
	case value.Bytes:
		return hash(string(v))
	case value.Time:
		return int(v.UnixMicro())
	case *value.List, value.Tuple:
		for _, item := range value.Items(v) {
			h = h*prime + hash(item)
		}
	case *value.Dict:
		for _, e := range v.Entries() {
			h += (hash(e.Key)*prime | 1) * hash(e.Value)
		}
	default:
		if IsNumber(v) && value.Truth(v) { // -0.0 has other bits than 0
			bits := math.Float64bits(AsFloat(v))
			return int(bits ^ bits>>32)
		}
	}
	return h
}

// Distinct drops the repeats from names, in place.
func Distinct(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeat := seen[name]
		seen[name] = true
		return repeat
	})
}
