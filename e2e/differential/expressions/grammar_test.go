package expressions

import (
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/e2e/differential"
	"github.com/muster/muster/internal/lang/jinja"
)

// kind has the simplest values of one kind, and the forms that are made of other expressions.
type kind struct{ atoms, forms []string }

type grammar map[string]*kind

func readGrammar(t testing.TB) grammar {
	t.Helper()
	g := grammar{}
	var current *kind
	for line := range strings.SplitSeq(string(jinja.Must(os.ReadFile("testdata/grammar.txt"))), "\n") {
		switch heading := headingPattern.FindStringSubmatch(line); {
		case line == "" || strings.HasPrefix(line, "# "):
		case heading != nil:
			current = &kind{}
			g[heading[1]] = current
		case strings.HasPrefix(line, "= "):
			current.atoms = strings.Split(line[2:], " ; ")
		default:
			current.forms = append(current.forms, line)
		}
	}
	return g
}

var (
	headingPattern  = regexp.MustCompile(`^\[([a-z0-9]+)\]$`)
	holePattern     = regexp.MustCompile(`<([a-z][a-z0-9]+)>`)
	optionalPattern = regexp.MustCompile(`«[^«»]*»`)
	// simplePattern matches what can stand anywhere without brackets.
	simplePattern = regexp.MustCompile(`^([a-z]+|'[^']*')$`)
)

// node is an expression: some fixed pieces of text, with a child between each two.
type node struct {
	pieces   []string
	children []*node
	// statements is true of a whole template, and mistyped of a value that is not of the kind which its place asks for.
	statements, mistyped bool
	// inTag is true of an expression between {% and %}, where a backslash in quotes is an escape.
	inTag bool
}

func leaf(text string) *node { return &node{pieces: []string{text}} }

func (n *node) String() string {
	text := n.pieces[0]
	for i, child := range n.children {
		if inner := child.String(); simplePattern.MatchString(inner) {
			text += inner
		} else {
			text += "(" + inner + ")"
		}
		text += n.pieces[i+1]
	}
	return text
}

func (n *node) template() string {
	if n.statements {
		return strings.ReplaceAll(n.String(), "¶", "\n")
	}
	if n.inTag {
		return "{% set x = " + n.String() + " %}{{ x }}"
	}
	return "{{ " + n.String() + " }}"
}

func (n *node) putInTag() {
	n.inTag = true
	for _, child := range n.children {
		child.putInTag()
	}
}

// mistypeOneIn is how often a place gets a value of any type.
const mistypeOneIn = 14

// neverMistyped are the kinds in whose place any value would run as a command, or make the result or its order random.
var neverMistyped = []string{"any", "command", "seed", "shuffling", "salt", "integers"}

// generate makes a case. Every form of the grammar is as likely to be its outermost as any other.
func (g grammar) generate(random *rand.Rand) *node {
	var kinds []string
	for _, name := range slices.Sorted(maps.Keys(g)) {
		kinds = append(kinds, slices.Repeat([]string{name}, len(g[name].forms))...)
	}
	name := differential.Pick(random, kinds...)
	n := g.fill(random, differential.Pick(random, g[name].forms...), random.IntN(3))
	n.statements = name == "statements"
	for i, child := range n.children {
		if before := strings.Join(n.pieces[:i+1], ""); n.statements && strings.LastIndex(before, "{%") > strings.LastIndex(before, "{{") {
			child.putInTag()
		}
	}
	return n
}

func (g grammar) fill(random *rand.Rand, form string, depth int) *node {
	for optionalPattern.MatchString(form) {
		form = optionalPattern.ReplaceAllStringFunc(form, func(part string) string {
			return differential.Pick(random, "", strings.Trim(part, "«»"))
		})
	}
	n := &node{pieces: holePattern.Split(form, -1)}
	for _, hole := range holePattern.FindAllStringSubmatch(form, -1) {
		var child *node
		switch k := g[hole[1]]; {
		case !slices.Contains(neverMistyped, hole[1]) && random.IntN(mistypeOneIn) == 0:
			child = leaf(differential.Pick(random, g["any"].atoms...))
			child.mistyped = true
		case depth > 0 && k.forms != nil && random.IntN(3) > 0:
			child = g.fill(random, differential.Pick(random, k.forms...), depth-1)
		default:
			child = leaf(differential.Pick(random, k.atoms...))
		}
		n.children = append(n.children, child)
	}
	return n
}

// asText returns n written out, which shows a difference in a value that cannot be a template's result, such as a range.
func (n *node) asText() *node {
	text := *n
	text.pieces = slices.Clone(n.pieces)
	text.pieces[0] = "(" + text.pieces[0]
	text.pieces[len(text.pieces)-1] += ") | string"
	return &text
}

// simpler returns the expressions inside n, and then n with each of those made simpler or replaced by its value.
func (n *node) simpler(literal func(*node) (string, bool)) []*node {
	all := slices.DeleteFunc(slices.Clone(n.children), func(child *node) bool { return child.children == nil })
	all = append(all, jinja.Map(all, (*node).asText)...)
	for i, child := range n.children {
		if child.children == nil {
			continue
		}
		var others []*node
		if text, ok := literal(child); ok {
			others = append(others, &node{pieces: []string{text}, mistyped: child.hasMistyped()})
		}
		for _, other := range append(others, child.simpler(literal)...) {
			variant := *n
			variant.children = slices.Clone(n.children)
			variant.children[i] = other
			all = append(all, &variant)
		}
	}
	return all
}
