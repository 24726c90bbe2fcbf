package jinja

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// Compare applies one of == != < <= > >= in, or "not in".
func (s *State) Compare(op string, a, b any) bool {
	switch op {
	case "==":
		return s.Equal(a, b)
	case "!=":
		return !s.Equal(a, b)
	case "in":
		return s.Contains(b, a)
	case "not in":
		return !s.Contains(b, a)
	}
	order, ordered := s.order(op, s.Plain(a), s.Plain(b))
	return ordered && (order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == 2)
}

// Equal is Python's ==.
func (s *State) Equal(a, b any) bool {
	a, b = Need(s.Force(a)), Need(s.Force(b))
	switch x := a.(type) {
	case string:
		y, ok := b.(string)
		return ok && x == y
	case Range:
		y, ok := b.(Range)
		return ok && x.len() == y.len() && s.Equal(NewList(x.items()), NewList(y.items()))
	}
	// Values of different shapes differ, whatever is inside them.
	if isScalar(a) != isScalar(b) || IsIterable(a) && IsIterable(b) && s.Len(a) != s.Len(b) {
		return false
	}
	return value.Equal(s.Plain(a), s.Plain(b))
}

// Contains is Python's in.
func (s *State) Contains(container, item any) bool {
	switch container := Need(container).(type) {
	case string:
		if IsUndefined(item) {
			// In Ansible this is a mistake of type, which no default covers.
			Failf("'in <string>' requires string as left operand, but %s", item.(*Undefined).Error())
		}
		part, ok := Need(item).(string)
		if !ok {
			Failf("'in <string>' requires string as left operand, not %s", TypeName(item))
		}
		return strings.Contains(container, part)
	case value.Bytes:
		if part, ok := item.(value.Bytes); ok {
			return strings.Contains(string(container), string(part))
		} else if BigInt(item) == nil {
			Failf("a bytes-like object is required, not '%s'", TypeName(item))
		}
	case *value.Dict:
		_, found := container.Lookup(s.Key(item))
		return found
	case value.View:
		name, found := s.Key(item).(string)
		if found {
			_, found = container.Get(name)
		}
		return found
	case Range:
		if n, ok := item.(int64); ok {
			i := Range{container.start, n, container.step}.len()
			return i < container.len() && container.at(i) == n
		}
	}
	if !IsIterable(Need(container)) {
		Failf("argument of type '%s' is not iterable", TypeName(container))
	}
	text, isText := item.(string)
	return slices.ContainsFunc(s.LazyItems(container), func(other any) bool {
		if other, ok := other.(string); ok && isText {
			return other == text
		}
		return s.Equal(other, item)
	})
}

// Order compares two plain values for sorting.
func (s *State) Order(a, b any) int {
	order, _ := s.order("<", a, b)
	return order
}

// order compares two plain values. They are not ordered if one is NaN.
func (s *State) order(op string, a, b any) (order int, ordered bool) {
	if IsNumber(a) && IsNumber(b) {
		return value.CompareNumbers(a, b)
	}
	if TypeName(a) == TypeName(b) {
		switch a := a.(type) {
		case string:
			return strings.Compare(a, b.(string)), true
		case value.Bytes:
			return cmp.Compare(a, b.(value.Bytes)), true
		case Duration:
			return cmp.Compare(a, b.(Duration)), true
		case value.Time:
			return cmp.Compare(between(a, b.(value.Time)), 0), true
		case *value.List, value.Tuple:
			x, y := value.Items(a), value.Items(b)
			for i := range min(len(x), len(y)) {
				if !value.Equal(x[i], y[i]) {
					return s.order(op, x[i], y[i])
				}
			}
			return cmp.Compare(len(x), len(y)), true
		}
	}
	panic(failed("'%s' not supported between instances of '%s' and '%s'", op, TypeName(a), TypeName(b)))
}
