package pyregex

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/lang/value"
)

type kind uint8

const (
	sequence    kind = iota
	alternation      // of the subs
	character        // one of set; char, if that is not 0, is the only one
	anchor           // char is one of ^ $ A Z b B
	capture          // group
	repetition       // from min to max times, lazy or not
	atomicGroup
	lookaround // behind or not, negated or not
	reference  // to group
	condition  // on group, with two subs
)

// node is a part of a pattern.
type node struct {
	kind                  kind
	subs                  []*node
	set                   *set
	char                  rune
	flags                 Flags
	group, min, max       int
	lazy, behind, negated bool
	// shortest and longest bound the characters that it matches.
	shortest, longest int
}

const (
	unbounded = math.MaxInt32
	maxDepth  = 1000
)

type parser struct {
	rest  string
	flags Flags
	names []string
	// groups has each group once it is closed.
	groups []*node
	depth  int
	// lastAsked is the greatest group that a condition asks about, which may come later in the pattern.
	lastAsked int
	// begun is true once it is too late for global flags.
	begun bool
	// at is what was left of the pattern where the current item began.
	at int
}

func parse(pattern string, flags Flags) (*node, []string, error) {
	p := parser{rest: pattern, flags: flags, names: []string{""}, groups: []*node{nil}}
	root, err := p.alternatives()
	switch {
	case err != nil:
	case p.rest != "":
		p.at, err = len(p.rest), errors.New("unbalanced parenthesis")
	case p.lastAsked >= len(p.names):
		err = fmt.Errorf("invalid group reference %d", p.lastAsked)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%w at position %d", err, len(pattern)-p.at)
	}
	return root, p.names, nil
}

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	r, size := value.DecodeRune(p.rest)
	p.rest = p.rest[size:]
	return r
}

func (p *parser) until(end string) (string, error) {
	text, rest, found := strings.Cut(p.rest, end)
	if p.rest = rest; !found {
		return "", fmt.Errorf("missing %s, unterminated name", end)
	}
	return text, nil
}

func (p *parser) alternatives() (*node, error) {
	n := &node{kind: alternation, shortest: unbounded}
	for more := true; more; more = p.take("|") {
		sub, err := p.sequence()
		if err != nil {
			return nil, err
		}
		n.subs, n.shortest, n.longest = append(n.subs, sub), min(n.shortest, sub.shortest), max(n.longest, sub.longest)
		p.begun = true
	}
	return n, nil
}

func (p *parser) sequence() (*node, error) {
	n, repeated := &node{}, false
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
		p.at = len(p.rest)
		least, most, isRepeat := p.quantifier()
		last := len(n.subs) - 1
		switch {
		case !isRepeat:
			item, err := p.item()
			if err != nil {
				return nil, err
			} else if item != nil {
				n.subs, repeated, p.begun = append(n.subs, item), false, true
			}
		case last < 0 || n.subs[last].kind == anchor:
			return nil, errors.New("nothing to repeat")
		case repeated:
			return nil, errors.New("multiple repeat")
		case least > most:
			return nil, errors.New("min repeat greater than max repeat")
		default:
			n.subs[last], repeated = p.repeat(n.subs[last], least, most), true
		}
	}
	for _, sub := range n.subs {
		n.shortest, n.longest = capped(int64(n.shortest)+int64(sub.shortest)), capped(int64(n.longest)+int64(sub.longest))
	}
	return n, nil
}

func capped(n int64) int { return int(min(n, unbounded)) }

// quantifier reads *, +, ? or counts in braces. Any other brace is an ordinary character.
func (p *parser) quantifier() (least, most int, found bool) {
	switch {
	case p.take("*"):
		return 0, unbounded, true
	case p.take("+"):
		return 1, unbounded, true
	case p.take("?"):
		return 0, 1, true
	case p.rest[0] != '{':
		return 0, 0, false
	}
	body, after, closed := strings.Cut(p.rest[1:], "}")
	low, high, isRange := strings.Cut(body, ",")
	if !closed || body == "" || strings.Trim(low+high, "0123456789") != "" {
		return 0, 0, false
	}
	count := func(text string) int {
		n, _ := strconv.ParseInt(text, 10, 32) // none is 0, and too great a one is unbounded
		return int(n)
	}
	switch p.rest = after; {
	case !isRange:
		return count(low), count(low), true
	case high == "":
		return count(low), unbounded, true
	}
	return count(low), count(high), true
}

func (p *parser) repeat(sub *node, least, most int) *node {
	n := &node{kind: repetition, subs: []*node{sub}, min: least, max: most, lazy: p.take("?"),
		shortest: capped(int64(sub.shortest) * int64(least)), longest: capped(int64(sub.longest) * int64(most))}
	if !n.lazy && p.take("+") {
		return wrap(atomicGroup, n)
	}
	return n
}

func wrap(k kind, sub *node) *node {
	return &node{kind: k, subs: []*node{sub}, shortest: sub.shortest, longest: sub.longest}
}

// item returns nil for what matches nothing, such as a comment.
func (p *parser) item() (*node, error) {
	switch r := p.next(); {
	case p.flags&Verbose != 0 && r == '#':
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	case p.flags&Verbose != 0 && strings.ContainsRune(" \t\n\r\v\f", r):
	case r == '\\':
		return p.escape()
	case r == '[':
		return p.class()
	case r == '(':
		return p.group()
	case r == '^' || r == '$':
		return &node{kind: anchor, char: r, flags: p.flags}, nil
	case r == '.' && p.flags&DotAll != 0:
		return p.oneOf(&set{negated: true}), nil
	case r == '.':
		return p.oneOf(&set{negated: true, ranges: [][2]rune{{'\n', '\n'}}}), nil
	default:
		return p.literal(r), nil
	}
	return nil, nil
}

// group reads what follows an opening parenthesis.
func (p *parser) group() (*node, error) {
	for _, opening := range []string{"?=", "?!", "?<=", "?<!"} {
		if p.take(opening) {
			return p.lookaround(strings.Contains(opening, "<"), strings.Contains(opening, "!"))
		}
	}
	switch {
	case p.take("?#"):
		_, err := p.until(")")
		return nil, err
	case p.take("?>"):
		return p.body(atomicGroup, p.flags)
	case p.take("?("):
		return p.condition()
	case p.take("?P="):
		name, err := p.until(")")
		if err != nil {
			return nil, err
		}
		return p.reference(name)
	case p.take("?P<"):
		name, err := p.until(">")
		odd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		if err != nil {
			return nil, err
		} else if slices.Contains(p.names, name) || isDigit(name[0]) || strings.ContainsFunc(name, odd) {
			return nil, fmt.Errorf("bad or repeated group name '%s'", name)
		}
		return p.capture(name)
	case p.take("?"):
		return p.inlineFlags()
	}
	return p.capture("")
}

// body reads the rest of a group, in which flags hold.
func (p *parser) body(k kind, flags Flags) (*node, error) {
	outer, at := p.flags, p.at
	if p.flags, p.begun, p.depth = flags, true, p.depth+1; p.depth > maxDepth {
		return nil, fmt.Errorf("groups are nested more than %d deep", maxDepth)
	}
	sub, err := p.alternatives()
	if err != nil {
		return nil, err
	}
	if p.flags, p.at, p.depth = outer, at, p.depth-1; !p.take(")") {
		return nil, errors.New("missing ), unterminated subpattern")
	}
	return wrap(k, sub), nil
}

func (p *parser) capture(name string) (*node, error) {
	group := len(p.names)
	p.names, p.groups = append(p.names, name), append(p.groups, nil)
	n, err := p.body(capture, p.flags)
	if err == nil {
		n.group, p.groups[group] = group, n
	}
	return n, err
}

func (p *parser) lookaround(behind, negated bool) (*node, error) {
	n, err := p.body(lookaround, p.flags)
	if err != nil {
		return nil, err
	} else if behind && n.shortest != n.longest {
		return nil, errors.New("look-behind requires fixed-width pattern")
	}
	n.behind, n.negated, n.shortest, n.longest = behind, negated, 0, 0
	return n, nil
}

func (p *parser) reference(name string) (*node, error) {
	group, err := groupNumber(p.names, name)
	if err != nil {
		return nil, err
	}
	target := p.groups[group]
	if target == nil {
		return nil, errors.New("cannot refer to an open group")
	}
	return &node{kind: reference, group: group, flags: p.flags, shortest: target.shortest, longest: target.longest}, nil
}

func (p *parser) condition() (*node, error) {
	name, err := p.until(")")
	if err != nil {
		return nil, err
	}
	group, err := strconv.Atoi(name)
	if err != nil {
		group = slices.Index(p.names, name)
	}
	if p.lastAsked = max(p.lastAsked, group); group <= 0 {
		return nil, fmt.Errorf("unknown group name '%s'", name)
	}
	n, err := p.body(condition, p.flags)
	if err != nil {
		return nil, err
	}
	switch n.group, n.subs = group, n.subs[0].subs; len(n.subs) {
	case 1:
		n.subs, n.shortest = append(n.subs, &node{}), 0
	case 2:
	default:
		return nil, errors.New("conditional backref with more than two branches")
	}
	return n, nil
}

func (p *parser) inlineFlags() (*node, error) {
	flags, negate := p.flags, false
	for p.rest != "" {
		r := p.next()
		switch letter := strings.IndexRune("imsxa", r); {
		case letter >= 0:
			flag := []Flags{IgnoreCase, Multiline, DotAll, Verbose, ASCII}[letter]
			if flags |= flag; negate {
				flags &^= flag
			}
		case r == 'u':
			flags &^= ASCII
		case r == 'L':
		case r == '-':
			negate = true
		case r == ':':
			return p.body(sequence, flags)
		case r == ')' && !p.begun:
			p.flags = flags
			return nil, nil
		case r == ')':
			return nil, errors.New("global flags not at the start of the expression")
		default:
			return nil, fmt.Errorf("unknown extension ?%c", r)
		}
	}
	return nil, errors.New("unexpected end of pattern")
}
