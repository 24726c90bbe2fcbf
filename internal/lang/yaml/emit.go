package yaml

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// emitter lays nodes out. A different line break in a rendered file would report a change on every host, so each
// decision here is the one that libyaml takes.
type emitter struct {
	Style
	out strings.Builder

	column, margin int
	flowDepth      int
	afterSpace     bool // the last thing written separates tokens
	onlyIndent     bool // the line has only spaces and the indicators of block collections so far
	openEnded      bool // the last scalar keeps its trailing line breaks, so the document's end must be marked
}

// place is where a node stands.
type place uint8

const (
	elsewhere place = iota
	inMapping
	asSimpleKey
)

// maxSimpleKey is the longest key, in bytes, that is written without "? ".
const maxSimpleKey = 128

func emit(root *node, style Style) string {
	e := emitter{Style: style, margin: -1, afterSpace: true, onlyIndent: true}
	if e.Indent < 2 || e.Indent > 9 {
		e.Indent = 2
	}
	if e.Width < 0 {
		e.Width = math.MaxInt
	} else if e.Width <= 2*e.Indent {
		e.Width = 80
	}
	if e.LineBreak != "\r\n" && e.LineBreak != "\r" {
		e.LineBreak = "\n"
	}
	if e.ExplicitStart || e.Canonical {
		e.word("---")
	}
	if e.Canonical {
		e.startLine()
	}
	e.node(root, elsewhere)
	if e.startLine(); e.ExplicitEnd || e.openEnded {
		e.word("...")
		e.startLine()
	}
	return e.out.String()
}

func (e *emitter) write(s string) {
	e.out.WriteString(s)
	e.column += utf8.RuneCountInString(s)
}

// attach writes a token directly after the last one.
func (e *emitter) attach(token string) {
	e.write(token)
	e.afterSpace, e.onlyIndent = false, false
}

// word writes a token, apart from the last one.
func (e *emitter) word(token string) {
	if !e.afterSpace {
		e.write(" ")
	}
	e.attach(token)
}

// bullet starts a line with an indicator after which a nested block collection may go on.
func (e *emitter) bullet(indicator string) {
	e.startLine()
	e.word(indicator)
	e.onlyIndent = true
}

func (e *emitter) breakLine() {
	e.out.WriteString(e.LineBreak)
	e.column = 0
}

// startLine moves to the margin, on a new line unless this one has nothing but indentation.
func (e *emitter) startLine() {
	margin := max(e.margin, 0)
	if !e.onlyIndent || e.column > margin || e.column == margin && !e.afterSpace {
		e.breakLine()
	}
	e.write(strings.Repeat(" ", margin-e.column))
	e.afterSpace, e.onlyIndent = true, true
}

func (e *emitter) node(n *node, at place) {
	outer := e.margin
	defer func() { e.margin = outer }()
	if n.isCollection() && !n.flow && e.flowDepth == 0 && !e.Canonical && len(n.children) > 0 {
		e.block(n, at)
		return
	}
	e.margin = max(outer, 0) + e.Indent
	if n.isCollection() {
		e.flow(n, outer)
	} else {
		e.scalar(n, at)
	}
}

func (e *emitter) block(n *node, at place) {
	switch {
	case e.margin < 0:
		e.margin = 0
	case n.tag == "!!map" || at == elsewhere || e.onlyIndent: // a list under a key is not indented
		e.margin += e.Indent
	}
	if n.tag == "!!seq" {
		for _, item := range n.children {
			e.bullet("-")
			e.node(item, elsewhere)
		}
		return
	}
	for pair := range slices.Chunk(n.children, 2) {
		if e.isSimpleKey(pair[0]) {
			e.startLine()
			e.node(pair[0], asSimpleKey)
			e.attach(":")
		} else {
			e.bullet("?")
			e.node(pair[0], inMapping)
			e.bullet(":")
		}
		e.node(pair[1], inMapping)
	}
}

func (e *emitter) isSimpleKey(n *node) bool {
	if n.isCollection() {
		return len(n.children) == 0
	}
	return !strings.ContainsFunc(n.text, isBreak) && len(n.text)+len(e.requiredTag(n)) <= maxSimpleKey
}

func (e *emitter) flow(n *node, outerMargin int) {
	brackets, stride := "[]", 1
	if n.tag == "!!map" {
		brackets, stride = "{}", 2
	}
	if e.Canonical {
		e.word(n.tag)
	}
	e.word(brackets[:1])
	e.afterSpace = true
	e.flowDepth++
	for i := 0; i < len(n.children); i += stride {
		if i > 0 {
			e.attach(",")
		}
		if e.wrap(); stride == 1 {
			e.node(n.children[i], elsewhere)
		} else {
			e.flowPair(n.children[i], n.children[i+1])
		}
	}
	e.flowDepth--
	if e.margin = outerMargin; e.Canonical && len(n.children) > 0 {
		e.attach(",")
		e.startLine()
	}
	e.attach(brackets[1:])
}

func (e *emitter) wrap() {
	if e.Canonical || e.column > e.Width {
		e.startLine()
	}
}

func (e *emitter) flowPair(key, v *node) {
	if !e.Canonical && e.isSimpleKey(key) {
		e.node(key, asSimpleKey)
		e.attach(":")
	} else {
		e.word("?")
		e.node(key, inMapping)
		e.wrap()
		e.word(":")
	}
	e.node(v, inMapping)
}
