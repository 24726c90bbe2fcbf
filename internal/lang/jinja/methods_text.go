package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/lang/value"
)

func stringMethods() Library { return methods.strings.get(addStringMethods) }

func addStringMethods(l Library) {
	for name, f := range map[string]func(string) string{
		"lower": lower, "upper": upper, "capitalize": capitalize, "title": title,
		"casefold": caseFold, "swapcase": swapCase,
	} {
		l.Add(name+"(s)", 0, func(c Call) any { return f(c.String(0)) })
	}
	addPredicates(l)
	addSearches(l)
	addSplitters(l)
	for name, side := range map[string]int{"ljust": '<', "rjust": '>', "center": 'c'} {
		l.Add(name+"(s, width, fill=' ')", 0, func(c Call) any { return pad(c.String(0), c.Int(1), c.String(2), side) })
	}
	l.Add("zfill(s, width)", 0, func(c Call) any {
		s, sign := c.String(0), ""
		if strings.HasPrefix(s, "-") || strings.HasPrefix(s, "+") {
			s, sign = s[1:], s[:1]
		}
		return sign + pad(s, c.Int(1)-len(sign), "0", '>')
	})
	l.Add("strip(s, chars=None)", 0, func(c Call) any { return strings.TrimFunc(c.String(0), c.stripped(1)) })
	l.Add("lstrip(s, chars=None)", 0, func(c Call) any { return strings.TrimLeftFunc(c.String(0), c.stripped(1)) })
	l.Add("rstrip(s, chars=None)", 0, func(c Call) any { return strings.TrimRightFunc(c.String(0), c.stripped(1)) })
	l.Add("removeprefix(s, prefix)", 0, func(c Call) any { return strings.TrimPrefix(c.String(0), c.String(1)) })
	l.Add("removesuffix(s, suffix)", 0, func(c Call) any { return strings.TrimSuffix(c.String(0), c.String(1)) })
	l.Add("replace(s, old, new, count=-1)", 0, func(c Call) any {
		return replace(c.String(0), c.String(1), c.String(2), c.Int(3))
	})
	l.Add("join(s, items)", 0, func(c Call) any { return join(Map(c.List(1), AsString), c.String(0)) })
	l.Add("expandtabs(s, tabsize=8)", 0, func(c Call) any { return expandTabs(c.String(0), c.Int(1)) })
	l.Add("format(_s, *args, **kwargs)", Lazy, func(c Call) any { return c.Format(c.String(0), c.Rest, c.More) })
	l.Add("format_map(s, mapping)", Lazy, func(c Call) any { return c.Format(c.String(0), nil, c.Dict(c.Args[1])) })
	l.Add("encode(s, encoding='utf-8', errors='strict')", 0, func(c Call) any {
		return value.Bytes(Encode(c.String(0), c.String(1), c.String(2)))
	})
	l.Add("maketrans(s, x, y=None, z='')", 0, makeTranslation)
	l.Add("translate(s, table)", 0, translate)
}

func addPredicates(l Library) {
	all := func(s string, f func(rune) bool) bool {
		return !strings.ContainsFunc(s, func(r rune) bool { return !f(r) })
	}
	for name, f := range map[string]func(rune) bool{
		"isdigit": isDigit, "isdecimal": unicode.IsDigit, "isnumeric": unicode.IsNumber, "isalpha": unicode.IsLetter,
		"isspace": isSpace, "isalnum": func(r rune) bool { return r != '_' && isWord(r) },
	} {
		l.Add(name+"(s)", 0, func(c Call) any { return c.Bool(0) && all(c.String(0), f) })
	}
	for name, f := range map[string]func(string) bool{
		"islower": isLower, "isupper": isUpper,
		"istitle":     isTitle,
		"isascii":     isASCII,
		"isprintable": func(s string) bool { return all(s, unicode.IsPrint) },
		"isidentifier": func(s string) bool {
			return s != "" && all(s, isWord) && strings.IndexFunc(s, unicode.IsNumber) != 0
		},
	} {
		l.Add(name+"(s)", 0, func(c Call) any { return f(c.String(0)) })
	}
}

func addSearches(l Library) {
	const params = "(s, sub, start=None, end=None)"
	// window returns the part of the string between start and end, and how many characters come before it. That is
	// negative where the bounds enclose nothing, not even the empty string.
	window := func(c Call) (string, int) {
		if c.Args[2] == nil && c.Args[3] == nil {
			return c.String(0), 0
		}
		bounds := [3]any{c.Args[2], c.Args[3]}
		within := sliceBounds(bounds, c.Len(c.Args[0]))
		if within.start > within.stop || c.IntOr(2, 0) > c.Len(c.Args[0]) {
			return "", -1
		}
		return c.Slice(c.String(0), bounds).(string), int(within.start)
	}
	for name, f := range map[string]func(s, affix string) bool{"startswith": strings.HasPrefix, "endswith": strings.HasSuffix} {
		l.Add(name+params, 0, func(c Call) any {
			s, before := window(c)
			affixes, ok := c.Args[1].(value.Tuple)
			if !ok {
				affixes = value.Tuple{c.Args[1]}
			}
			return slices.ContainsFunc(affixes, func(affix any) bool { return f(s, AsString(affix)) && before >= 0 })
		})
	}
	for name, f := range map[string]func(s, sub string) int{
		"find": strings.Index, "index": strings.Index, "rfind": strings.LastIndex, "rindex": strings.LastIndex,
	} {
		l.Add(name+params, 0, func(c Call) any {
			s, before := window(c)
			if i := f(s, c.String(1)); i >= 0 && before >= 0 {
				return int64(before + runeCount(s[:i]))
			}
			if strings.HasSuffix(name, "index") {
				Failf("substring not found")
			}
			return int64(-1)
		})
	}
	l.Add("count"+params, 0, func(c Call) any {
		s, before := window(c)
		if n := strings.Count(s, c.String(1)); before >= 0 {
			return int64(n)
		}
		return int64(0)
	})
}

func addSplitters(l Library) {
	l.Add("split(s, sep=None, maxsplit=-1)", 0, func(c Call) any {
		return value.ListOf(Split(c.String(0), c.Args[1], c.Int(2)))
	})
	l.Add("rsplit(s, sep=None, maxsplit=-1)", 0, func(c Call) any {
		sep := c.Args[1]
		if sep != nil {
			sep = reverseText(c.String(1))
		}
		parts := Map(Split(reverseText(c.String(0)), sep, c.Int(2)), reverseText)
		slices.Reverse(parts)
		return value.ListOf(parts)
	})
	l.Add("splitlines(s, keepends=False)", 0, func(c Call) any { return value.ListOf(SplitLines(c.String(0), c.Bool(1))) })
	l.Add("partition(s, sep)", 0, func(c Call) any {
		if parts := Split(c.String(0), c.String(1), 1); len(parts) == 2 {
			return value.Tuple{parts[0], c.Args[1], parts[1]}
		}
		return value.Tuple{c.Args[0], "", ""}
	})
	l.Add("rpartition(s, sep)", 0, func(c Call) any {
		s, sep := c.String(0), c.String(1)
		if sep == "" {
			Failf("empty separator")
		} else if i := strings.LastIndex(s, sep); i >= 0 {
			return value.Tuple{s[:i], sep, s[i+len(sep):]}
		}
		return value.Tuple{"", "", s}
	})
}

// Split is Python's str.split. A nil sep splits at runs of space.
func Split(s string, sep any, limit int) []string {
	if sep == "" {
		Failf("empty separator")
	}
	if limit < 0 || limit > len(s) {
		limit = len(s)
	}
	if sep != nil {
		return strings.SplitN(s, AsString(sep), limit+1)
	}
	var parts []string
	for s = strings.TrimLeftFunc(s, isSpace); s != ""; s = strings.TrimLeftFunc(s, isSpace) {
		end := strings.IndexFunc(s, isSpace)
		if end < 0 || len(parts) == limit {
			end = len(s)
		}
		parts, s = append(parts, s[:end]), s[end:]
	}
	return parts
}

// SplitLines is Python's str.splitlines.
func SplitLines(s string, keepEnds bool) (lines []string) {
	for s != "" {
		end := strings.IndexAny(s, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		if strings.HasPrefix(s[end:], "\r\n") {
			size = 2
		}
		if keepEnds {
			end, size = end+size, 0
		}
		lines, s = append(lines, s[:end]), s[end+size:]
	}
	return lines
}

// stripped says which characters strip removes, given its argument i.
func (c Call) stripped(i int) func(rune) bool {
	if c.Args[i] == nil {
		return isSpace
	}
	chars := c.String(i)
	return func(r rune) bool { return strings.ContainsRune(chars, r) }
}

func replace(s, old, replacement string, count int) string {
	checkText(len(replacement), strings.Count(s, old))
	return strings.Replace(s, old, replacement, count)
}

func join(parts []string, sep string) string {
	size := 0
	for _, part := range parts {
		size += len(part) + len(sep)
	}
	checkText(size, 1)
	return strings.Join(parts, sep)
}

func reverseText(s string) string {
	characters := strings.Split(s, "")
	slices.Reverse(characters)
	return strings.Join(characters, "")
}

// pad fills s out to a width. The side is one of format's < > ^, or c for str.center, which rounds differently.
func pad(s string, width int, fill string, side int) string {
	if runeCount(fill) != 1 {
		Failf("The fill character must be exactly one character long")
	}
	gap, left := max(width-runeCount(s), 0), 0
	switch side {
	case '>':
		left = gap
	case '^':
		left = gap / 2
	case 'c':
		left = gap/2 + gap&width&1
	}
	return Repeat(fill, left) + s + Repeat(fill, gap-left)
}

func expandTabs(s string, size int) string {
	var out strings.Builder
	column := 0
	for _, r := range value.Runes(s) {
		if r == '\t' {
			gap := max(size-column%max(size, 1), 0)
			out.WriteString(Repeat(" ", gap))
			column += gap
			continue
		}
		if column++; r == '\n' || r == '\r' {
			column = 0
		}
		out.WriteString(value.FromRunes(r))
	}
	return out.String()
}

func makeTranslation(c Call) any {
	table := &value.Dict{}
	if c.Args[2] == nil {
		for _, e := range c.Dict(c.Args[1]).Entries() {
			if key, ok := e.Key.(string); ok {
				r, _ := value.DecodeRune(key)
				e.Key = int64(r)
			}
			table.Put(e)
		}
		return table
	}
	from, to := value.Runes(c.String(1)), value.Runes(c.String(2))
	if len(from) != len(to) {
		Failf("the first two maketrans arguments must have equal length")
	}
	for i, r := range from {
		c.Put(table, int64(r), int64(to[i]))
	}
	for _, r := range value.Runes(c.String(3)) {
		c.Put(table, int64(r), nil)
	}
	return table
}

func translate(c Call) any {
	var out strings.Builder
	for _, r := range value.Runes(c.String(0)) {
		v, found := c.Dict(c.Args[1]).Lookup(int64(r))
		if code, ok := v.(int64); ok {
			out.WriteString(value.FromRunes(rune(code)))
		} else if found {
			out.WriteString(c.Text(v))
		} else {
			out.WriteString(value.FromRunes(r))
		}
	}
	return out.String()
}

func runeCount(s string) int { return utf8.RuneCountInString(s) }
