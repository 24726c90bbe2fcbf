package files

import (
	"slices"
	"strings"
)

// A splice is a text that is searched with LF for CRLF and CR, as Ansible reads it, and edited with its own line ends kept.
type splice struct {
	raw, plain string
	// lineEnd is the offset in plain at which the line of the latest replacement ends, and lastEnd that of the last LF.
	lineEnd, lastEnd int
	// folded has the offset in plain of each LF that stands for a CRLF.
	folded []int
	out    []byte
	done   int // how much of plain has been dealt with
}

func newSplice(raw string) *splice {
	s := &splice{raw: raw, plain: withLF(raw), lineEnd: -1}
	s.lastEnd = strings.LastIndexByte(s.plain, '\n')
	for i := 1; i < len(raw); i++ {
		if raw[i] == '\n' && raw[i-1] == '\r' {
			s.folded = append(s.folded, i-1-len(s.folded))
		}
	}
	return s
}

// newlineFrom returns the end of the line that has an offset of plain, or else of the last line that has one.
func (s *splice) newlineFrom(offset int) string {
	if s.lineEnd < offset {
		s.lineEnd = len(s.plain)
		if i := strings.IndexByte(s.plain[offset:], '\n'); i >= 0 {
			s.lineEnd = offset + i
		}
	}
	if at := min(s.lineEnd, s.lastEnd); at >= 0 {
		return s.raw[s.inRaw(at):s.inRaw(at+1)]
	}
	return "\n"
}

func (s *splice) inRaw(offset int) int {
	before, _ := slices.BinarySearch(s.folded, offset)
	return offset + before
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
	s.write(withEnds(text, s.newlineFrom(from)))
	s.done = to
}

func (s *splice) keep(to int) {
	s.write(s.raw[s.inRaw(s.done):s.inRaw(to)])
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
