package jinja

import (
	"cmp"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/lang/value"
)

type tokenKind int

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenPrint
	tokenPrintEnd
	tokenBlock
	tokenBlockEnd
	tokenName
	tokenString
	tokenNumber
	tokenOperator
	tokenComment // this and the next two only mark an opening; they never reach the parser
	tokenLineStatement
	tokenLineComment
)

type token struct {
	kind   tokenKind
	text   string
	number any
	line   int
}

func (t token) String() string {
	switch t.kind {
	case tokenEOF:
		return "end of template"
	case tokenPrintEnd:
		return "end of print statement"
	case tokenBlockEnd:
		return "end of statement block"
	case tokenString:
		return "string"
	}
	return t.text
}

type lexer struct {
	Syntax
	source   string
	at, line int
	tokens   []token
	brackets []byte
}

func lexExpr(source string) []token {
	l := lexer{source: source, line: 1, Syntax: Syntax{Newline: "\n"}}
	for l.skipSpace(); l.rest() != ""; l.skipSpace() {
		l.token(false)
	}
	l.emit(tokenEOF, "")
	return l.tokens
}

func lexTemplate(source string, s Syntax) []token {
	s.VariableStart, s.VariableEnd = cmp.Or(s.VariableStart, "{{"), cmp.Or(s.VariableEnd, "}}")
	s.BlockStart, s.BlockEnd = cmp.Or(s.BlockStart, "{%"), cmp.Or(s.BlockEnd, "%}")
	s.CommentStart, s.CommentEnd = cmp.Or(s.CommentStart, "{#"), cmp.Or(s.CommentEnd, "#}")
	l := lexer{Syntax: s, source: source, line: 1}
	for l.rest() != "" {
		l.markup()
	}
	l.emit(tokenEOF, "")
	return l.tokens
}

func (l *lexer) rest() string { return l.source[l.at:] }

func (l *lexer) advance(n int) string {
	text := l.rest()[:n]
	l.at += n
	l.line += strings.Count(text, "\n")
	return text
}

func (l *lexer) take(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.advance(len(prefix))
	}
	return found
}

func (l *lexer) skipSpace() {
	l.advance(len(l.rest()) - len(strings.TrimLeftFunc(l.rest(), isSpace)))
}

func (l *lexer) emit(kind tokenKind, text string) {
	l.tokens = append(l.tokens, token{kind: kind, text: text, line: l.line})
}

// opening finds the next piece of markup: where it starts, the size of its delimiter, and its kind.
func (l *lexer) opening() (at, size int, kind tokenKind) {
	rest := l.rest()
	delimiters := [...]string{l.VariableStart, l.BlockStart, l.CommentStart, l.LineStatement, l.LineComment}
	kinds := [...]tokenKind{tokenPrint, tokenBlock, tokenComment, tokenLineStatement, tokenLineComment}
	for ; at < len(rest); at++ {
		for i, d := range delimiters {
			if len(d) > size && rest[at] == d[0] && strings.HasPrefix(rest[at:], d) &&
				(kinds[i] != tokenLineStatement || l.indent(l.at+at) >= 0) {
				size, kind = len(d), kinds[i]
			}
		}
		if size > 0 {
			break
		}
	}
	return at, size, kind
}

// indent counts the blanks between the start of the line and a place, or gives -1 if anything else stands there.
func (l *lexer) indent(at int) int {
	before := strings.TrimRightFunc(l.source[:at], func(r rune) bool { return r != '\n' && isSpace(r) })
	if before != "" && !strings.HasSuffix(before, "\n") {
		return -1
	}
	return at - len(before)
}

func (l *lexer) markup() {
	at, size, kind := l.opening()
	l.textBefore(at, size, kind)
	switch kind {
	case tokenComment:
		end := strings.Index(l.rest(), l.CommentEnd)
		if end < 0 {
			syntaxFailf(l.line, "Missing end of comment tag")
		}
		l.advance(len(strings.TrimRight(l.rest()[:end], "+-")))
		for !l.closing(l.CommentEnd, true) {
			l.advance(1)
		}
	case tokenLineComment:
		line, _, _ := strings.Cut(l.rest(), "\n")
		l.advance(len(line))
	case tokenLineStatement:
		l.lineStatement()
	case tokenPrint:
		l.tag(tokenPrint, l.VariableEnd)
	case tokenBlock:
		if l.keyword("raw", false) {
			l.raw()
		} else {
			l.tag(tokenBlock, l.BlockEnd)
		}
	}
}

// textBefore emits the text up to an opening delimiter, less the space that it strips, and steps past the delimiter.
func (l *lexer) textBefore(at, size int, kind tokenKind) {
	indent := l.indent(l.at + at)
	text := l.advance(at)
	l.advance(size)
	switch {
	case kind == tokenLineStatement || kind == tokenLineComment:
		text = strings.TrimRight(text, " \t\v")
	case l.take("-"):
		text = strings.TrimRightFunc(text, isSpace)
	case l.take("+"):
	case l.LstripBlocks && (kind == tokenBlock || kind == tokenComment) && indent > 0 && indent <= len(text):
		text = text[:len(text)-indent]
	}
	if text != "" {
		l.emit(tokenText, strings.ReplaceAll(text, "\n", l.Newline))
	}
}

// closing steps past a closing delimiter and the space that it strips, if one is next.
func (l *lexer) closing(end string, trims bool) bool {
	switch {
	case l.take("-" + end):
		l.skipSpace()
	case trims && l.take("+"+end):
	case !l.take(end):
		return false
	case trims && l.TrimBlocks:
		l.take("\n")
	}
	return true
}

// keyword steps past the rest of a tag if that is just one word.
func (l *lexer) keyword(word string, trims bool) bool {
	at, line := l.at, l.line
	if l.skipSpace(); l.take(word) {
		if l.skipSpace(); l.closing(l.BlockEnd, trims) {
			return true
		}
	}
	l.at, l.line = at, line
	return false
}

func (l *lexer) raw() {
	for probe := *l; ; {
		next := strings.Index(probe.rest(), l.BlockStart)
		if next < 0 {
			syntaxFailf(l.line, "Missing end of raw directive")
		}
		start := probe.at + next
		probe.advance(next + len(l.BlockStart))
		_ = probe.take("-") || probe.take("+")
		if probe.keyword("endraw", true) {
			l.textBefore(start-l.at, len(l.BlockStart), tokenBlock)
			l.at, l.line = probe.at, probe.line
			return
		}
	}
}

func (l *lexer) tag(kind tokenKind, end string) {
	l.emit(kind, "")
	for l.skipSpace(); l.rest() != ""; l.skipSpace() {
		if line := l.line; len(l.brackets) == 0 && l.closing(end, kind == tokenBlock) {
			l.tokens = append(l.tokens, token{kind: kind + 1, line: line})
			return
		}
		l.token(l.RawStrings && kind == tokenPrint)
	}
}

func (l *lexer) lineStatement() {
	l.emit(tokenBlock, "")
	for {
		line := l.line
		if l.skipSpace(); l.rest() == "" || l.line > line && len(l.brackets) == 0 {
			l.at -= max(l.indent(l.at), 0)
			l.emit(tokenBlockEnd, "")
			return
		}
		l.token(false)
	}
}

func (l *lexer) token(raw bool) {
	rest := l.rest()
	switch r, _ := utf8.DecodeRuneInString(rest); {
	case r >= '0' && r <= '9':
		l.number()
	case r == '_' || unicode.IsLetter(r):
		l.emit(tokenName, l.advance(len(rest)-len(strings.TrimLeftFunc(rest, isWord))))
	case r == '"' || r == '\'':
		l.quoted(raw)
	case len(rest) > 1 && (rest[1] == '=' && strings.ContainsRune("=!<>", r) || rest[:2] == "//" || rest[:2] == "**"):
		l.emit(tokenOperator, l.advance(2))
	case strings.ContainsRune("+-/*%~[](){}<>=.:|,;", r):
		l.balance(rest[0])
		l.emit(tokenOperator, l.advance(1))
	default:
		syntaxFailf(l.line, "unexpected char %s at %d", value.Repr(string(r)), l.at)
	}
}

func (l *lexer) balance(c byte) {
	switch last, opens := len(l.brackets)-1, strings.IndexByte("([{", c); {
	case opens >= 0:
		l.brackets = append(l.brackets, ")]}"[opens])
	case strings.IndexByte(")]}", c) < 0:
	case last < 0:
		syntaxFailf(l.line, "unexpected '%c'", c)
	case l.brackets[last] != c:
		syntaxFailf(l.line, "unexpected '%c', expected '%c'", c, l.brackets[last])
	default:
		l.brackets = l.brackets[:last]
	}
}

// digitRun returns where a run of digits, with single underscores between them, ends.
func digitRun(s string, at int, digits string) int {
	for start := at; at < len(s); at++ {
		if s[at] == '_' && at > start && at+1 < len(s) && strings.IndexByte(digits, s[at+1]) >= 0 {
			continue
		}
		if strings.IndexByte(digits, s[at]) < 0 {
			break
		}
	}
	return at
}

const decimal = "0123456789"

// floatEnd returns where the fraction and exponent after some whole digits end.
func floatEnd(s string, end int) int {
	if after := digitRun(s, end+1, decimal); after > end+1 && s[end] == '.' {
		end = after
	}
	if end+1 < len(s) && s[end]|0x20 == 'e' {
		start := end + 1
		if s[start] == '+' || s[start] == '-' {
			start++
		}
		if after := digitRun(s, start, decimal); after > start {
			end = after
		}
	}
	return end
}

func (l *lexer) number() {
	rest := l.rest()
	end := digitRun(rest, 0, decimal)
	var number any
	if after := floatEnd(rest, end); after > end && !strings.HasSuffix(l.source[:l.at], ".") {
		end = after
		number, _ = strconv.ParseFloat(strings.ReplaceAll(rest[:end], "_", ""), 64)
	} else {
		if rest[0] == '0' && len(rest) > 1 {
			end = digitRun(rest, 0, "0")
			if i := strings.IndexByte("box", rest[1]|0x20); i >= 0 {
				if after := digitRun(rest, 2, []string{"01", "01234567", decimal + "abcdefABCDEF"}[i]); after > 2 {
					end = after
				}
			}
		}
		n, _ := new(big.Int).SetString(rest[:end], 0)
		number = value.Int(n)
	}
	l.tokens = append(l.tokens, token{kind: tokenNumber, text: l.advance(end), number: number, line: l.line})
}

func (l *lexer) quoted(raw bool) {
	rest := l.rest()
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case rest[0]:
			text := strings.ReplaceAll(rest[1:i], "\n", l.Newline)
			if !raw {
				text = unescape(text, l.line)
			}
			l.emit(tokenString, text)
			l.advance(i + 1)
			return
		}
	}
	syntaxFailf(l.line, "unexpected char %s at %d", value.Repr(rest[:1]), l.at)
}

// Unescape resolves the escapes of a string as Python's source code has them.
func Unescape(s string) string { return unescape(s, 0) }

// unescape resolves Python's escapes. One that it does not know keeps its backslash.
func unescape(s string, line int) string {
	var out strings.Builder
	for {
		text, rest, found := strings.Cut(s, `\`)
		if !found || rest == "" {
			return out.String() + s
		}
		out.WriteString(text)
		size, base, skip := min(3, len(rest)-len(strings.TrimLeft(rest, "01234567"))), 8, 0
		if i := strings.IndexByte("xuU", rest[0]); i >= 0 {
			size, base, skip = 1+2<<i, 16, 1
		}
		switch short := strings.IndexByte(`abfnrtv\'"`, rest[0]); {
		case size > 0:
			code, err := strconv.ParseUint(rest[skip:min(size, len(rest))], base, 21)
			if err != nil || size > len(rest) {
				syntaxFailf(line, `truncated \%c escape`, rest[0])
			}
			out.WriteRune(rune(code))
			s = rest[size:]
		case short >= 0:
			out.WriteByte("\a\b\f\n\r\t\v\\'\""[short])
			s = rest[1:]
		case rest[0] == '\n':
			s = rest[1:]
		default:
			out.WriteByte('\\')
			s = rest
		}
	}
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }
func isWord(r rune) bool  { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }
