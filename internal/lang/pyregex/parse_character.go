package pyregex

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func (p *parser) oneOf(s *set) *node {
	s.flags = p.flags
	return &node{kind: character, set: s.seal(), shortest: 1, longest: 1}
}

func (p *parser) literal(r rune) *node {
	n := p.oneOf(&set{ranges: [][2]rune{{r, r}}})
	// A byte that is not UTF-8 must not be looked for as a byte, or it would be found inside a character.
	if utf8.ValidRune(r) && (p.flags&IgnoreCase == 0 || nextCase(r) == r) {
		n.char = r
	}
	return n
}

// escape reads what follows a backslash outside brackets.
func (p *parser) escape() (*node, error) {
	if p.rest != "" && strings.IndexByte("AZbB", p.rest[0]) >= 0 {
		return &node{kind: anchor, char: p.next(), flags: p.flags}, nil
	}
	if _, isOctal := octal(p.rest); isOctal == 0 && digits(p.rest, 2, 10) > 0 {
		number := p.rest[:digits(p.rest, 2, 10)]
		p.take(number)
		return p.reference(number)
	}
	r, isClass, err := p.escaped()
	if isClass {
		return p.oneOf(&set{classes: string(r)}), nil
	}
	return p.literal(r), err
}

// escaped reads an escape for one character, or for a class of them, of which it returns the letter.
func (p *parser) escaped() (r rune, isClass bool, err error) {
	if p.rest == "" {
		return 0, false, errors.New("bad escape (end of pattern)")
	}
	if size := digits(p.rest, 3, 8); size > 0 {
		return p.code(size, 8, 0o377)
	}
	r = p.next()
	if i := strings.IndexRune("abfnrtv", r); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i]), false, nil
	}
	switch i := strings.IndexRune("xuU", r); {
	case i >= 0:
		return p.code(2<<i, 16, unicode.MaxRune)
	case strings.ContainsRune("dswDSW", r):
		return r, true, nil
	case r == 'N': // Unicode's names would make the helper an eighth larger
		return 0, false, errors.New(`muster does not support \N{name}; write the character itself, or \uXXXX`)
	case r < utf8.RuneSelf && (isLetter(byte(r)) || isDigit(byte(r))):
		return 0, false, fmt.Errorf(`bad escape \%c`, r)
	}
	return r, false, nil
}

func (p *parser) code(size, base int, greatest uint64) (rune, bool, error) {
	n, err := strconv.ParseUint(p.rest[:min(size, len(p.rest))], base, 32)
	if err != nil || size > len(p.rest) {
		return 0, false, errors.New("incomplete escape")
	} else if n > greatest {
		return 0, false, errors.New("bad escape: no character has that number")
	}
	p.rest = p.rest[size:]
	return rune(n), false, nil
}

// class reads what follows an opening bracket.
func (p *parser) class() (*node, error) {
	s := &set{negated: p.take("^")}
	for first := true; first || !p.take("]"); first = false {
		low, isClass, err := p.member()
		high := low
		if err == nil && !strings.HasPrefix(p.rest, "-]") && p.take("-") {
			var highIsClass bool
			if high, highIsClass, err = p.member(); err == nil && (isClass || highIsClass || high < low) {
				err = errors.New("bad character range")
			}
		}
		switch {
		case err != nil:
			return nil, err
		case isClass:
			s.classes += string(low)
		default:
			s.ranges = append(s.ranges, [2]rune{low, high})
		}
	}
	return p.oneOf(s), nil
}

func (p *parser) member() (r rune, isClass bool, err error) {
	if p.rest == "" {
		return 0, false, errors.New("unterminated character set")
	}
	if p.take(`\`) {
		return p.escaped()
	}
	return p.next(), false, nil
}
