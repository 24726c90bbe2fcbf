package files

import (
	"cmp"
	"slices"
	"strings"
)

// lines is a text cut after each newline. Joined, they are that text to the byte.
type lines []string

func linesOf(text string) lines { return slices.Collect(strings.Lines(text)) }

func (l lines) String() string { return strings.Join(l, "") }

// insert puts new lines before line i, ending the line above if it was the last and had no end.
func (l lines) insert(i int, newline string, added ...string) lines {
	if i > 0 && len(added) > 0 {
		l[i-1] = ended(l[i-1], newline)
	}
	for j := range added {
		added[j] = ended(added[j], newline)
	}
	return slices.Insert(l, i, added...)
}

// ended returns a line with an end, unless it brings its own.
func ended(line, newline string) string {
	switch {
	case strings.HasSuffix(line, "\n"):
		return line
	case strings.HasSuffix(line, "\r"):
		return line + "\n"
	}
	return line + cmp.Or(newline, "\n")
}

// bare returns a line without its end.
func bare(line string) string { return strings.TrimRight(line, "\r\n") }
