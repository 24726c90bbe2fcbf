package template

import (
	"strings"
	"sync"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// parser parses each text once.
type parser struct {
	syntax jinja.Syntax

	inlines, exprs, conditions cache[string]
	files                      cache[fileKey]
}

type fileKey struct {
	text   string
	syntax jinja.Syntax
}

type cache[K comparable] struct {
	mu     sync.RWMutex
	parsed map[K]*jinja.Template
}

func (c *cache[K]) get(key K, parse func() (*jinja.Template, error)) (*jinja.Template, error) {
	c.mu.RLock()
	t := c.parsed[key]
	c.mu.RUnlock()
	if t != nil {
		return t, nil
	}
	t, err := parse()
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parsed == nil {
		c.parsed = map[K]*jinja.Template{}
	}
	c.parsed[key] = t
	return t, nil
}

func newParser(extensions []string, warn diag.Warner) *parser {
	p := &parser{syntax: jinja.Syntax{TrimBlocks: true}}
	for _, name := range extensions {
		switch name = strings.TrimSpace(name); name {
		case "jinja2.ext.do":
			p.syntax.Do = true
		case "jinja2.ext.loopcontrols":
			p.syntax.LoopControls = true
		default:
			warn.Warnf(diag.Pos{}, "The Jinja extension '%s' is not supported: a template that uses its tags will fail.", name)
		}
	}
	return p
}

// inline parses a template that was written in YAML.
func (p *parser) inline(t *value.Template) (*jinja.Template, error) {
	parsed, err := p.inlines.get(t.Text, func() (*jinja.Template, error) {
		syntax := p.syntax
		syntax.RawStrings = true
		text, err := readHeader(t.Text, &syntax)
		if err != nil {
			return nil, err
		}
		return jinja.Parse(text, syntax)
	})
	if err != nil {
		return nil, jinja.Source{Pos: t.Pos}.Describe(err, "template")
	}
	return parsed, nil
}

func (p *parser) expr(text string, pos diag.Pos, embed bool) (*jinja.Template, error) {
	known := &p.exprs
	if embed {
		known = &p.conditions
	}
	parsed, err := known.get(text, func() (*jinja.Template, error) { return jinja.ParseExpr(text, embed) })
	if err == nil {
		return parsed, nil
	}
	noun := "expression"
	if value.HasMarkup(text) {
		noun += ". Template delimiters are not supported in expressions"
	}
	return nil, jinja.Source{Pos: pos}.Describe(err, noun)
}

// file parses the text of a file, which starts on some line of it.
func (p *parser) file(text string, start diag.Pos, syntax jinja.Syntax) (source jinja.Source, err error) {
	source = jinja.Source{Pos: start, Whole: true}
	source.Template, err = p.files.get(fileKey{text, syntax}, func() (*jinja.Template, error) { return jinja.Parse(text, syntax) })
	if err != nil {
		return source, source.Describe(err, "template")
	}
	return source, nil
}

// headedFile is file for text that may start with a header, which changes the syntax.
func (p *parser) headedFile(whole string, start diag.Pos, syntax *jinja.Syntax) (jinja.Source, error) {
	text, err := readHeader(whole, syntax)
	if err != nil {
		return jinja.Source{}, jinja.Source{Pos: start}.Describe(err, "template")
	}
	if len(text) < len(whole) {
		start.Line++
	}
	return p.file(text, start, *syntax)
}

// readHeader applies a first line such as "#jinja2: trim_blocks: False" and returns the text after it.
func readHeader(text string, syntax *jinja.Syntax) (string, error) {
	header, found := strings.CutPrefix(text, "#jinja2:")
	if !found {
		return text, nil
	}
	bad := func(why string) (string, error) { return "", &jinja.SyntaxError{Line: 1, Msg: why} }
	header, text, found = strings.Cut(header, "\n")
	if !found {
		return bad("Missing newline after '#jinja2:' override.")
	}
	for pair := range strings.SplitSeq(header, ",") {
		key, literal, found := strings.Cut(pair, ":")
		if !found {
			return bad("Missing key-value separator `:` in '#jinja2:' override pair " + value.Repr(pair) + ".")
		}
		v, ok := value.Literal(strings.TrimSpace(literal))
		if key = strings.TrimSpace(key); !ok || !setSyntax(syntax, key, v) {
			return bad("Invalid '#jinja2:' override " + value.Repr(key) + " with the value " + strings.TrimSpace(literal) + ".")
		}
	}
	return text, nil
}

// setSyntax sets an option by Jinja's name for it. It reports false for an unknown name or an unfit value.
func setSyntax(s *jinja.Syntax, name string, v any) (ok bool) {
	switch option := map[string]any{
		"variable_start_string": &s.VariableStart, "variable_end_string": &s.VariableEnd,
		"block_start_string": &s.BlockStart, "block_end_string": &s.BlockEnd,
		"comment_start_string": &s.CommentStart, "comment_end_string": &s.CommentEnd,
		"line_statement_prefix": &s.LineStatement, "line_comment_prefix": &s.LineComment, "newline_sequence": &s.Newline,
		"trim_blocks": &s.TrimBlocks, "lstrip_blocks": &s.LstripBlocks, "keep_trailing_newline": &s.KeepTrailingNewline,
	}[name].(type) {
	case *string:
		*option, ok = v.(string)
		return ok || v == nil
	case *bool:
		*option, ok = value.Bool(v)
	}
	return ok
}
