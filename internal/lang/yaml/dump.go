package yaml

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// Flow says which collections are written in brackets. It is PyYAML's default_flow_style.
type Flow uint8

// The choices of flow.
const (
	Block      Flow = iota // false: only the empty ones
	FlowLeaves             // None: those that hold only scalars
	FlowAll                // true
)

// Style holds the options of PyYAML's dump. The zero Style is block layout with sorted keys and Unicode left as it is.
type Style struct {
	Flow Flow
	// Indent is from 2 to 9; anything else is 2.
	Indent int
	// Width is the column past which lines are folded: 0 is 80, and a negative one is never.
	Width int
	// Scalars is default_style: 0, or one of ' " | >.
	Scalars byte
	// LiteralLines writes each string of several lines as a | block, where YAML allows it.
	LiteralLines bool
	// LineBreak is "\r\n" or "\r"; anything else is "\n".
	LineBreak string

	Unsorted                   bool // sort_keys: false
	ASCII                      bool // allow_unicode: false
	ExplicitStart, ExplicitEnd bool
	Canonical                  bool
}

// Dump writes a value byte for byte as PyYAML does with libyaml. A template is written as its text, and an encrypted
// string as !vault. What appears twice is written twice, never as an alias.
func Dump(v any, style Style) (string, error) {
	root, err := style.represent(v, 0)
	if err != nil {
		return "", err
	}
	return emit(root, style), nil
}

// node is a value with its form decided.
type node struct {
	tag string
	// Of a scalar: its text, the style asked for, and the tag that the text would have without quotes.
	text, plainTag string
	style          byte
	// Of a collection. A mapping's children alternate between key and value.
	children []*node
	flow     bool
}

func (n *node) isCollection() bool { return n.tag == "!!seq" || n.tag == "!!map" }

func (s *Style) represent(v any, depth int) (*node, error) {
	if depth > value.MaxDepth {
		return nil, fmt.Errorf("values are nested more than %d levels deep", value.MaxDepth)
	}
	switch v := v.(type) {
	case *value.List, value.Tuple:
		return s.collection("!!seq", value.Items(v), depth)
	case *value.Dict:
		var members []any
		for _, e := range s.ordered(v.Entries()) {
			members = append(members, e.Key, e.Value)
		}
		return s.collection("!!map", members, depth)
	}
	return s.scalar(v)
}

func (s *Style) collection(tag string, members []any, depth int) (*node, error) {
	n := &node{tag: tag, flow: s.Flow != Block}
	for _, member := range members {
		child, err := s.represent(member, depth+1)
		if err != nil {
			return nil, err
		}
		if s.Flow == FlowLeaves && (child.isCollection() || child.style != 0) {
			n.flow = false
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

// ordered sorts the entries if Python can compare their keys.
func (s *Style) ordered(entries []value.Entry) []value.Entry {
	if s.Unsorted {
		return entries
	}
	canCompare := true
	sorted := slices.SortedFunc(slices.Values(entries), func(a, b value.Entry) int {
		order, ok := compareKeys(a.Key, b.Key)
		canCompare = canCompare && ok
		return order
	})
	if !canCompare {
		return entries
	}
	return sorted
}

func compareKeys(a, b any) (int, bool) {
	if order, ok := value.CompareNumbers(a, b); ok {
		return order, true
	}
	return cmp.Compare(value.Str(a), value.Str(b)), value.TypeName(a) == value.TypeName(b)
}

func (s *Style) scalar(v any) (*node, error) {
	n := &node{style: s.Scalars}
	switch v := v.(type) {
	case nil:
		n.tag, n.text = "!!null", "null"
	case bool:
		n.tag, n.text = "!!bool", strings.ToLower(value.Str(v))
	case int64, *big.Int:
		n.tag, n.text = "!!int", value.Str(v)
	case float64:
		n.tag, n.text = "!!float", formatFloat(v)
	case value.Time:
		n.tag, n.text = "!!timestamp", value.Str(v)
	case value.Bytes:
		n.tag, n.text, n.style = "!!binary", encodeLines([]byte(v)), '|'
	case *value.Vaulted:
		n.tag, n.text, n.style = "!vault", v.Ciphertext, '|'
	case string, *value.Template:
		n.tag, n.text = "!!str", value.Str(v)
		if s.LiteralLines && strings.ContainsFunc(n.text, isBreak) {
			n.style = '|'
		}
	default:
		return nil, fmt.Errorf("cannot represent an object of type %s in YAML", value.TypeName(v))
	}
	if n.plainTag = cmp.Or(implicitTag(n.text), "!!str"); n.text == "<<" || n.text == "=" {
		n.plainTag = "" // YAML 1.1 reserves these two
	}
	return n, nil
}

func formatFloat(f float64) string {
	text := value.FormatFloat(f)
	switch {
	case math.IsNaN(f):
		return ".nan"
	case math.IsInf(f, 0):
		return strings.Replace(text, "inf", ".inf", 1)
	case !strings.Contains(text, "."):
		return strings.Replace(text, "e", ".0e", 1)
	}
	return text
}

func encodeLines(data []byte) string {
	const bytesPerLine = 57
	var text []byte
	for line := range slices.Chunk(data, bytesPerLine) {
		text = append(base64.StdEncoding.AppendEncode(text, line), '\n')
	}
	return string(text)
}
