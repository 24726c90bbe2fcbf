package glob

import (
	"slices"
	"strings"
)

// HasWildcard reports whether s holds a wildcard.
func HasWildcard(s string) bool { return strings.ContainsAny(s, "*?[") }

// Match reports whether the whole of name matches a shell pattern, as Python's fnmatch does on POSIX: `*` also
// matches slashes and leading dots, `[!x]` negates, and a backslash is an ordinary character.
func Match(pattern, name string) bool {
	if !HasWildcard(pattern) {
		return pattern == name
	}
	runes, text := []rune(pattern), []rune(name)
	g, t, starG, starT := 0, 0, -1, 0
	for t < len(text) {
		if g < len(runes) && runes[g] == '*' {
			g++
			starG, starT = g, t
		} else if size, ok := matchOne(runes[g:], text[t]); ok {
			g, t = g+size, t+1
		} else if starG >= 0 {
			starT++
			g, t = starG, starT
		} else {
			return false
		}
	}
	return strings.Trim(string(runes[g:]), "*") == ""
}

// matchOne matches the first element of a pattern, and says how long that is.
func matchOne(runes []rune, r rune) (size int, ok bool) {
	if len(runes) == 0 {
		return 0, false
	}
	if runes[0] != '[' {
		return 1, runes[0] == '?' || runes[0] == r
	}
	start := 1
	negate := len(runes) > 1 && runes[1] == '!'
	if negate {
		start++
	}
	length := slices.Index(runes[min(start+1, len(runes)):], ']') + 1
	if length == 0 {
		return 1, r == '['
	}
	for set := runes[start : start+length]; len(set) > 0; {
		if len(set) > 2 && set[1] == '-' {
			ok, set = ok || set[0] <= r && r <= set[2], set[3:]
		} else {
			ok, set = ok || set[0] == r, set[1:]
		}
	}
	return start + length + 1, ok != negate
}
