package template

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
)

// Survey is what can be told of some templates without evaluating them.
type Survey struct {
	Uses     []Use
	Mentions []Mention
	// Errors are the mistakes of syntax.
	Errors []error
}

// Mention is a variable or another template that a template names.
type Mention struct {
	Verb jinja.Verb
	Name string
	Pos  diag.Pos
	// Sure is true if every evaluation comes to it.
	Sure bool
}

func (s *Survey) add(source jinja.Source, err error) {
	if err != nil {
		s.Errors = append(s.Errors, err)
		return
	}
	for _, use := range uses(source) {
		if use.Name != "" {
			s.Uses = append(s.Uses, use)
		}
	}
	for _, m := range source.Mentions {
		if m.Verb != jinja.Read || globals()[m.Name] == nil {
			s.Mentions = append(s.Mentions, Mention{m.Verb, m.Name, source.At(m.Line), !source.Branches})
		}
	}
}

// Survey looks at the templates in v, at any depth, or if asExpr at its conditionals. Pos stands in for the places that
// are not known. What it parses, the run need not parse again.
func (e *Engine) Survey(v any, asExpr bool, pos diag.Pos) (s Survey) {
	e.parsed.visit(v, pos, asExpr, s.add)
	return s
}

// SurveyFile is [Engine.Survey] for the text of a template file. It also returns the options that a file which this
// one includes is read with.
func (e *Engine) SurveyFile(path, text string, opts FileOptions) (s Survey, _ FileOptions) {
	syntax := opts.over(e.parsed.syntax)
	if hasMarkup(text, syntax) {
		s.add(e.parsed.headedFile(text, diag.Pos{File: path, Line: 1}, &syntax))
	}
	opts.VariableStart, opts.VariableEnd, opts.BlockStart, opts.BlockEnd = syntax.VariableStart, syntax.VariableEnd, syntax.BlockStart, syntax.BlockEnd
	opts.CommentStart, opts.CommentEnd = syntax.CommentStart, syntax.CommentEnd
	return s, opts
}
