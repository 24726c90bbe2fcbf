package pyregex

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Match is one match of a pattern.
type Match struct {
	re     *Regexp
	text   string
	bounds []int // the start and end of each group; negative where it took no part
}

// Start returns where the match begins.
func (m *Match) Start() int { return m.bounds[0] }

// End returns where the match ends.
func (m *Match) End() int { return m.bounds[1] }

// Matched reports whether group i took part in the match.
func (m *Match) Matched(i int) bool { return m.bounds[2*i] >= 0 }

// Group returns the text of group i, or "" if it took no part. Group 0 is the whole match.
func (m *Match) Group(i int) string {
	if !m.Matched(i) {
		return ""
	}
	return m.text[m.bounds[2*i]:m.bounds[2*i+1]]
}

// Expand fills in a replacement template.
func (m *Match) Expand(template string) (string, error) {
	parts, err := m.re.parseTemplate(template)
	var out strings.Builder
	m.expand(&out, parts)
	return out.String(), err
}

// part is a piece of a replacement template: some text, then a group unless that is negative.
type part struct {
	text  string
	group int
}

func (m *Match) expand(out *strings.Builder, parts []part) {
	for _, p := range parts {
		out.WriteString(p.text)
		if p.group >= 0 {
			out.WriteString(m.Group(p.group))
		}
	}
}

func (re *Regexp) parseTemplate(template string) ([]part, error) {
	var parts []part
	for rest := template; ; {
		text, after, found := strings.Cut(rest, `\`)
		if !found {
			return append(parts, part{text, -1}), nil
		}
		p, size, err := re.templateEscape(after)
		if err != nil {
			return nil, fmt.Errorf("%w at position %d", err, len(template)-len(after)-1)
		}
		parts = append(parts, part{text + p.text, p.group})
		rest = after[size:]
	}
}

// templateEscape reads what follows a backslash, and says how long it was.
func (re *Regexp) templateEscape(s string) (part, int, error) {
	if s == "" {
		return part{}, 0, errors.New("bad escape (end of pattern)")
	}
	if r, size := octal(s); size > 0 {
		return part{string(r), -1}, size, nil
	}
	switch c, short := s[0], strings.IndexByte(`abfnrtv\`, s[0]); {
	case short >= 0:
		return part{"\a\b\f\n\r\t\v\\"[short : short+1], -1}, 1, nil
	case c == 'g':
		name, _, closed := strings.Cut(s[1:], ">")
		if !closed || !strings.HasPrefix(name, "<") {
			return part{}, 0, errors.New(`\g needs a group between < and >`)
		}
		group, err := groupNumber(re.names, name[1:])
		return part{"", group}, len(name) + 2, err
	case isDigit(c):
		size := digits(s, 2, 10)
		group, err := groupNumber(re.names, s[:size])
		return part{"", group}, size, err
	case isLetter(c):
		return part{}, 0, fmt.Errorf(`bad escape \%c`, c)
	}
	return part{`\`, -1}, 0, nil
}

func groupNumber(names []string, name string) (int, error) {
	if n, err := strconv.Atoi(name); err == nil {
		if n < 0 || n >= len(names) {
			return 0, fmt.Errorf("invalid group reference %d", n)
		}
		return n, nil
	}
	if n := slices.Index(names, name); n > 0 {
		return n, nil
	}
	return 0, fmt.Errorf("unknown group name '%s'", name)
}

// octal reads an escape that starts with 0 or has three octal digits. Any other number names a group.
func octal(s string) (rune, int) {
	size := digits(s, 3, 8)
	if size == 0 || s[0] != '0' && size < 3 {
		return 0, 0
	}
	n, _ := strconv.ParseInt(s[:size], 8, 32)
	return rune(n), size
}

// digits counts the digits at the start of s, up to a limit, in a base of at most 10.
func digits(s string, limit int, base byte) int {
	n := 0
	for n < min(limit, len(s)) && s[n] >= '0' && s[n] < '0'+base {
		n++
	}
	return n
}

func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
