package value

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSONStyle holds the options of Python's json.dumps. The zero style is its default: one line, ASCII only.
type JSONStyle struct {
	Multiline       bool
	Indent          string // one level's indentation, where Multiline
	SortKeys        bool
	Unicode         bool   // leave characters past ASCII unescaped
	ItemSep, KeySep string // empty for Python's defaults
}

// JSON writes plain data byte for byte as Python does. What JSON has no form for is written as the string that [Str]
// gives.
func JSON(v any, style JSONStyle) string {
	style.KeySep = cmp.Or(style.KeySep, ": ")
	if style.Multiline {
		style.ItemSep = cmp.Or(style.ItemSep, ",")
	}
	style.ItemSep = cmp.Or(style.ItemSep, ", ")
	w := jsonWriter{JSONStyle: style}
	w.value(v)
	return w.out.String()
}

type jsonWriter struct {
	JSONStyle
	out   strings.Builder
	depth int
}

func (w *jsonWriter) value(v any) {
	switch v := v.(type) {
	case nil, bool, int64, *big.Int, float64:
		w.out.WriteString(jsonScalar(v))
	case *List, Tuple:
		items := Items(v)
		w.container("[]", len(items), func(i int) { w.value(items[i]) })
	case *Dict:
		entries := v.Entries()
		if w.SortKeys {
			entries = slices.SortedStableFunc(slices.Values(entries), byKey)
		}
		w.container("{}", len(entries), func(i int) {
			w.text(jsonScalar(entries[i].Key))
			w.out.WriteString(w.KeySep)
			w.value(entries[i].Value)
		})
	case *Vaulted:
		w.value(DictOf("__ansible_vault", v.Ciphertext))
	default:
		w.text(jsonScalar(v))
	}
}

// byKey orders keys as they are written, so 10 comes before 9.
func byKey(a, b Entry) int { return cmp.Compare(jsonScalar(a.Key), jsonScalar(b.Key)) }

func jsonScalar(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool:
		return strings.ToLower(Repr(v))
	case float64:
		if math.IsNaN(v) {
			return "NaN"
		}
		return strings.Replace(FormatFloat(v), "inf", "Infinity", 1)
	case Bytes:
		return string(v)
	case Time:
		return v.ISO("T")
	}
	return Str(v)
}

func (w *jsonWriter) container(brackets string, size int, item func(int)) {
	w.out.WriteByte(brackets[0])
	w.depth++
	for i := range size {
		if i > 0 {
			w.out.WriteString(w.ItemSep)
		}
		w.newline()
		item(i)
	}
	if w.depth--; size > 0 {
		w.newline()
	}
	w.out.WriteByte(brackets[1])
}

func (w *jsonWriter) newline() {
	if w.Multiline {
		w.out.WriteByte('\n')
		w.out.WriteString(strings.Repeat(w.Indent, w.depth))
	}
}

func (w *jsonWriter) text(s string) {
	w.out.WriteByte('"')
	for s != "" {
		r, size := DecodeRune(s)
		switch short := strings.IndexRune("\"\\\n\r\t\b\f", r); {
		case short >= 0:
			w.out.Write([]byte{'\\', `"\nrtbf`[short]})
		case r >= ' ' && (r < utf8.RuneSelf-1 || w.Unicode):
			w.out.WriteString(s[:size])
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			fmt.Fprintf(&w.out, `\u%04x\u%04x`, high, low)
		default:
			fmt.Fprintf(&w.out, `\u%04x`, r)
		}
		s = s[size:]
	}
	w.out.WriteByte('"')
}
