package files

import (
	"slices"
	"strings"
)

// A splice is a text that is searched with LF for CRLF, as Ansible reads it, and edited with its own line ends kept.
type splice struct {
	raw, plain string
	// newline ends the lines that a replacement adds.
	newline string
	// folded has the offset in plain of each LF that stands for a CRLF.
	folded []int
	out    []byte
	done   int // how much of plain has been dealt with
}

func newSplice(raw string) *splice {
	s := &splice{raw: raw, plain: withLF(raw), newline: newlineOf(raw)}
	for i := 1; i < len(raw); i++ {
		if raw[i] == '\n' && raw[i-1] == '\r' {
			s.folded = append(s.folded, i-1-len(s.folded))
		}
	}
	return s
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// newlineOf returns how a text ends its first line.
func newlineOf(text string) string {
	if first, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// replace puts text in place of plain[from:to], which must come after all that was replaced before.
func (s *splice) replace(from, to int, text string) {
	// A pattern often takes in lines only to give them back, and those keep their ends.
	for ; from < to && text != "" && s.plain[from] == text[0]; from++ {
		text = text[1:]
	}
	for ; from < to && text != "" && s.plain[to-1] == text[len(text)-1]; to-- {
		text = text[:len(text)-1]
	}
	if from == to && text == "" {
		return
	}
	s.keep(from)
	if s.newline != "\n" {
		text = strings.ReplaceAll(withLF(text), "\n", s.newline)
	}
	s.write(text)
	s.done = to
}

func (s *splice) keep(to int) {
	inRaw := func(offset int) int {
		before, _ := slices.BinarySearch(s.folded, offset)
		return offset + before
	}
	s.write(s.raw[inRaw(s.done):inRaw(to)])
	s.done = to
}

// write does not double the CR that a task puts before a line end which has one.
func (s *splice) write(text string) {
	if n := len(s.out); n > 0 && s.out[n-1] == '\r' && strings.HasPrefix(text, "\r\n") {
		text = text[1:]
	}
	s.out = append(s.out, text...)
}

// finish returns the edited text.
func (s *splice) finish() string {
	s.keep(len(s.plain))
	return string(s.out)
}
