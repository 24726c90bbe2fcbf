package jinja

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// numberAttribute returns an attribute or a method of a number.
func numberAttribute(n any, name string) (any, bool) {
	_, isFloat := n.(float64)
	switch {
	case name == "real", name == "numerator" && !isFloat:
		return numeric(n), true
	case name == "imag" && isFloat:
		return 0.0, true
	case name == "imag":
		return int64(0), true
	case name == "denominator" && !isFloat:
		return int64(1), true
	}
	table := methods.integers.get(addIntegerMethods)
	if isFloat {
		table = methods.floats.get(addFloatMethods)
	}
	return &method{table[name], n}, table[name] != nil
}

func addNumberMethods(l Library) {
	l.Add("conjugate(n)", 0, func(c Call) any { return numeric(c.Args[0]) })
	l.Add("is_integer(n)", 0, func(c Call) any { return math.Mod(c.Float(0), 1) == 0 })
}

func addIntegerMethods(l Library) {
	addNumberMethods(l)
	l.Add("as_integer_ratio(n)", 0, func(c Call) any { return value.Tuple{numeric(c.Args[0]), int64(1)} })
	l.Add("bit_length(n)", 0, func(c Call) any { return int64(BigInt(c.Args[0]).BitLen()) })
	l.Add("bit_count(n)", 0, func(c Call) any { return int64(strings.Count(BigInt(c.Args[0]).Text(2), "1")) })
	l.Add("to_bytes(n, length=1, byteorder='big')", 0, func(c Call) any {
		n, length := BigInt(c.Args[0]), c.Int(1)
		if checkText(1, length); n.Sign() < 0 || length < 0 || n.BitLen() > 8*length {
			Failf("%s does not fit in %d unsigned bytes", n, length)
		}
		data := n.FillBytes(make([]byte, length))
		if c.String(2) == "little" {
			slices.Reverse(data)
		}
		return value.Bytes(data)
	})
}

func addFloatMethods(l Library) {
	addNumberMethods(l)
	l.Add("as_integer_ratio(n)", 0, func(c Call) any {
		ratio := new(big.Rat).SetFloat64(c.Float(0))
		if ratio == nil {
			Failf("cannot convert %s to integer ratio", c.Show(0))
		}
		return value.Tuple{value.Int(ratio.Num()), value.Int(ratio.Denom())}
	})
	l.Add("hex(n)", 0, func(c Call) any {
		f := c.Float(0)
		switch fraction, exponent := math.Frexp(f); {
		case math.IsNaN(f) || math.IsInf(f, 0):
			return value.FormatFloat(f)
		case f == 0:
			return strings.Replace(value.FormatFloat(f), "0", "0x0", 1) + "p+0"
		default:
			return fmt.Sprintf("%s%+d", strings.TrimSuffix(fmt.Sprintf("%.13x", 2*fraction), "+00"), exponent-1)
		}
	})
}
