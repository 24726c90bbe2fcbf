package files

import (
	"cmp"
	"slices"
	"strings"
)

// lines is a text cut after each LF, CRLF and lone CR, as Python reads it. Joined, they are that text to the byte.
type lines []string

func linesOf(text string) (l lines) {
	for line := range strings.Lines(text) {
		for {
			i := strings.IndexByte(line, '\r') + 1
			if i == 0 || i == len(line) || line[i] == '\n' {
				break
			}
			l, line = append(l, line[:i]), line[i:]
		}
		l = append(l, line)
	}
	return l
}

func (l lines) String() string { return strings.Join(l, "") }

// newlineAt returns how a line that goes before line i should end: as its neighbour does. A lone CR counts only in a
// text without LF, since elsewhere it is seldom meant as the end of a line.
func (l lines) newlineAt(i int) string {
	for _, side := range []lines{l[max(i-1, 0):], l[max(i-2, 0):], l} {
		if at := slices.IndexFunc(side, func(line string) bool { return strings.HasSuffix(line, "\n") }); at >= 0 {
			return endOf(side[at])
		}
	}
	if len(l) > 0 && endOf(l[0]) != "" {
		return "\r"
	}
	return "\n"
}

// insert puts texts before line i, each as one or more whole lines. It ends the line above if that was the last and had
// no end.
func (l lines) insert(i int, newline string, added ...string) lines {
	if i > 0 && len(added) > 0 && endOf(l[i-1]) == "" {
		l[i-1] += newline
	}
	for j := range added {
		added[j] = ended(added[j], newline)
	}
	return slices.Insert(l, i, added...)
}

// rewritten returns what line i is with other text in it.
func (l lines) rewritten(i int, text string) string {
	return ended(text, cmp.Or(endOf(l[i]), l.newlineAt(i)))
}

// ended returns a task's text as whole lines of a file.
func ended(text, newline string) string {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return withEnds(text, newline)
}

// withEnds gives a task's text the line ends of a file. In a file with LF, it keeps any CRLF that the task spells out.
func withEnds(text, newline string) string {
	if newline == "\n" {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", newline)
}

// withLF returns a text as patterns see it.
func withLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// bare returns a line without its end.
func bare(line string) string { return strings.TrimRight(line, "\r\n") }

func endOf(line string) string { return line[len(bare(line)):] }
