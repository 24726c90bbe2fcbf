// Package jinja is the Jinja template language on the values of package value.
//
// A template that writes one value gives that value and not its text. Variables are lazy: a template or a secret
// inside one is evaluated when something reads it. Nothing that a template is given is ever changed; a method such as
// append works on a copy, which the rest of that evaluation sees in place of the original.
//
// Inside an evaluation, failures unwind the stack, as they do in text/template. The bodies of filters, tests and
// functions take part in that through [Failf], [Check] and [Must], and [Run] turns it back into an error.
//
// It is written here because native results, lazy variables, Python's methods and numbers, and the tracking of secrets
// go through every step of an evaluation. They cannot be added from outside to a library that renders Go values to text.
package jinja

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Syntax says how to read a template. Empty delimiters are Jinja's usual ones.
type Syntax struct {
	VariableStart, VariableEnd string
	BlockStart, BlockEnd       string
	CommentStart, CommentEnd   string
	LineStatement, LineComment string
	Newline                    string
	TrimBlocks, LstripBlocks   bool
	KeepTrailingNewline        bool
	RawStrings                 bool // backslashes in strings between the variable delimiters stay as they are
	Do, LoopControls           bool // the extensions of those names
}

// Template is a parsed template or expression. It is safe for concurrent use.
type Template struct {
	// Variables are the names that the template reads, whether or not it also sets them.
	Variables []string
	// Refs are the filters, tests and functions that it names.
	Refs []Ref
	// Loads is true if it includes, imports or extends another template.
	Loads bool
	// Mentions say what it does with each name, in order.
	Mentions []Mention
	// Branches is true if some part of it may go unevaluated.
	Branches bool

	body     []stmt
	expr     expr // set in place of body for an expression
	blocks   map[string]*blockStmt
	ending   int // how many line feeds closed the source: a result that is text ends in as many
	newline  string
	literals []string // the fixed text, and the strings in expressions
	mutates  bool
	required []Ref // those that must exist even if they are never reached
}

// RefKind says what a [Ref] names.
type RefKind int

// The kinds of [Ref].
const (
	FilterRef RefKind = iota
	TestRef
	CallRef
)

// Ref is the use of a filter, test or function.
type Ref struct {
	Kind RefKind
	Name string
	Line int
	// Args holds the arguments by position where they are constant strings, and "" where they are not.
	Args []string
}

// SyntaxError is a mistake in the text of a template.
type SyntaxError struct {
	Line int
	Msg  string
}

func (e *SyntaxError) Error() string { return e.Msg }

func syntaxFailf(line int, format string, args ...any) {
	Check(&SyntaxError{line, fmt.Sprintf(format, args...)})
}

// Parse reads a template. Its error is a *[SyntaxError].
func Parse(source string, syntax Syntax) (*Template, error) {
	syntax.Newline = cmp.Or(syntax.Newline, "\n")
	t := &Template{newline: syntax.Newline, ending: finalFeeds(source)}
	source = normalizeNewlines(source)
	if !syntax.KeepTrailingNewline {
		source = strings.TrimSuffix(source, "\n")
	}
	return t, Try(func() {
		p := parser{tokens: lexTemplate(source, syntax), template: t, syntax: syntax}
		t.body = p.body()
		t.Variables = Distinct(p.names)
	})
}

// ParseExpr reads an expression. If embed is set, a string in it that holds markup is itself evaluated.
func ParseExpr(source string, embed bool) (*Template, error) {
	t := &Template{}
	return t, Try(func() {
		p := parser{tokens: lexExpr(normalizeNewlines(source)), template: t, embed: embed}
		if t.expr = p.expression(); p.peek().kind != tokenEOF {
			p.failf("chunk after expression")
		}
		t.Variables = Distinct(p.names)
	})
}

// Literal returns a template that gives some text, whatever that holds.
func Literal(text string) *Template { return &Template{expr: &constExpr{text}} }

func finalFeeds(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }

func normalizeNewlines(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

// Source is a template together with where it was written.
type Source struct {
	*Template
	Pos diag.Pos
	// Whole is true if the template is the whole file, so that its lines count from Pos.Line.
	Whole bool
	// Secret is true if the file is encrypted.
	Secret bool
}

// At returns the place of one of the template's lines.
func (s Source) At(line int) diag.Pos {
	if s.Whole && line > 0 {
		return diag.Pos{File: s.Pos.File, Line: s.Pos.Line + line - 1}
	}
	return s.Pos
}

// Env is what templates can reach besides their variables.
type Env interface {
	// Func returns a filter or a test, or nil. The language itself never asks for a [CallRef].
	Func(kind RefKind, name string) *Func
	// Suggest returns a hint about an unknown filter or test, or "".
	Suggest(kind RefKind, name string) string
	// Global returns a name that no variable defines.
	Global(name string) (any, bool)
	// Secrets returns what is known to be secret.
	Secrets() Secrets
	// BeforeImpure is called before each function that is [Impure].
	BeforeImpure()
	// Inline parses a template that was found in a variable, or if embedded in a string constant.
	Inline(t *value.Template, embedded bool) (*Template, error)
	// Load finds a template for include, import or extends. Its error wraps [ErrNotFound] if there is none.
	Load(s *State, name string) (Source, error)
}
