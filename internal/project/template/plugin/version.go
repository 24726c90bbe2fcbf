package plugin

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// VersionPart reads digits as a number and leaves anything else as it is.
func VersionPart(text string) any {
	if strings.Trim(text, "0123456789") != "" {
		return text
	}
	n, _ := jinja.ToInt("0"+text, 10)
	return n
}

// LooseVersion cuts a version into numbers and words, so that the tuple sorts as the version does.
func LooseVersion(text string) (key value.Tuple) {
	class := func(c byte) int {
		return slices.Index([]bool{c >= '0' && c <= '9', c >= 'a' && c <= 'z', c == '.'}, true)
	}
	for start, end := 0, 1; start < len(text); end++ {
		if end == len(text) || class(text[end]) != class(text[start]) {
			if text[start] != '.' {
				key = append(key, VersionPart(text[start:end]))
			}
			start = end
		}
	}
	return key
}
