package value

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Literal reads a Python literal as ast.literal_eval does. Of what the data model lacks, a set becomes a list, and
// an imaginary number or the ellipsis becomes its text.
func Literal(text string) (any, bool) {
	p := literalParser{jsonParser{text: text}}
	v, ok := p.tuple("", 0)
	return v, ok && p.at == len(text)
}

// literalParser borrows the JSON parser's cursor.
type literalParser struct{ jsonParser }

func (p *literalParser) skipBlank() {
	for p.skipSpace(); p.take("#"); p.skipSpace() {
		comment, _, _ := strings.Cut(p.text[p.at:], "\n")
		p.at += len(comment)
	}
}

// closes takes the closing bracket. The empty closer stands for the end of the text.
func (p *literalParser) closes(closer string) bool {
	if p.skipBlank(); closer == "" {
		return p.at == len(p.text)
	}
	return p.take(closer)
}

// series reads members up to the closer, and reports whether there was a comma among them.
func (p *literalParser) series(closer string, member func() bool) (comma, ok bool) {
	for !p.closes(closer) {
		if !member() {
			return false, false
		}
		if p.skipBlank(); !p.take(",") {
			return comma, p.closes(closer)
		}
		comma = true
	}
	return comma, true
}

func (p *literalParser) items(closer string, depth int) (items []any, comma, ok bool) {
	comma, ok = p.series(closer, func() bool {
		item, ok := p.literal(depth)
		items = append(items, item)
		return ok
	})
	return items, comma, ok
}

func (p *literalParser) tuple(closer string, depth int) (any, bool) {
	items, comma, ok := p.items(closer, depth)
	if len(items) == 1 && !comma {
		return items[0], ok
	}
	return Tuple(items), ok && (closer != "" || len(items) > 0)
}

func (p *literalParser) literal(depth int) (any, bool) {
	switch p.skipBlank(); {
	case depth > MaxDepth:
		return nil, false
	case p.take("("):
		return p.tuple(")", depth+1)
	case p.take("["):
		items, _, ok := p.items("]", depth+1)
		return &List{Items: items}, ok
	case p.take("{"):
		return p.braces(depth + 1)
	case p.take("None"):
		return nil, true
	case p.take("True"):
		return true, true
	case p.take("False"):
		return false, true
	case p.take("..."):
		return "...", true
	case p.take("set()"):
		return &List{}, true
	}
	if _, ok := p.stringPrefix(); ok {
		return p.adjacentStrings()
	}
	return p.signedNumber()
}

func (p *literalParser) braces(depth int) (any, bool) {
	d, set := &Dict{}, &Dict{}
	_, ok := p.series("}", func() bool {
		key, ok := p.literal(depth)
		if !ok || !Hashable(key) {
			return false
		}
		if p.skipBlank(); !p.take(":") {
			set.Put(Entry{Key: key})
			return true
		}
		v, ok := p.literal(depth)
		d.Put(Entry{Key: key, Value: v})
		return ok
	})
	if set.Len() == 0 {
		return d, ok
	}
	return set.Keys(), ok && d.Len() == 0
}

func (p *literalParser) signedNumber() (any, bool) {
	sign := ""
	if p.take("-") {
		sign = "-"
	} else {
		p.take("+")
	}
	p.skipBlank()
	start := p.at
	p.span(decimalDigits + "abcdefABCDEFxXoO_.")
	word := strings.ToLower(p.text[start:p.at])
	based := len(word) > 1 && word[0] == '0' && strings.ContainsRune("box", rune(word[1]))
	if !based && strings.HasSuffix(word, "e") && (p.take("-") || p.take("+")) {
		p.span(decimalDigits + "_")
		word = p.text[start:p.at]
	}
	switch {
	case word == "" || word[0] > '9' || strings.Count(word, ".") > 1: // a name or an address
		return nil, false
	case based:
		return ParseInt(sign+word, 0)
	case p.take("j") || p.take("J"):
		f, err := strconv.ParseFloat(sign+word, 64)
		return strings.TrimSuffix(FormatFloat(f), ".0") + "j", err == nil
	case strings.ContainsAny(word, ".eE"):
		f, err := strconv.ParseFloat(sign+word, 64)
		return f, !errors.Is(err, strconv.ErrSyntax)
	case word[0] == '0' && strings.Trim(word, "0_") != "":
		return nil, false // Python 3 has no bare octal
	}
	return ParseInt(sign+word, 0)
}

// stringPrefix returns the letters before a quote, if a string starts here.
func (p *literalParser) stringPrefix() (string, bool) {
	ahead := p.text[p.at:min(p.at+3, len(p.text))]
	quote := strings.IndexAny(ahead, `'"`)
	if quote < 0 {
		return "", false
	}
	switch prefix := strings.ToLower(ahead[:quote]); prefix {
	case "", "r", "u", "b", "br", "rb":
		return prefix, true
	}
	return "", false
}

func (p *literalParser) adjacentStrings() (any, bool) {
	var joined []byte
	first, _ := p.stringPrefix()
	binary := strings.Contains(first, "b")
	for prefix, ok := first, true; ok; prefix, ok = p.stringPrefix() {
		p.at += len(prefix)
		if joined, ok = p.appendString(joined, prefix); !ok || strings.Contains(prefix, "b") != binary {
			return nil, false
		}
		p.skipBlank()
	}
	if binary {
		return Bytes(joined), true
	}
	return string(joined), true
}

func (p *literalParser) appendString(b []byte, prefix string) ([]byte, bool) {
	quote := p.text[p.at : p.at+1]
	if p.take(quote + quote + quote) {
		quote = p.text[p.at-3 : p.at]
	} else {
		p.at++
	}
	raw, binary := strings.Contains(prefix, "r"), strings.Contains(prefix, "b")
	for ok := true; ok && p.at < len(p.text); {
		switch c := p.text[p.at]; {
		case p.take(quote):
			return b, true
		case c == '\n' && len(quote) == 1, binary && c >= utf8.RuneSelf:
			return nil, false
		case c != '\\' || p.at+1 == len(p.text):
			b = append(b, c)
			p.at++
		case raw:
			b = append(b, p.text[p.at:p.at+2]...)
			p.at += 2
		default:
			b, ok = p.appendEscape(b, binary)
		}
	}
	return nil, false
}

func (p *literalParser) appendEscape(b []byte, binary bool) ([]byte, bool) {
	p.at++
	var digits int
	c, base := p.text[p.at], 16
	switch short := strings.IndexByte(`\'"abfnrtv`, c); {
	case short >= 0:
		p.at++
		return append(b, "\\'\"\a\b\f\n\r\t\v"[short]), true
	case p.take("\n"):
		return b, true
	case c >= '0' && c <= '7':
		ahead := p.text[p.at:min(p.at+3, len(p.text))]
		base, digits = 8, len(ahead)-len(strings.TrimLeft(ahead, "01234567"))
	case p.take("x"):
		digits = 2
	case !binary && p.take("u"):
		digits = 4
	case !binary && p.take("U"):
		digits = 8
	default:
		return append(b, '\\'), binary || c != 'N'
	}
	if p.at+digits > len(p.text) {
		return nil, false
	}
	n, err := strconv.ParseUint(p.text[p.at:p.at+digits], base, 32)
	if p.at += digits; binary {
		return append(b, byte(n)), err == nil
	}
	return appendCodePoint(b, rune(n)), err == nil && n <= unicode.MaxRune
}
