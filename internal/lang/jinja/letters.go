package jinja

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Python maps case by Unicode's full rules, under which one letter may become two. Go's strings package does not.

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf })
}

func lower(s string) string {
	if isASCII(s) {
		return strings.ToLower(s)
	}
	return cases.Lower(language.Und).String(s)
}

func upper(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Upper(language.Und).String(s)
}

func titleCase(s string) string {
	if isASCII(s) {
		return strings.ToUpper(s)
	}
	return cases.Title(language.Und).String(s)
}

func caseFold(s string) string { return cases.Fold().String(s) }
func isCased(r rune) bool      { return unicode.IsUpper(r) || unicode.IsLower(r) || unicode.IsTitle(r) }

func isLower(s string) bool { return onlyInCase(s, unicode.IsLower) }
func isUpper(s string) bool { return onlyInCase(s, unicode.IsUpper) }

// onlyInCase reports whether s has letters with a case, and all in that one.
func onlyInCase(s string, is func(rune) bool) bool {
	return strings.ContainsFunc(s, is) && !strings.ContainsFunc(s, func(r rune) bool { return isCased(r) && !is(r) })
}

// isTitle reports whether s has words, and the first letter of each is its only capital.
func isTitle(s string) bool {
	inWord := false
	for _, r := range s {
		if isCased(r) && unicode.IsLower(r) != inWord {
			return false
		}
		inWord = isCased(r)
	}
	return strings.ContainsFunc(s, isCased)
}

func swapCase(s string) string {
	return strings.Join(Map(strings.Split(s, ""), func(letter string) string {
		if isLower(letter) {
			return upper(letter)
		} else if isUpper(letter) {
			return lower(letter)
		}
		return letter
	}), "")
}

// recase gives first the first character of each word, and puts the rest in lower case. A word ends after a character
// for which ends holds.
func recase(s string, first func(string) string, ends func(rune) bool) string {
	var out strings.Builder
	for s != "" {
		_, head := utf8.DecodeRuneInString(s)
		end := len(s)
		if at := strings.IndexFunc(s, ends); at >= 0 {
			_, size := utf8.DecodeRuneInString(s[at:])
			end = at + size
		}
		out.WriteString(first(s[:head]) + lower(s[head:end]))
		s = s[end:]
	}
	return out.String()
}

func capitalize(s string) string { return recase(s, titleCase, func(rune) bool { return false }) }
func title(s string) string      { return recase(s, titleCase, func(r rune) bool { return !isCased(r) }) }

// isDigit is true of raised, lowered and circled digits too.
func isDigit(r rune) bool {
	return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉⓪①②③④⑤⑥⑦⑧⑨", r)
}

// asciiDigits replaces the decimal digits of other scripts, each of which has its ten in a row.
func asciiDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf || !unicode.IsDigit(r) {
			return r
		}
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}, s)
}
