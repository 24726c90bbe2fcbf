package pyregex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/lang/value"
)

// set is the characters that one item of a pattern matches.
type set struct {
	ranges [][2]rune
	// classes holds the letters of \d, \s, \w and their opposites.
	classes string
	negated bool
	flags   Flags
	// ascii has the answers for the common characters, once the set is sealed.
	ascii [utf8.RuneSelf]bool
}

func (s *set) seal() *set {
	for r := range s.ascii {
		s.ascii[r] = s.has(rune(r))
	}
	return s
}

// take returns the size of the character at a position, or 0 if there is none or it is not in the set.
func (s *set) take(text string, at int) int {
	if at < len(text) && text[at] < utf8.RuneSelf && s.ascii[text[at]] {
		return 1
	}
	return s.takeOther(text[at:])
}

func (s *set) takeOther(text string) int {
	if text == "" || text[0] < utf8.RuneSelf {
		return 0
	}
	if r, size := value.DecodeRune(text); s.has(r) {
		return size
	}
	return 0
}

func (s *set) has(r rune) bool {
	found := s.lists(r) || strings.ContainsFunc(s.classes, func(class rune) bool { return inClass(class, r, s.flags) })
	if !found && s.flags&IgnoreCase != 0 {
		for other := nextCase(r); other != r && !found; other = nextCase(other) {
			found = s.lists(other) && (s.flags&ASCII == 0 || max(r, other) < utf8.RuneSelf)
		}
	}
	return found != s.negated
}

func (s *set) lists(r rune) bool {
	return slices.ContainsFunc(s.ranges, func(span [2]rune) bool { return span[0] <= r && r <= span[1] })
}

// nextCase goes round the cases of a letter. Python counts Turkish's dotted and dotless i among those of i.
func nextCase(r rune) rune {
	switch r {
	case 'i':
		return 'İ'
	case 'İ':
		return 'ı'
	case 'ı':
		return 'I'
	}
	return unicode.SimpleFold(r)
}

func inClass(class, r rune, flags Flags) bool {
	var found bool
	switch class {
	case 'd', 'D':
		found = unicode.IsDigit(r)
	case 's', 'S':
		found = unicode.IsSpace(r) || flags&ASCII == 0 && r >= 0x1c && r <= 0x1f
	default:
		found = r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r)
	}
	return (found && (r < utf8.RuneSelf || flags&ASCII == 0)) == (class >= 'a')
}
