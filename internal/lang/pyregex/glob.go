package pyregex

import (
	"slices"
	"strings"
)

// IsGlob reports whether s holds a wildcard.
func IsGlob(s string) bool { return strings.ContainsAny(s, "*?[") }

// Fnmatch reports whether the whole of name matches a shell pattern, as Python's fnmatch does on POSIX: `*` also
// matches slashes and leading dots, `[!x]` negates, and a backslash is an ordinary character.
func Fnmatch(pattern, name string) bool {
	if !IsGlob(pattern) {
		return pattern == name
	}
	glob, text := []rune(pattern), []rune(name)
	g, t, starG, starT := 0, 0, -1, 0
	for t < len(text) {
		if g < len(glob) && glob[g] == '*' {
			g++
			starG, starT = g, t
		} else if size, ok := matchOne(glob[g:], text[t]); ok {
			g, t = g+size, t+1
		} else if starG >= 0 {
			starT++
			g, t = starG, starT
		} else {
			return false
		}
	}
	return strings.Trim(string(glob[g:]), "*") == ""
}

// matchOne matches the first element of glob, and says how long that is.
func matchOne(glob []rune, r rune) (size int, ok bool) {
	if len(glob) == 0 {
		return 0, false
	}
	if glob[0] != '[' {
		return 1, glob[0] == '?' || glob[0] == r
	}
	start := 1
	negate := len(glob) > 1 && glob[1] == '!'
	if negate {
		start++
	}
	length := slices.Index(glob[min(start+1, len(glob)):], ']') + 1
	if length == 0 {
		return 1, r == '['
	}
	for set := glob[start : start+length]; len(set) > 0; {
		if len(set) > 2 && set[1] == '-' {
			ok, set = ok || set[0] <= r && r <= set[2], set[3:]
		} else {
			ok, set = ok || set[0] == r, set[1:]
		}
	}
	return start + length + 1, ok != negate
}
