package jinja

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// numeric turns a bool into the integer that it is in Python.
func numeric(v any) any {
	switch b, ok := v.(bool); {
	case !ok:
		return v
	case b:
		return int64(1)
	}
	return int64(0)
}

// IsNumber reports whether v is an integer, a float or a bool.
func IsNumber(v any) bool {
	switch v.(type) {
	case int64, float64, bool, *big.Int:
		return true
	}
	return false
}

// BigInt returns an integer or a bool, or nil for anything else. The caller must not change it.
func BigInt(v any) *big.Int {
	switch n := numeric(v).(type) {
	case int64:
		return big.NewInt(n)
	case *big.Int:
		return n
	}
	return nil
}

// Binary applies one of + - * / // % ** ~.
func (s *State) Binary(op string, a, b any) any {
	if op == "~" {
		return concatText(s.Str(a), s.Str(b))
	}
	if op == "+" && (isMarkup(a) && TypeName(b) == "str" || isMarkup(b) && (isMarkup(a) || TypeName(a) == "str")) {
		return s.escape(a) + s.escape(b)
	}
	a, b = ungrouped(Need(a)), ungrouped(Need(b))
	if IsNumber(a) && IsNumber(b) {
		return arithmetic(op, numeric(a), numeric(b))
	}
	var result any
	switch text, isText := a.(string); {
	case op == "+":
		result = concatenate(a, b)
	case op == "*":
		if result = repeat(a, b); result == nil {
			result = repeat(b, a)
		}
	case op == "%" && isText:
		result = s.Printf(text, b)
	}
	if result == nil {
		result = timeArithmetic(op, a, b)
	}
	if result == nil && op == "+" && isSequence(a) {
		Failf(`can only concatenate %s (not "%s") to %[1]s`, TypeName(a), TypeName(b))
	} else if result == nil {
		Failf("unsupported operand type(s) for %s: '%s' and '%s'", op, TypeName(a), TypeName(b))
	}
	return result
}

func concatText(a, b string) string {
	checkText(len(a)+len(b), 1)
	return a + b
}

func concatenate(a, b any) any {
	join := func(a, b []any) []any {
		CheckItems(len(a) + len(b))
		return slices.Concat(a, b)
	}
	switch a := a.(type) {
	case string:
		if b, ok := b.(string); ok {
			return concatText(a, b)
		}
	case value.Bytes:
		if b, ok := b.(value.Bytes); ok {
			return value.Bytes(concatText(string(a), string(b)))
		}
	case *value.List:
		if b, ok := b.(*value.List); ok {
			return NewList(join(a.Items, b.Items))
		}
	case value.Tuple:
		if b, ok := b.(value.Tuple); ok {
			return value.Tuple(join(a, b))
		}
	}
	return nil
}

// Repeat is text * n.
func Repeat(text string, n int) string {
	checkText(len(text), n)
	return strings.Repeat(text, max(n, 0))
}

func repeat(v, times any) any {
	n, ok := numeric(times).(int64)
	if !ok {
		return nil
	}
	items := func(items []any) []any {
		count := int(min(max(n, 0), MaxItems+1))
		CheckItems(len(items) * count)
		return slices.Repeat(items, count)
	}
	switch v := v.(type) {
	case string:
		return Repeat(v, int(n))
	case value.Bytes:
		return value.Bytes(Repeat(string(v), int(n)))
	case *value.List:
		return NewList(items(v.Items))
	case value.Tuple:
		return value.Tuple(items(v))
	}
	return nil
}

func arithmetic(op string, a, b any) any {
	if (op == "/" || op == "//" || op == "%") && !value.Truth(b) {
		Failf("division by zero")
	}
	x, xSmall := a.(int64)
	y, ySmall := b.(int64)
	const safe = 1 << 31 // no sum or product of two such numbers overflows
	if xSmall && ySmall && x > -safe && x < safe && y > -safe && y < safe && op != "**" {
		return smallArithmetic(op, x, y)
	}
	if x, y := BigInt(a), BigInt(b); x != nil && y != nil && (op != "**" || y.Sign() >= 0) {
		return bigArithmetic(op, x, y)
	}
	return floatArithmetic(op, AsFloat(a), AsFloat(b))
}

func smallArithmetic(op string, x, y int64) any {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return float64(x) / float64(y)
	}
	quotient, rest := x/y, x%y
	if rest != 0 && rest < 0 != (y < 0) {
		quotient, rest = quotient-1, rest+y
	}
	if op == "%" {
		return rest
	}
	return quotient
}

func bigArithmetic(op string, x, y *big.Int) any {
	z := new(big.Int)
	if op == "*" && x.BitLen()+y.BitLen() > maxIntBits ||
		op == "**" && x.BitLen() > 1 && (y.BitLen() > 30 || int64(x.BitLen())*y.Int64() > maxIntBits) {
		Failf("the result would have more than %d bits", maxIntBits)
	}
	switch op {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "**":
		z.Exp(x, y, nil)
	case "/":
		f, _ := new(big.Rat).SetFrac(x, y).Float64()
		return math.Copysign(f, float64(cmp.Or(x.Sign(), 1)*y.Sign()))
	default:
		rest := new(big.Int)
		if z.QuoRem(x, y, rest); rest.Sign() != 0 && rest.Sign() != y.Sign() {
			z.Sub(z, big.NewInt(1))
			rest.Add(rest, y)
		}
		if op == "%" {
			z = rest
		}
	}
	return value.Int(z)
}

func floatArithmetic(op string, x, y float64) float64 {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "**":
		return Pow(x, y)
	}
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest != 0 && rest < 0 != (y < 0) {
		quotient, rest = quotient-1, rest+y
	}
	if op == "%" {
		return math.Copysign(rest, y)
	}
	whole := math.Floor(quotient)
	if quotient-whole > 0.5 {
		whole++
	}
	return math.Copysign(whole, x/y)
}
