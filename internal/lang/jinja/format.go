package jinja

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/lang/value"
)

// spec is how to print one value, for both the % operator and str.format.
type spec struct {
	fill, sign, grouping string
	align, kind          byte
	alternate            bool
	width, precision     int // precision is -1 if not given
	minDigits            int
}

// cursor reads a format.
type cursor string

// one takes the next byte if it is among some, else gives "".
func (c *cursor) one(among string) string {
	if *c == "" || strings.IndexByte(among, (*c)[0]) < 0 {
		return ""
	}
	taken := (*c)[:1]
	*c = (*c)[1:]
	return string(taken)
}

func (c *cursor) many(among string) string {
	rest := strings.TrimLeft(string(*c), among)
	taken := string(*c)[:len(*c)-len(rest)]
	*c = cursor(rest)
	return taken
}

func (c *cursor) number() int {
	n := Must(strconv.Atoi("0" + c.many(decimal)))
	checkText(n, 1)
	return n
}

// Printf is format % args.
func (s *State) Printf(format string, args any) string {
	items, isTuple := args.(value.Tuple)
	if !isTuple {
		items = value.Tuple{args}
	}
	next := func() any {
		if len(items) == 0 {
			Failf("not enough arguments for format string")
		}
		item := items[0]
		items = items[1:]
		return s.Plain(item)
	}
	var out strings.Builder
	for {
		text, after, found := strings.Cut(format, "%")
		if out.WriteString(text); !found {
			break
		}
		rest := cursor(after)
		if rest.one("%") != "" {
			out.WriteByte('%')
		} else {
			if rest.one("(") != "" {
				key, after, _ := strings.Cut(string(rest), ")")
				items, rest = value.Tuple{s.named(args, key)}, cursor(after)
			}
			sp := percentSpec(&rest, next)
			out.WriteString(s.percent(sp, next()))
		}
		format = string(rest)
	}
	switch args.(type) {
	case value.View, *value.List, value.Bytes, Range: // Python takes what has subscripts for a mapping, which may go unused
	default:
		if len(items) > 0 {
			Failf("not all arguments converted during string formatting")
		}
	}
	return out.String()
}

func (s *State) named(mapping any, key string) any {
	view, ok := mapping.(value.View)
	if !ok {
		Failf("format requires a mapping")
	}
	v, ok := s.entry(view, key)
	if !ok {
		Failf("the format needs the key '%s'", key)
	}
	return s.Force(v)
}

func percentSpec(rest *cursor, next func() any) spec {
	sp := spec{fill: " ", align: '>', precision: -1}
	number := func() int {
		if rest.one("*") != "" {
			n := AsInt(next())
			checkText(n, 1)
			return n
		}
		return rest.number()
	}
	flags := rest.many("#0- +")
	if sp.width = number(); rest.one(".") != "" {
		sp.precision = number()
	}
	if rest.one("hlL"); *rest == "" {
		Failf("incomplete format")
	}
	sp.kind, *rest = (*rest)[0], (*rest)[1:]
	sp.alternate = strings.Contains(flags, "#")
	for _, sign := range []string{" ", "+"} {
		if strings.Contains(flags, sign) {
			sp.sign = sign
		}
	}
	if strings.Contains(flags, "-") || sp.width < 0 {
		sp.align, sp.width = '<', max(sp.width, -sp.width)
	} else if strings.Contains(flags, "0") && strings.IndexByte("srac", sp.kind) < 0 {
		sp.fill, sp.align = "0", '='
	}
	return sp
}

func (s *State) percent(sp spec, v any) string {
	switch sp.kind {
	case 's', 'r', 'a':
		return sp.text(s.convert(sp.kind, v))
	case 'c':
		if text, ok := v.(string); ok && runeCount(text) == 1 {
			return sp.text(text)
		}
		return sp.text(character(v))
	case 'd', 'i', 'u':
		if !IsNumber(v) {
			Failf("%%%c format: a real number is required, not %s", sp.kind, TypeName(v))
		}
		sp.kind = 'd'
		v, _ = ToInt(v, 10)
		fallthrough
	case 'o', 'x', 'X':
		if BigInt(v) == nil {
			Failf("%%%c format: an integer is required, not %s", sp.kind, TypeName(v))
		}
		sp.minDigits = sp.precision
		return sp.integer(BigInt(v))
	case 'e', 'E', 'f', 'F', 'g', 'G':
		return sp.float(AsFloat(v))
	}
	panic(failed("unsupported format character '%c'", sp.kind))
}

func character(code any) string {
	if n := AsInt(code); n < 0 || n > unicode.MaxRune {
		Failf("%%c arg not in range(0x110000)")
	}
	return value.FromRunes(rune(AsInt(code)))
}

func (s *State) convert(kind byte, v any) string {
	if kind == 's' {
		return s.Str(v)
	}
	var out strings.Builder
	for _, r := range value.Repr(s.Plain(v)) {
		if r < 0x80 || kind == 'r' {
			out.WriteRune(r)
		} else {
			out.WriteString(escapeRune(r))
		}
	}
	return out.String()
}

// Format is Python's str.format.
func (s *State) Format(format string, args []any, named *value.Dict) string {
	f := formatter{State: s, args: args, named: named.Clone()}
	return f.expand(format)
}

type formatter struct {
	*State
	args  []any
	named *value.Dict
	next  int
}

func (f *formatter) expand(format string) string {
	var out strings.Builder
	for {
		at := strings.IndexAny(format, "{}")
		if at < 0 {
			return out.String() + format
		}
		out.WriteString(format[:at])
		if format = format[at:]; len(format) > 1 && format[1] == format[0] {
			out.WriteByte(format[0])
			format = format[2:]
			continue
		}
		depth := 0
		end := strings.IndexFunc(format, func(r rune) bool {
			switch r {
			case '{':
				depth++
			case '}':
				depth--
			}
			return depth <= 0
		})
		if end <= 0 {
			Failf("Single '%c' encountered in format string", format[0])
		}
		out.WriteString(f.field(format[1:end]))
		format = format[end+1:]
	}
}

func (f *formatter) field(field string) string {
	path, layout, _ := strings.Cut(field, ":")
	path, conversion, _ := strings.Cut(path, "!")
	v := f.argument(path)
	if conversion != "" {
		v = f.convert(conversion[0], v)
	}
	if layout = f.expand(layout); layout == "" {
		return f.Str(v)
	}
	return formatValue(Need(v), layout)
}

func (f *formatter) argument(path string) (v any) {
	isStep := func(r rune) bool { return r == '.' || r == '[' }
	for first := true; first || path != ""; first = false {
		if !first {
			path = path[1:]
		}
		end := strings.IndexFunc(path+".", isStep)
		name := strings.TrimSuffix(path[:end], "]")
		path = path[end:]
		index, err := strconv.Atoi(name)
		if first && name == "" {
			index, err = f.next, nil
			f.next++
		}
		switch {
		case first && err != nil:
			v = f.State.named(f.named, name)
		case first && (index < 0 || index >= len(f.args)):
			Failf("Replacement index %d out of range for positional args tuple", index)
		case first:
			v = f.args[index]
		case err == nil:
			v = f.Item(v, int64(index))
		default:
			v = f.Item(v, name)
		}
	}
	return v
}

func parseSpec(layout string, numeric bool) spec {
	sp, rest := spec{precision: -1}, cursor(layout)
	if _, size := value.DecodeRune(layout); size < len(layout) && strings.IndexByte("<>^=", layout[size]) >= 0 {
		sp.fill, rest = layout[:size], rest[size:]
	}
	align := rest.one("<>^=")
	sp.sign = strings.Trim(rest.one("+- "), "-")
	sp.alternate = rest.one("#") != ""
	usual := ">"
	if rest.one("0") != "" {
		sp.fill, usual = cmp.Or(sp.fill, "0"), "="
	}
	if !numeric {
		usual = "<"
	}
	sp.fill, sp.align = cmp.Or(sp.fill, " "), cmp.Or(align, usual)[0]
	sp.width, sp.grouping = rest.number(), rest.one(",_")
	if rest.one(".") != "" {
		sp.precision = rest.number()
	}
	if len(rest) > 1 {
		Failf("Invalid format specifier '%s'", layout)
	} else if rest != "" {
		sp.kind = rest[0]
	}
	return sp
}

func formatValue(v any, layout string) string {
	if t, ok := v.(value.Time); ok {
		return Strftime(t, layout)
	}
	sp := parseSpec(layout, IsNumber(v))
	kindIn := func(kinds string) bool { return strings.IndexByte(kinds, sp.kind) >= 0 }
	switch text, isText := v.(string); {
	case isText && kindIn("\x00s") && sp.grouping == "" && sp.sign == "" && !sp.alternate && sp.align != '=':
		return sp.text(text)
	case BigInt(v) != nil && sp.kind == 'c':
		return sp.text(character(v))
	case BigInt(v) != nil && kindIn("\x00bdoxXn") && sp.precision < 0:
		return sp.integer(BigInt(v))
	case IsNumber(v) && BigInt(v) == nil && sp.kind == 'n':
		sp.kind = 'g'
		return sp.float(AsFloat(v))
	case IsNumber(v) && kindIn("eEfFgG%"), BigInt(v) == nil && IsNumber(v) && sp.kind == 0:
		return sp.float(AsFloat(v))
	}
	panic(failed("Unknown format code '%s' for object of type '%s'", layout, TypeName(v)))
}

func (sp spec) text(s string) string {
	if sp.precision >= 0 && sp.precision < runeCount(s) {
		s = value.FromRunes(value.Runes(s)[:sp.precision]...)
	}
	return pad(s, sp.width, sp.fill, int(sp.align))
}

func (sp spec) integer(n *big.Int) string {
	base, prefix, group := 10, "", 3
	if i := strings.IndexByte("boxX", sp.kind); i >= 0 {
		if base, group = [...]int{2, 8, 16, 16}[i], 4; sp.alternate {
			prefix = "0" + string(sp.kind)
		}
	}
	digits := pad(new(big.Int).Abs(n).Text(base), sp.minDigits, "0", '>')
	if sp.kind == 'X' {
		digits = strings.ToUpper(digits)
	}
	return sp.number(n.Sign() < 0, prefix, digits, "", group)
}

func (sp spec) float(f float64) string {
	size, precision, suffix := math.Abs(f), sp.precision, ""
	if precision < 0 {
		precision = 6
	}
	if sp.kind == '%' {
		size, suffix, sp.kind = size*100, "%", 'f'
	}
	var text string
	switch kind := sp.kind | 0x20; {
	case math.IsInf(size, 0) || math.IsNaN(f) || sp.kind == 0 && sp.precision < 0:
		text = value.FormatFloat(size)
	case kind == 'e' || kind == 'f':
		text = strconv.FormatFloat(size, kind, precision, 64)
	default:
		text = sp.general(size, max(precision, 1))
	}
	if sp.kind >= 'A' && sp.kind <= 'Z' {
		text = strings.ToUpper(text)
	}
	rest := cursor(text)
	whole := rest.many(decimal)
	if sp.alternate && whole != "" && !strings.Contains(text, ".") {
		rest = "." + rest
	}
	return sp.number(math.Signbit(f) && !math.IsNaN(f), "", whole, string(rest)+suffix, 3)
}

// general prints a number of significant digits, with an exponent only where that is shorter.
func (sp spec) general(f float64, digits int) string {
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', digits-1, 64), "e")
	power, _ := strconv.Atoi(exponent)
	if exponent = "e" + exponent; power >= -4 && power < digits && (sp.kind != 0 || power < digits-1) {
		mantissa, exponent = strconv.FormatFloat(f, 'f', digits-1-power, 64), ""
	}
	if !sp.alternate && strings.Contains(mantissa, ".") {
		mantissa = strings.TrimSuffix(strings.TrimRight(mantissa, "0"), ".")
	}
	if sp.kind == 0 && exponent == "" && !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + exponent
}

func (sp spec) number(negative bool, prefix, whole, rest string, group int) string {
	if negative {
		sp.sign = "-"
	}
	prefix = sp.sign + prefix
	if sp.grouping != "" {
		if room := sp.width - len(prefix) - len(rest); sp.align == '=' && sp.fill == "0" && room > 0 {
			whole = pad(whole, room-(room-1)/(group+1), "0", '>')
		}
		var grouped strings.Builder
		for i := range len(whole) {
			if i > 0 && (len(whole)-i)%group == 0 {
				grouped.WriteString(sp.grouping)
			}
			grouped.WriteByte(whole[i])
		}
		whole = grouped.String()
	}
	if sp.align == '=' {
		return prefix + pad(whole+rest, sp.width-len(prefix), sp.fill, '>')
	}
	return pad(prefix+whole+rest, sp.width, sp.fill, int(sp.align))
}
