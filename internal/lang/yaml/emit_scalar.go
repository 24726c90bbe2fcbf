package yaml

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

func isBreak(r rune) bool { return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029 }

func isBlankOrEnd(r rune) bool { return r == ' ' || r == '\t' || r == 0 || isBreak(r) }

func (e *emitter) needsEscape(r rune) bool {
	if r < utf8.RuneSelf {
		return r != '\n' && (r < ' ' || r == 0x7f)
	}
	return e.ASCII || r < 0xa0 || r == 0xfeff || r > 0xfffd
}

// at returns character i, or 0 outside the text.
func at(text []rune, i int) rune {
	if i < 0 || i >= len(text) {
		return 0
	}
	return text[i]
}

// forms are the styles in which a text would read back unchanged.
type forms struct{ plain, singleQuoted, block bool }

func (e *emitter) allowedForms(text []rune) forms {
	first, last := at(text, 0), at(text, len(text)-1)
	marker := string(text[:min(3, len(text))])
	f := forms{
		plain: first != ' ' && last != ' ' && marker != "---" && marker != "..." &&
			!strings.ContainsRune("#,[]{}&*!|>'\"%@`", first) &&
			(first != '-' && first != '?' || !isBlankOrEnd(at(text, 1))),
		singleQuoted: true,
		block:        len(text) > 0 && last != ' ',
	}
	for i, r := range text {
		switch before := at(text, i-1); {
		case e.needsEscape(r), isBreak(r) && before == ' ':
			return forms{}
		case r == ' ' && isBreak(before):
			f.singleQuoted = false
		case isBreak(r), r == ':' && isBlankOrEnd(at(text, i+1)), r == '#' && isBlankOrEnd(before),
			e.flowDepth > 0 && strings.ContainsRune(",?[]{}:", r):
			f.plain = false
		}
	}
	return f
}

// requiredTag returns the tag without which a scalar would be read as another type however it is quoted.
func (e *emitter) requiredTag(n *node) string {
	if e.Canonical || n.tag != n.plainTag && n.tag != "!!str" {
		return n.tag
	}
	return ""
}

func (e *emitter) chooseStyle(n *node, text []rune, where place) byte {
	allowed := e.allowedForms(text)
	switch {
	case e.Canonical || n.style == '"':
	case n.style == '|' || n.style == '>':
		if allowed.block && e.flowDepth == 0 && where != asSimpleKey {
			return n.style
		}
	case n.style == 0 && allowed.plain && len(text) > 0 && n.tag == n.plainTag:
		return 0
	case allowed.singleQuoted:
		return '\''
	}
	return '"'
}

func (e *emitter) scalar(n *node, where place) {
	text, mayFold := []rune(n.text), where != asSimpleKey
	style := e.chooseStyle(n, text, where)
	if tag := e.requiredTag(n); tag != "" {
		e.word(tag)
	} else if style != 0 && n.tag != "!!str" {
		e.word("!")
	}
	switch style {
	case 0:
		e.word("")
		e.unescaped(text, "", mayFold)
	case '\'':
		e.word("'")
		e.unescaped(text, "'", mayFold)
	case '"':
		e.word(`"`)
		e.doubleQuoted(text, mayFold)
	default:
		e.blockScalar(text, style == '>')
	}
}

func (e *emitter) writeRune(r rune) {
	e.out.WriteRune(r)
	e.column++
	e.onlyIndent = false
}

func (e *emitter) writeBreak(r rune) {
	if r == '\n' {
		e.breakLine()
	} else {
		e.out.WriteRune(r)
	}
	e.column, e.onlyIndent = 0, true
}

// foldsAt reports whether the line is full and character i is the first of a run of spaces inside the text.
func (e *emitter) foldsAt(text []rune, i int) bool {
	return text[i] == ' ' && e.column > e.Width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// unescaped writes a plain scalar, or the rest of one in single quotes.
func (e *emitter) unescaped(text []rune, quote string, mayFold bool) {
	for i, r := range text {
		switch afterBreak := isBreak(at(text, i-1)); {
		case mayFold && e.foldsAt(text, i) && text[i+1] != ' ':
			e.startLine()
		case isBreak(r):
			if r == '\n' && !afterBreak {
				e.breakLine() // a single line break would be read as a space
			}
			e.writeBreak(r)
		default:
			if afterBreak {
				e.startLine()
			}
			if r == '\'' {
				e.write(quote)
			}
			e.writeRune(r)
		}
	}
	if isBreak(at(text, len(text)-1)) {
		e.startLine()
	}
	e.attach(quote)
}

func (e *emitter) doubleQuoted(text []rune, mayFold bool) {
	for i, r := range text {
		switch {
		case e.needsEscape(r) || isBreak(r) || r == '"' || r == '\\':
			e.attach(escape(r))
		case mayFold && e.foldsAt(text, i):
			if e.startLine(); text[i+1] == ' ' {
				e.attach(`\`)
			}
		default:
			e.writeRune(r)
		}
	}
	e.attach(`"`)
}

func escape(r rune) string {
	for i, short := range []rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u00a0\u2028\u2029") {
		if r == short {
			return `\` + `0abtnvfre"\N_LP`[i:i+1]
		}
	}
	switch {
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}

func (e *emitter) blockHeader(text []rune, folded bool) {
	header := "|"
	if folded {
		header = ">"
	}
	if text[0] == ' ' || isBreak(text[0]) {
		header += strconv.Itoa(e.Indent)
	}
	last := len(text) - 1
	e.openEnded = isBreak(text[last]) && (last == 0 || isBreak(text[last-1]))
	if e.openEnded {
		header += "+"
	} else if !isBreak(text[last]) {
		header += "-"
	}
	e.word(header)
	e.writeBreak('\n')
	e.afterSpace = true
}

func (e *emitter) blockScalar(text []rune, folded bool) {
	e.blockHeader(text, folded)
	indented := true // folding leaves the line breaks next to an indented line alone
	for i, r := range text {
		atLineStart := i == 0 || isBreak(text[i-1])
		if isBreak(r) {
			next := i
			for !atLineStart && isBreak(at(text, next)) {
				next++
			}
			if folded && r == '\n' && !atLineStart && !indented && !isBlankOrEnd(at(text, next)) {
				e.breakLine()
			}
			e.writeBreak(r)
			continue
		}
		if atLineStart {
			e.startLine()
			indented = r == ' '
		}
		if folded && !atLineStart && r == ' ' && at(text, i+1) != ' ' && e.column > e.Width {
			e.startLine()
		} else {
			e.writeRune(r)
		}
	}
}
