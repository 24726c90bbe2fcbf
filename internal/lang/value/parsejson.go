package value

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxDepth is how deep lists and dicts may nest in any text that is parsed.
const MaxDepth = 1000

// ParseJSON reads text as Python's json.loads does: keys keep their order, integers have any size, and NaN and
// Infinity are numbers. Its errors are worded as Python's.
func ParseJSON(text string) (any, error) {
	p := jsonParser{text: text}
	v, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if p.skipSpace(); p.at < len(text) {
		return nil, p.fail("Extra data")
	}
	return v, nil
}

type jsonParser struct {
	text string
	at   int
}

func (p *jsonParser) fail(problem string) error {
	before := p.text[:p.at]
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("%s: line %d column %d (char %d)",
		problem, strings.Count(before, "\n")+1, column, utf8.RuneCountInString(before))
}

func (p *jsonParser) skipSpace() { p.span(" \t\r\n") }

// span passes a run of the given bytes, and reports whether there was any.
func (p *jsonParser) span(bytes string) bool {
	start := p.at
	for p.at < len(p.text) && strings.IndexByte(bytes, p.text[p.at]) >= 0 {
		p.at++
	}
	return p.at > start
}

func (p *jsonParser) take(word string) bool {
	found := strings.HasPrefix(p.text[p.at:], word)
	if found {
		p.at += len(word)
	}
	return found
}

func (p *jsonParser) value(depth int) (any, error) {
	switch p.skipSpace(); {
	case depth > MaxDepth:
		return nil, p.fail("Nested too deeply")
	case p.take(`"`):
		return p.quoted()
	case p.take("{"):
		d := &Dict{}
		return d, p.members("}", func() error { return p.entry(d, depth+1) })
	case p.take("["):
		l := &List{}
		return l, p.members("]", func() error {
			item, err := p.value(depth + 1)
			l.Items = append(l.Items, item)
			return err
		})
	case p.take("null"):
		return nil, nil
	case p.take("true"):
		return true, nil
	case p.take("false"):
		return false, nil
	case p.take("NaN"):
		return math.NaN(), nil
	case p.take("Infinity"):
		return math.Inf(1), nil
	case p.take("-Infinity"):
		return math.Inf(-1), nil
	}
	return p.number()
}

func (p *jsonParser) members(closer string, member func() error) error {
	if p.skipSpace(); p.take(closer) {
		return nil
	}
	for {
		if err := member(); err != nil {
			return err
		}
		if p.skipSpace(); p.take(closer) {
			return nil
		}
		if !p.take(",") {
			return p.fail("Expecting ',' delimiter")
		}
	}
}

func (p *jsonParser) entry(d *Dict, depth int) error {
	if p.skipSpace(); !p.take(`"`) {
		return p.fail("Expecting property name enclosed in double quotes")
	}
	key, err := p.quoted()
	if err != nil {
		return err
	}
	if p.skipSpace(); !p.take(":") {
		return p.fail("Expecting ':' delimiter")
	}
	v, err := p.value(depth)
	d.Put(Entry{Key: key, Value: v})
	return err
}

const decimalDigits = "0123456789"

func (p *jsonParser) number() (any, error) {
	start := p.at
	if p.take("-"); !p.take("0") && !p.span(decimalDigits) {
		p.at = start
		return nil, p.fail("Expecting value")
	}
	whole, end := p.at, p.at
	if p.take(".") && p.span(decimalDigits) {
		end = p.at
	}
	if p.at = end; p.take("e") || p.take("E") {
		if _ = p.take("+") || p.take("-"); p.span(decimalDigits) {
			end = p.at
		}
	}
	if p.at = end; end > whole {
		f, _ := strconv.ParseFloat(p.text[start:end], 64) // out of range is infinity, as in Python
		return f, nil
	}
	n, ok := ParseInt(p.text[start:end], 10)
	if !ok {
		return nil, p.fail("Integer has too many digits")
	}
	return n, nil
}

// maxDigits is Python's own limit on the text of an integer, whose conversion takes more than linear time.
const maxDigits = 4300

// ParseInt reads an integer of any size, with an optional sign, as [strconv.ParseInt] would.
func ParseInt(text string, base int) (any, bool) {
	if n, err := strconv.ParseInt(text, base, 64); err == nil {
		return n, true
	}
	if len(text) > maxDigits {
		return nil, false
	}
	n, ok := new(big.Int).SetString(text, base)
	if !ok {
		return nil, false
	}
	return Int(n), true
}

// quoted reads the rest of a string whose opening quote has been taken.
func (p *jsonParser) quoted() (string, error) {
	var unescaped []byte
	opening := p.at - 1
	for from := p.at; p.at < len(p.text); {
		switch c := p.text[p.at]; {
		case c == '"':
			p.at++
			return string(unescaped) + p.text[from:p.at-1], nil
		case c < ' ':
			return "", p.fail("Invalid control character at")
		case c == '\\':
			unescaped = append(unescaped, p.text[from:p.at]...)
			r, ok := p.escape()
			if !ok {
				return "", p.fail(`Invalid \escape`)
			}
			unescaped, from = appendCodePoint(unescaped, r), p.at
		default:
			p.at++
		}
	}
	p.at = opening
	return "", p.fail("Unterminated string starting at")
}

func (p *jsonParser) escape() (rune, bool) {
	rest := p.text[p.at:]
	if len(rest) > 1 {
		if short := strings.IndexByte(`"\/bfnrt`, rest[1]); short >= 0 {
			p.at += 2
			return rune("\"\\/\b\f\n\r\t"[short]), true
		}
	}
	r, ok := utf16Unit(rest)
	if !ok {
		return 0, false
	}
	p.at += 6
	if low, ok := utf16Unit(rest[6:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		p.at += 6
		return utf16.DecodeRune(r, low), true
	}
	return r, true
}

func utf16Unit(s string) (rune, bool) {
	if len(s) < 6 || !strings.HasPrefix(s, `\u`) {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

// appendCodePoint is the inverse of [DecodeRune].
func appendCodePoint(b []byte, r rune) []byte {
	if r >= 0xdc80 && r <= 0xdcff {
		return append(b, byte(r))
	}
	return utf8.AppendRune(b, r)
}
