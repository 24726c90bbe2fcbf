// Package pyregex is Python's re: its syntax, its numbering of groups and its replacement templates.
//
// Positions are byte offsets. A byte that is not UTF-8 counts as one character and survives a substitution.
//
// Go's regexp has neither lookarounds nor references, and differs from Python in $, \b, case and empty repeats. So the
// package has its own [machine], whose time is linear in the text unless a pattern reads its groups, or has a
// lookaround or an atomic group that matches long stretches again and again. github.com/dlclark/regexp2 has
// .NET's rules, and backtracks without that bound.
package pyregex

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"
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

// TimeLimit bounds one call, so that a pattern whose time is exponential cannot hold a helper for ever.
const TimeLimit = 10 * time.Minute

// ErrTimeout says that a pattern backtracked past [TimeLimit].
var ErrTimeout = errors.New(`the regular expression ran for more than 10 minutes; look for nested repetition before a reference, as in (a+)+\1`)

// Regexp is a compiled pattern, safe for concurrent use.
type Regexp struct {
	pattern string
	names   []string // by group number; empty where a group has none
	*program
	searchHints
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
	root, names, err := parse(pattern, flags)
	if err != nil {
		return nil, err
	}
	re := &Regexp{pattern: pattern, names: names, searchHints: searchHintsOf(root)}
	if re.program, err = compile(root, len(names)); err != nil {
		return nil, err
	}
	if cache.size.Add(1) > cacheLimit {
		cache.size.Store(0)
		cache.Clear()
	}
	cache.Store(key, re)
	return re, nil
}

// String returns the pattern.
func (re *Regexp) String() string { return re.pattern }

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return len(re.names) - 1 }

// Names returns the name of each group by its number, counting from 0. A group without a name has "".
func (re *Regexp) Names() []string { return re.names }

// Search finds the first match anywhere in s. It returns nil where there is none.
func (re *Regexp) Search(s string) (*Match, error) { return re.on(s).search(0, len(s)) }

// Match finds a match at the start of s.
func (re *Regexp) Match(s string) (*Match, error) { return re.on(s).search(0, 0) }

// FullMatch finds a match of the whole of s.
func (re *Regexp) FullMatch(s string) (*Match, error) {
	m := re.on(s)
	m.whole = true
	return m.search(0, 0)
}

// FindAll returns the first limit matches that do not overlap, or all of them if limit is 0.
func (re *Regexp) FindAll(s string, limit int) ([]*Match, error) {
	var all []*Match
	machine := re.on(s)
	m, err := machine.search(0, len(s))
	for m != nil {
		if all = append(all, m); len(all) == limit {
			break
		}
		m, err = machine.search(m.End(), len(s))
	}
	return all, err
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
