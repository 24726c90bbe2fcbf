// Package pyre is Python's re and fnmatch: their syntax, their numbering of groups and their replacement templates.
//
// Positions are byte offsets. A byte that is not UTF-8 counts as one character and survives a substitution. A match
// that runs longer than [TimeLimit] ends with [ErrTimeout].
package pyre

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2"
)

// Flags are those of Python's re, with its values.
type Flags int

// The flags.
const (
	IgnoreCase Flags = 2
	Multiline  Flags = 8
	DotAll     Flags = 16
	Verbose    Flags = 64
	ASCII      Flags = 256
)

// TimeLimit bounds one attempt to match.
const TimeLimit = 5 * time.Second

// ErrTimeout says that a pattern backtracked past [TimeLimit].
var ErrTimeout = errors.New("the regular expression ran for more than 5 seconds; look for nested repetition, as in (a+)+")

// Regexp is a compiled pattern, safe for concurrent use.
type Regexp struct {
	pattern string
	names   []string // by group number; empty where a group has none
	// The pattern as it is, anchored at the start, anchored at both ends, and anchored and not empty.
	search, match, full, advance func() (*regexp2.Regexp, error)
}

type cacheKey struct {
	pattern string
	flags   Flags
}

// cacheLimit bounds the cache where patterns are built from data.
const cacheLimit = 2048

var cache struct {
	sync.Map
	size atomic.Int32
}

// Compile parses a pattern, or returns the result of an earlier call.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	key := cacheKey{pattern, flags}
	if re, ok := cache.Load(key); ok {
		return re.(*Regexp), nil
	}
	source, names, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}
	re := &Regexp{
		pattern: pattern,
		names:   names,
		search:  program(source),
		match:   program(`\G` + source),
		full:    program(`\G` + source + `\z`),
		advance: program(`\G` + source + `(?!\G)`),
	}
	if _, err := re.search(); err != nil {
		return nil, fmt.Errorf("invalid regular expression %q: %w", pattern, err)
	}
	if cache.size.Add(1) > cacheLimit {
		cache.size.Store(0)
		cache.Clear()
	}
	cache.Store(key, re)
	return re, nil
}

func program(source string) func() (*regexp2.Regexp, error) {
	return sync.OnceValues(func() (*regexp2.Regexp, error) {
		re, err := regexp2.Compile(source, regexp2.None)
		if err == nil {
			re.MatchTimeout = TimeLimit
		}
		return re, err
	})
}

// String returns the pattern.
func (re *Regexp) String() string { return re.pattern }

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return len(re.names) - 1 }

// Names returns the name of each group by its number, counting from 0. A group without a name has "".
func (re *Regexp) Names() []string { return re.names }

// Search finds the first match anywhere in s. It returns nil where there is none.
func (re *Regexp) Search(s string) (*Match, error) { return re.find(re.search, newSubject(s), 0) }

// Match finds a match at the start of s.
func (re *Regexp) Match(s string) (*Match, error) { return re.find(re.match, newSubject(s), 0) }

// FullMatch finds a match of the whole of s.
func (re *Regexp) FullMatch(s string) (*Match, error) { return re.find(re.full, newSubject(s), 0) }

// FindAll returns the first limit matches that do not overlap, or all of them if limit is 0.
func (re *Regexp) FindAll(s string, limit int) ([]*Match, error) {
	var all []*Match
	text := newSubject(s)
	m, err := re.find(re.search, text, 0)
	for m != nil {
		if all = append(all, m); len(all) == limit {
			break
		}
		m, err = re.next(text, m)
	}
	return all, err
}

// next finds the match after last. After an empty match, Python tries for a longer one at the same place.
func (re *Regexp) next(text *subject, last *Match) (*Match, error) {
	at := last.endRune
	if last.Start() == last.End() {
		if m, err := re.find(re.advance, text, at); m != nil || err != nil || at == len(text.runes) {
			return m, err
		}
		at++
	}
	return re.find(re.search, text, at)
}

// Sub replaces the first count matches, or all if count is 0, by a template such as `\1` or `\g<name>`. It also
// returns how many it replaced.
func (re *Regexp) Sub(template, s string, count int) (string, int, error) {
	parts, err := re.parseTemplate(template)
	if err != nil || count < 0 {
		return s, 0, err
	}
	matches, err := re.FindAll(s, count)
	if err != nil || len(matches) == 0 {
		return s, 0, err
	}
	var out strings.Builder
	done := 0
	for _, m := range matches {
		out.WriteString(s[done:m.Start()])
		m.expand(&out, parts)
		done = m.End()
	}
	return out.String() + s[done:], len(matches), nil
}

// Split cuts s at the first limit matches, or at all if limit is 0. The text of each group comes between the pieces;
// a group that took no part gives "".
func (re *Regexp) Split(s string, limit int) ([]string, error) {
	matches, err := re.FindAll(s, limit)
	var pieces []string
	done := 0
	for _, m := range matches {
		pieces = append(pieces, s[done:m.Start()])
		for i := range re.Groups() {
			pieces = append(pieces, m.Group(i+1))
		}
		done = m.End()
	}
	return append(pieces, s[done:]), err
}

// Escape returns a pattern that matches s itself.
func Escape(s string) string {
	var out strings.Builder
	for i := range len(s) {
		if strings.IndexByte("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", s[i]) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(s[i])
	}
	return out.String()
}
