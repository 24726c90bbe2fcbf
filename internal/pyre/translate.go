package pyre

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/value"
)

// translator rewrites Python's syntax as .NET's, which regexp2 reads. It drops the names of groups, because .NET
// numbers named groups after all the others.
type translator struct {
	rest     string
	out      []byte
	flags    Flags
	names    []string
	open     []openGroup
	atom     int // where in out the last repeatable item starts, or -1
	repeated bool
}

type openGroup struct {
	start int
	flags Flags
}

func translate(pattern string, flags Flags) (string, []string, error) {
	t := translator{rest: pattern, flags: flags, names: []string{""}, atom: -1}
	for t.rest != "" {
		at := len(pattern) - len(t.rest)
		if err := t.item(); err != nil {
			return "", nil, fmt.Errorf("%w at position %d", err, at)
		}
	}
	if len(t.open) > 0 {
		return "", nil, errors.New("missing ), unterminated subpattern")
	}
	return flagGroup(t.flags) + string(t.out) + ")", t.names, nil
}

// flagGroup opens a group in which exactly these flags hold.
func flagGroup(flags Flags) string {
	on, off := "", ""
	for i, flag := range []Flags{IgnoreCase, Multiline, DotAll} {
		if flags&flag != 0 {
			on += "ims"[i : i+1]
		} else {
			off += "ims"[i : i+1]
		}
	}
	return "(?" + on + "-" + off + ":"
}

func (t *translator) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := value.DecodeRune(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) emitAtom(s string) {
	t.atom, t.repeated = len(t.out), false
	t.out = append(t.out, s...)
}

// emitMark writes something that cannot be repeated.
func (t *translator) emitMark(s string) {
	t.emitAtom(s)
	t.atom = -1
}

func (t *translator) item() error {
	switch r := t.next(); {
	case t.flags&Verbose != 0 && r == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case t.flags&Verbose != 0 && strings.ContainsRune(" \t\n\r\v\f", r):
	case r == '\\':
		return t.escape()
	case r == '[':
		return t.class()
	case r == '(':
		return t.group()
	case r == ')':
		if len(t.open) == 0 {
			return errors.New("unbalanced parenthesis")
		}
		last := t.open[len(t.open)-1]
		t.emitAtom(")")
		t.open, t.atom, t.flags = t.open[:len(t.open)-1], last.start, last.flags
	case r == '*' || r == '+' || r == '?':
		return t.repeat(string(r))
	case r == '{':
		return t.counted()
	case r == '|' || r == '^' || r == '$':
		t.emitMark(string(r))
	case r == '.':
		t.emitAtom(".")
	default:
		t.emitAtom(literal(r))
	}
	return nil
}

func literal(r rune) string {
	if r > 0xffff || r < utf8.RuneSelf && (isLetter(byte(r)) || isDigit(byte(r))) {
		return string(r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

func (t *translator) counted() error {
	body, after, closed := strings.Cut(t.rest, "}")
	if !closed || body == "" || strings.Trim(strings.Replace(body, ",", "", 1), "0123456789") != "" {
		t.emitAtom(`\{`)
		return nil
	}
	t.rest = after
	return t.repeat("{0" + body + "}")
}

func (t *translator) repeat(operator string) error {
	if t.atom < 0 {
		return errors.New("nothing to repeat")
	}
	if t.repeated {
		return errors.New("multiple repeat")
	}
	t.out, t.repeated = append(t.out, operator...), true
	if t.take("?") {
		t.out = append(t.out, '?')
	} else if t.take("+") {
		t.out = append(slices.Insert(t.out, t.atom, '(', '?', '>'), ')')
	}
	return nil
}

func (t *translator) enter(opening string) {
	t.open = append(t.open, openGroup{len(t.out), t.flags})
	t.emitMark(opening)
}

func (t *translator) until(end string) (string, error) {
	text, rest, found := strings.Cut(t.rest, end)
	if t.rest = rest; !found {
		return "", fmt.Errorf("missing %s, unterminated name", end)
	}
	return text, nil
}

func (t *translator) reference() (string, error) {
	name, err := t.until(")")
	if err != nil {
		return "", err
	}
	n, err := groupNumber(t.names, name)
	return strconv.Itoa(n), err
}

func (t *translator) group() (err error) {
	for _, plain := range []string{"?:", "?=", "?!", "?<=", "?<!", "?>"} {
		if t.take(plain) {
			t.enter("(" + plain)
			return nil
		}
	}
	var name string
	switch {
	case t.take("?#"):
		_, err = t.until(")")
		return err
	case t.take("?P="):
		name, err = t.reference()
		t.emitAtom(`\k<` + name + `>`)
		return err
	case t.take("?("):
		name, err = t.reference()
		t.enter("(?(" + name + ")")
		return err
	case t.take("?P<"):
		if name, err = t.until(">"); err != nil {
			return err
		}
		odd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		if slices.Contains(t.names, name) || isDigit(name[0]) || strings.ContainsFunc(name, odd) {
			return fmt.Errorf("bad or repeated group name '%s'", name)
		}
	case t.take("?"):
		return t.inlineFlags()
	}
	t.names = append(t.names, name)
	t.enter("(")
	return nil
}

func (t *translator) inlineFlags() error {
	flags, negate := t.flags, false
	for t.rest != "" {
		r := t.next()
		letter := strings.IndexRune("imsxauL", r)
		switch {
		case letter >= 0:
			flag := []Flags{IgnoreCase, Multiline, DotAll, Verbose, ASCII, 0, 0}[letter]
			if flags |= flag; negate {
				flags &^= flag
			}
		case r == '-':
			negate = true
		case r == ':':
			t.enter(flagGroup(flags))
			t.flags = flags
			return nil
		case r == ')' && len(t.out) == 0:
			t.flags = flags
			return nil
		case r == ')':
			return errors.New("global flags not at the start of the expression")
		default:
			return fmt.Errorf("unknown extension ?%c", r)
		}
	}
	return errors.New("unexpected end of pattern")
}

func (t *translator) escape() error {
	const word = `[0-9A-Z_a-z]`
	switch _, isOctal := octal(t.rest); {
	case t.take("A"):
		t.emitMark(`\A`)
	case t.take("Z"):
		t.emitMark(`\z`)
	case t.flags&ASCII != 0 && t.take("b"):
		t.emitMark(`(?(?<=` + word + `)(?!` + word + `)|(?=` + word + `))`)
	case t.take("b"):
		t.emitMark(`\b`)
	case t.take("B"):
		t.emitMark(`\B`)
	case isOctal == 0 && digits(t.rest, 2, 10) > 0:
		size := digits(t.rest, 2, 10)
		n, err := groupNumber(t.names, t.rest[:size])
		t.rest = t.rest[size:]
		t.emitAtom(`\k<` + strconv.Itoa(n) + `>`)
		return err
	default:
		text, isSet, err := t.character()
		if isSet {
			text = "[" + text + "]"
		}
		t.emitAtom(text)
		return err
	}
	return nil
}

// character reads an escape for one character, or for a set of them, as it would be written inside brackets.
func (t *translator) character() (text string, isSet bool, err error) {
	if t.rest == "" {
		return "", false, errors.New("bad escape (end of pattern)")
	}
	if size := digits(t.rest, 3, 8); size > 0 {
		return t.code(size, 8)
	}
	r := t.next()
	if i := strings.IndexRune("dswDSW", r); i >= 0 && t.flags&ASCII != 0 {
		const high = "-\U0010ffff"
		return []string{`0-9`, `\t-\r `, `0-9A-Z_a-z`, `\x00-/:` + high, `\x00-\x08\x0e-\x1f!` + high,
			`\x00-/:-@\x5b-\x5e\x60\x7b` + high}[i], true, nil
	} else if i >= 0 {
		return `\` + string(r), true, nil
	}
	if i := strings.IndexRune("abfnrtv", r); i >= 0 {
		return literal(rune("\a\b\f\n\r\t\v"[i])), false, nil
	}
	if i := strings.IndexRune("xuU", r); i >= 0 {
		return t.code(2<<i, 16)
	}
	if r < utf8.RuneSelf && (isLetter(byte(r)) || isDigit(byte(r))) {
		return "", false, fmt.Errorf(`bad escape \%c`, r)
	}
	return literal(r), false, nil
}

func (t *translator) code(size, base int) (string, bool, error) {
	n, err := strconv.ParseUint(t.rest[:min(size, len(t.rest))], base, 21)
	if err != nil || size > len(t.rest) {
		return "", false, errors.New("incomplete escape")
	}
	t.rest = t.rest[size:]
	return literal(rune(n)), false, nil
}

func (t *translator) class() error {
	set := "["
	if t.take("^") {
		set += "^"
	}
	for first := true; first || !t.take("]"); first = false {
		low, lowIsSet, err := t.member()
		if err != nil {
			return err
		}
		if set += low; strings.HasPrefix(t.rest, "-]") || !t.take("-") {
			continue
		}
		high, highIsSet, err := t.member()
		if err != nil {
			return err
		}
		if lowIsSet || highIsSet {
			return errors.New("bad character range")
		}
		set += "-" + high
	}
	t.emitAtom(set + "]")
	return nil
}

func (t *translator) member() (text string, isSet bool, err error) {
	if t.rest == "" {
		return "", false, errors.New("unterminated character set")
	}
	if t.take(`\`) {
		return t.character()
	}
	return literal(t.next()), false, nil
}
