package yaml

import (
	"bytes"
	"math"
	"strings"

	goyaml "go.yaml.in/yaml/v4"

	"github.com/muster/muster/internal/base/diag"
)

// TaggedScalar is a scalar with an explicit tag, found so that it can be replaced without touching the rest of the
// file.
type TaggedScalar struct {
	Text string
	Pos  diag.Pos
	// Start and End are the offsets of the tag's first byte and of the byte after the scalar.
	Start, End int

	margin    int    // where the lines of a block in its place would start
	lineBreak string // that ends its line; empty where something else follows it there
}

// FindTagged returns the scalars that have a tag, in order.
func FindTagged(data []byte, file, tag string) ([]TaggedScalar, error) {
	documents, err := compose(data, file)
	var found []TaggedScalar
	var visit func(nodes []*goyaml.Node)
	lines := lineOffsets(data)
	visit = func(nodes []*goyaml.Node) {
		for _, n := range nodes {
			if visit(n.Content); tagOf(n) != tag || err != nil {
				continue
			}
			s := TaggedScalar{Text: n.Value, Pos: diag.Pos{File: file, Line: n.Line, Col: n.Column}}
			if n.Kind != goyaml.ScalarNode || n.Line > len(lines) || !s.locate(data, lines[n.Line-1], tag) {
				err = failf(s.Pos, "The '%s' tag requires a string value that starts on the same line.", tag)
			}
			found = append(found, s)
		}
	}
	visit(documents)
	return found, err
}

func lineOffsets(data []byte) (offsets []int) {
	offset := 0
	for line := range bytes.Lines(data) {
		offsets, offset = append(offsets, offset), offset+len(line)
	}
	return offsets
}

func (s *TaggedScalar) locate(data []byte, lineStart int, tag string) bool {
	line, _ := sourceLine(data[lineStart:], 1)
	_, after, found := strings.Cut(fromColumn(line, s.Pos.Col), tag)
	body := strings.TrimLeft(after, " \t")
	if !found || body == "" {
		return false
	}
	s.Start, s.End = lineStart+len(line)-len(after)-len(tag), lineStart+len(line)-len(body)
	s.margin = len(line) - len(strings.TrimLeft(line, " -")) + 2
	switch body[0] {
	case '|', '>':
		s.End += blockLength(data[s.End:], s.Text)
	case '"', '\'':
		s.End += quotedLength(data[s.End:])
	default:
		s.End, found = s.End+len(s.Text), strings.HasPrefix(body, s.Text)
	}
	if rest := bytes.TrimLeft(data[s.End:], " \t"); bytes.HasPrefix(rest, []byte("\r\n")) {
		s.lineBreak = "\r\n"
	} else if bytes.HasPrefix(rest, []byte("\n")) {
		s.lineBreak = "\n"
	}
	return found
}

// blockLength measures a block scalar up to the end of its last line that is not blank. Folding changes only white
// space, so the block ends where as many other characters have passed as its text has.
func blockLength(data []byte, text string) int {
	header, _ := sourceLine(data, 1)
	length, offset, left := len(header), 0, len(strings.Join(strings.Fields(text), ""))
	for line := range bytes.Lines(data) {
		if offset > 0 && left > 0 {
			left -= len(bytes.Join(bytes.Fields(line), nil))
			length = offset + len(bytes.TrimRight(line, "\r\n"))
		}
		offset += len(line)
	}
	return length
}

func quotedLength(data []byte) int {
	quote := data[0]
	for i := 1; i < len(data); i++ {
		switch {
		case quote == '"' && data[i] == '\\', quote == '\'' && bytes.HasPrefix(data[i:], []byte("''")):
			i++
		case data[i] == quote:
			return i + 1
		}
	}
	return len(data)
}

// Replacement returns the source of another scalar that can stand in this one's place.
func (s TaggedScalar) Replacement(tag, text string) string {
	n := &node{tag: tag, text: text, style: '"'}
	if s.lineBreak != "" && strings.Contains(text, "\n") && strings.TrimSpace(text) == strings.TrimSuffix(text, "\n") {
		n.style = '|'
	}
	e := emitter{Style: Style{Width: math.MaxInt, LineBreak: s.lineBreak}, margin: s.margin, afterSpace: true}
	e.scalar(n, inMapping)
	return strings.TrimSuffix(e.out.String(), s.lineBreak)
}
