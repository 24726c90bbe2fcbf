package yaml

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/muster/muster/internal/base/diag"
)

const failurePrefix = "YAML parsing failed: "

func failf(pos diag.Pos, format string, args ...any) *diag.Error {
	return diag.Errorf("", pos, failurePrefix+format, args...)
}

// sourceLine returns a line, counted from 1, and the offset at which it starts.
func sourceLine(data []byte, number int) (string, int) {
	offset := 0
	for line := range bytes.Lines(data) {
		if number--; number == 0 {
			return strings.TrimRight(string(line), "\r\n"), offset
		}
		offset += len(line)
	}
	return "", offset
}

// repair rewrites what the parser refuses and PyYAML accepts into a form with the same meaning. It returns nil for
// any other problem.
func repair(data []byte, problem *goyaml.LoadError) []byte {
	line, offset := sourceLine(data, problem.Mark.Line)
	splice := func(old, replacement string) []byte {
		return slices.Concat(data[:offset], []byte(replacement), data[offset+len(old):])
	}
	rest := fromColumn(line, problem.Mark.Column)
	switch offset += len(line) - len(rest); {
	case strings.Contains(problem.Message, "comment without preceding whitespace"):
		return splice("", " ")
	case len(rest) > 1 && rest[0] == '-' && strings.ContainsRune(",]}", rune(rest[1])): // as in [cat, -]
		return splice("-", "'-'")
	case strings.HasPrefix(rest, "%YAML 1.2"):
		return splice("%YAML 1.2", "%YAML 1.1")
	}
	return nil
}

// spaceKeyMarks puts a space after each ? that starts an entry in brackets, as in [?word]. PyYAML takes that for the mark
// of a key, and the parser for a part of the word. It returns nil where there is none.
func spaceKeyMarks(data []byte, documents []*goyaml.Node) (spaced []byte) {
	var lines []int
	done := 0
	var visit func(parent *goyaml.Node)
	visit = func(parent *goyaml.Node) {
		for i, n := range parent.Content {
			startsEntry := parent.Style&goyaml.FlowStyle != 0 && (parent.Kind == goyaml.SequenceNode || i%2 == 0)
			if visit(n); !startsEntry || n.Kind != goyaml.ScalarNode || n.Style != 0 || !strings.HasPrefix(n.Value, "?") {
				continue
			}
			if lines == nil {
				lines = lineOffsets(data)
			}
			start := lines[min(n.Line, len(lines))-1]
			line, _ := sourceLine(data[start:], 1)
			rest := fromColumn(line, n.Column)
			if at := start + len(line) - len(rest) + 1; strings.HasPrefix(rest, "?") && at > done {
				spaced, done = append(append(spaced, data[done:at]...), ' '), at
			}
		}
	}
	for _, document := range documents {
		visit(document)
	}
	if spaced == nil {
		return nil
	}
	return append(spaced, data[done:]...)
}

// fromColumn returns the rest of a line from a character, counted from 1.
func fromColumn(line string, column int) string {
	for offset := range line {
		if column--; column <= 0 {
			return line[offset:]
		}
	}
	return ""
}

func explain(data []byte, file string, problem *goyaml.LoadError) error {
	if problem.Stage == goyaml.ReaderStage {
		return failf(firstUnreadable(data, file), "%s.", capitalize(problem.Message)).
			WithHint("The file must be UTF-8 text without control characters.")
	}
	pos := diag.Pos{File: file, Line: problem.Mark.Line, Col: problem.Mark.Column}
	return advise(data, failf(pos, "%s.", capitalize(strings.TrimSpace(problem.ContextMsg+" "+problem.Message))))
}

func capitalize(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + s[size:]
}

func firstUnreadable(data []byte, file string) diag.Pos {
	at := bytes.IndexFunc(data, func(r rune) bool {
		return r == utf8.RuneError || unicode.IsControl(r) && !strings.ContainsRune("\t\r\n\u0085", r)
	})
	if at < 0 {
		return diag.Pos{File: file}
	}
	start := bytes.LastIndexByte(data[:at], '\n') + 1
	return diag.Pos{File: file, Line: bytes.Count(data[:at], []byte("\n")) + 1, Col: utf8.RuneCount(data[start:at]) + 1}
}

// linePrefix matches the indentation, list dashes and key that come before a line's value.
var linePrefix = lazyPattern(`(\s*(?:-\s+)*(?:[\w.\-/]+:\s+)?).*`)

// advise replaces the parser's words by the likely cause, where the line shows one of the usual mistakes.
func advise(data []byte, err *diag.Error) *diag.Error {
	line, _ := sourceLine(data, err.Pos.Line)
	m := linePrefix().FindStringSubmatch(line)
	if m == nil {
		return err
	}
	prefix, text := m[1], strings.TrimSpace(line[len(m[1]):])
	blame := func(offset int, cause, hint string) *diag.Error {
		err.Pos.Col, err.Err = utf8.RuneCountInString(line[:offset])+1, errors.New(failurePrefix+cause)
		return err.WithHint(hint)
	}
	quoted := strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'")
	colon := strings.Index(text+" ", ": ")
	switch {
	case strings.Contains(prefix, "\t"):
		return blame(strings.IndexByte(line, '\t'), "Tabs are usually invalid in YAML.", "Indent with spaces.")
	case strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "{%"):
		return blame(len(prefix), "This may be an issue with missing quotes around a template block.",
			`A value that starts with '{' is a YAML mapping. Quote all of it: key: "{{ name }}"`)
	case quoted && text[len(text)-1] != text[0] && colon < 0:
		return blame(len(prefix), "Values starting with a quote must end with the same quote.",
			`Put the other kind of quote around all of it: when: '"a" in b'`)
	case quoted && strings.Count(text, text[:1]) > 2 && colon < 0:
		return blame(len(prefix), "Values starting with a quote must end with the same quote, and not contain that quote.",
			`Put the other kind of quote around all of it: when: '"a" in "abc"'`)
	case !quoted && colon >= 0 && strings.Contains(prefix, ":") && strings.IndexAny(text, "[{") != 0:
		return blame(len(prefix)+colon, "Colons in unquoted values must be followed by a non-space character.",
			`Quote all of the value: msg: "note: done"`)
	}
	return err
}
