package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

func addNumberFilters(l Library) {
	l.Add("abs(x)", 0, func(c Call) any {
		if d, ok := c.Args[0].(Duration); ok {
			return max(d, -d)
		}
		if n := BigInt(c.Args[0]); n != nil {
			return value.Int(new(big.Int).Abs(n))
		}
		return math.Abs(c.Float(0))
	})
	l.Add("int(value, default=0, base=10)", Lazy, func(c Call) any {
		if f, ok := c.Args[0].(float64); ok && math.IsInf(f, 0) {
			Failf("cannot convert float infinity to integer")
		}
		base := 10
		if _, isText := c.Args[0].(string); isText {
			base = c.Int(2)
		}
		if n, ok := ToInt(c.Args[0], base); ok {
			return n
		}
		if f, ok := ToFloat(c.Args[0]); ok {
			if n, ok := ToInt(f, 10); ok {
				return n
			}
		}
		return c.Args[1]
	})
	l.Add("float(value, default=0.0)", Lazy, func(c Call) any {
		if f, ok := ToFloat(c.Args[0]); ok {
			return f
		}
		return c.Args[1]
	})
	l.Add("round(value, precision=0, method='common')", 0, round)
	l.Add("filesizeformat(value, binary=False)", 0, fileSize)
}

// ToInt is Python's int.
func ToInt(v any, base int) (any, bool) {
	switch v := numeric(v).(type) {
	case int64, *big.Int:
		return v, true
	case string:
		return parseInt(asciiDigits(strings.TrimSpace(v)), base)
	case value.Bytes:
		return ToInt(string(v), base)
	case float64:
		if math.Abs(v) < 1<<62 {
			return int64(v), true
		}
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			n, _ := big.NewFloat(v).Int(nil)
			return value.Int(n), true
		}
	}
	return nil, false
}

func parseInt(text string, base int) (any, bool) {
	rest := cursor(strings.ToLower(text))
	sign, digits := rest.one("+-"), string(rest)
	for prefix, implied := range map[string]int{"0b": 2, "0o": 8, "0x": 16} {
		if strings.HasPrefix(digits, prefix) && (base == 0 || base == implied) {
			digits, base = digits[2:], implied
			break
		}
	}
	if base < 0 || base == 1 || base > 36 || digitRun(digits, 0, decimal+"abcdefghijklmnopqrstuvwxyz") < len(digits) {
		return nil, false
	}
	return value.ParseInt(sign+strings.ReplaceAll(digits, "_", ""), cmp.Or(base, 10))
}

// ToFloat is Python's float.
func ToFloat(v any) (float64, bool) {
	if IsNumber(v) {
		return AsFloat(v), true
	}
	if data, ok := v.(value.Bytes); ok {
		v = string(data)
	}
	text, ok := v.(string)
	if !ok || strings.ContainsAny(text, "xX") {
		return 0, false
	}
	text = asciiDigits(text)
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i == len(text)-1 || strings.Trim(text[i-1:i]+text[i+1:i+2], decimal) != "") {
			return 0, false
		}
	}
	text = strings.ReplaceAll(text, "_", "")
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

func round(c Call) any {
	if !IsNumber(c.Args[0]) {
		Failf("type %s doesn't define __round__ method", TypeName(c.Args[0]))
	}
	f, digits := c.Float(0), min(max(c.Int(1), -308), 308)
	switch c.Args[2] {
	case "ceil", "floor":
		scaled, toWhole := f*math.Pow10(digits), math.Floor
		if math.IsInf(scaled, 0) || math.IsNaN(scaled) {
			Failf("cannot convert float %s to integer", value.FormatFloat(scaled))
		} else if c.Args[2] == "ceil" {
			toWhole = math.Ceil
		}
		return (toWhole(scaled) + 0) / math.Pow10(digits)
	case "common":
	default:
		Failf("method must be common, ceil or floor")
	}
	n := BigInt(c.Args[0])
	switch {
	case digits >= 0 && n != nil:
		return value.Int(n)
	case digits >= 0:
		return Must(strconv.ParseFloat(strconv.FormatFloat(f, 'f', digits, 64), 64))
	case n == nil:
		return math.RoundToEven(f/math.Pow10(-digits)) * math.Pow10(-digits)
	}
	unit := BigInt(arithmetic("**", int64(10), int64(-digits)))
	units, rest := new(big.Int).DivMod(n, unit, new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(unit); half > 0 || half == 0 && units.Bit(0) == 1 {
		units.Add(units, big.NewInt(1))
	}
	return value.Int(units.Mul(units, unit))
}

func fileSize(c Call) any {
	size, ok := ToFloat(c.Args[0])
	if !ok {
		Failf("could not convert to float: %s", value.Repr(c.Args[0]))
	}
	base, units, suffix := 1000.0, "kMGTPEZY", "B"
	if c.Bool(1) {
		base, units, suffix = 1024, "KMGTPEZY", "iB"
	}
	if size == 1 {
		return "1 Byte"
	} else if size < base {
		return c.Printf("%d Bytes", size)
	}
	i, unit := 0, base*base
	for ; size >= unit && i < len(units)-1; i++ {
		unit *= base
	}
	return fmt.Sprintf("%.1f %c%s", base*size/unit, units[i], suffix)
}
