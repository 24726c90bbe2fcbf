package value

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Str prints v as Python's str does.
func Str(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case *Template:
		return v.Text
	case Time:
		return v.ISO(" ")
	}
	return Repr(v)
}

// Repr prints v as Python's repr does.
func Repr(v any) string { return string(appendRepr(nil, v)) }

func appendRepr(b []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(b, "None"...)
	case bool:
		if v {
			return append(b, "True"...)
		}
		return append(b, "False"...)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case *big.Int:
		return v.Append(b, 10)
	case float64:
		return append(b, FormatFloat(v)...)
	case string:
		return appendQuoted(b, v, false)
	case *Template:
		return appendQuoted(b, v.Text, false)
	case *Vaulted:
		return appendQuoted(b, v.Ciphertext, false)
	case Bytes:
		return appendQuoted(append(b, 'b'), string(v), true)
	case Time:
		return append(b, v.repr()...)
	case *List:
		return append(appendItems(append(b, '['), v.Items), ']')
	case Tuple:
		if b = appendItems(append(b, '('), v); len(v) == 1 {
			b = append(b, ',')
		}
		return append(b, ')')
	case *Dict:
		b = append(b, '{')
		for i, e := range v.Entries() {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = appendRepr(append(appendRepr(b, e.Key), ": "...), e.Value)
		}
		return append(b, '}')
	case omit:
		return append(b, "<<Omit>>"...)
	}
	return fmt.Append(b, v)
}

func appendItems(b []byte, items []any) []byte {
	for i, item := range items {
		if i > 0 {
			b = append(b, ", "...)
		}
		b = appendRepr(b, item)
	}
	return b
}

func appendQuoted(b []byte, s string, asBytes bool) []byte {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	b = append(b, byte(quote))
	for s != "" {
		r, size := rune(s[0]), 1
		if !asBytes {
			r, size = DecodeRune(s)
		}
		s = s[size:]
		switch short := strings.IndexRune("\t\n\r", r); {
		case r == quote || r == '\\':
			b = append(b, '\\', byte(r))
		case short >= 0:
			b = append(b, '\\', "tnr"[short])
		case unicode.IsPrint(r) && (!asBytes || r < utf8.RuneSelf):
			b = utf8.AppendRune(b, r)
		case r < 0x100:
			b = fmt.Appendf(b, `\x%02x`, r)
		case r < 0x10000:
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = fmt.Appendf(b, `\U%08x`, r)
		}
	}
	return append(b, byte(quote))
}

// DecodeRune returns the first character of a string that is not empty, and its size. A byte that is not UTF-8 reads
// as the lone surrogate that stands for it in Python.
func DecodeRune(s string) (rune, int) {
	r, size := utf8.DecodeRuneInString(s)
	if r == utf8.RuneError && size == 1 {
		return 0xdc00 + rune(s[0]), 1
	}
	return r, size
}

// Runes is []rune(s), but keeps the bytes that are not UTF-8, as [DecodeRune] does.
func Runes(s string) []rune {
	runes := make([]rune, 0, len(s))
	for s != "" {
		r, size := DecodeRune(s)
		runes, s = append(runes, r), s[size:]
	}
	return runes
}

// FromRunes undoes [Runes].
func FromRunes(runes ...rune) string {
	text := make([]byte, 0, len(runes))
	for _, r := range runes {
		if 0xdc80 <= r && r <= 0xdcff {
			text = append(text, byte(r))
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return string(text)
}

// FormatFloat prints f as Python does: the shortest digits that read back as f, with a point or an exponent.
func FormatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size >= 1e16 || size != 0 && size < 1e-4:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// ISO prints t as Python's isoformat does, with sep between the date and the time.
func (t Time) ISO(sep string) string {
	s := t.Format("2006-01-02")
	if t.DateOnly {
		return s
	}
	s += sep + t.Format("15:04:05")
	if t.Nanosecond() >= 1000 {
		s += t.Format(".000000")
	}
	if t.Aware {
		s += t.Format("-07:00")
	}
	return s
}

func (t Time) repr() string {
	if t.DateOnly {
		return fmt.Sprintf("datetime.date(%d, %d, %d)", t.Year(), t.Month(), t.Day())
	}
	s := fmt.Sprintf("datetime.datetime(%d, %d, %d, %d, %d", t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute())
	if micro := t.Nanosecond() / 1000; micro != 0 {
		s += fmt.Sprintf(", %d, %d", t.Second(), micro)
	} else if t.Second() != 0 {
		s += fmt.Sprintf(", %d", t.Second())
	}
	switch _, offset := t.Zone(); {
	case !t.Aware:
	case offset == 0:
		s += ", tzinfo=datetime.timezone.utc"
	case offset < 0:
		s += fmt.Sprintf(", tzinfo=datetime.timezone(datetime.timedelta(days=-1, seconds=%d))", offset+86400)
	default:
		s += fmt.Sprintf(", tzinfo=datetime.timezone(datetime.timedelta(seconds=%d))", offset)
	}
	return s + ")"
}
