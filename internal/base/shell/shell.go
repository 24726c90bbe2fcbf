// Package shell splits and quotes command lines by the rules of a POSIX shell, as Python's shlex applies them.
//
// github.com/google/shlex differs: it takes # for a comment, and drops every backslash inside double quotes.
package shell

import (
	"errors"
	"strings"
)

// The ways in which a command line can be unfinished. Programs match Python's wording.
var (
	ErrOpenQuote = errors.New("No closing quotation")
	ErrEscape    = errors.New("No escaped character")
)

// Split cuts a line into words, removing quotes and backslashes. It expands nothing and knows no comments.
func Split(line string) ([]string, error) {
	var (
		words  []string
		word   []byte
		inWord bool
		quote  byte
	)
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return nil, ErrEscape
			}
			if quote == '"' && line[i] != '"' && line[i] != '\\' {
				word = append(word, c)
			}
			word, inWord = append(word, line[i]), true
		case quote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			quote, inWord = c, true
		case strings.IndexByte(" \t\r\n", c) < 0:
			word, inWord = append(word, c), true
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if quote != 0 {
		return nil, ErrOpenQuote
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, nil
}

// Quote returns text that a shell reads back as the one word given.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, needsQuotes) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
}

func needsQuotes(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("_@%+=:,./-", r)
	return !plain
}

// Join is the reverse of [Split].
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Unquote takes off the quotes that enclose a whole text, as Ansible does with values and paths. It reads no escapes.
func Unquote(text string) string {
	if last := len(text) - 1; last > 0 && (text[0] == '"' || text[0] == '\'') && text[last] == text[0] && text[last-1] != '\\' {
		return text[1:last]
	}
	return text
}
