package jinja

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/pyregex"
	"github.com/muster/muster/internal/lang/value"
)

func addTextFilters(l Library) {
	for name, f := range map[string]func(string) string{
		"lower": lower, "upper": upper, "capitalize": capitalize,
		"title": func(s string) string {
			return recase(s, upper, func(r rune) bool { return isSpace(r) || strings.ContainsRune("-({[<", r) })
		},
	} {
		l.Add(name+"(s)", 0, func(c Call) any { return f(c.Show(0)) })
	}
	l.Add("string(s)", Raw, func(c Call) any {
		if _, undefined := c.Args[0].(*Undefined); undefined || isMarkup(c.Args[0]) {
			return c.Args[0]
		}
		return c.Show(0)
	})
	l.Add("trim(value, chars=None)", 0, func(c Call) any { return strings.TrimFunc(c.Show(0), c.stripped(1)) })
	l.Add("center(value, width=80)", 0, func(c Call) any { return pad(c.Show(0), c.Int(1), " ", 'c') })
	l.Add("replace(s, old, new, count=None)", 0, func(c Call) any {
		return replace(c.Show(0), c.Show(1), c.Show(2), c.IntOr(3, -1))
	})
	l.Add("wordcount(s)", 0, func(c Call) any {
		return int64(len(strings.FieldsFunc(c.Show(0), func(r rune) bool { return !isWord(r) })))
	})
	l.Add("format(_value, *args, **kwargs)", 0, func(c Call) any {
		if c.More.Len() == 0 {
			return c.Printf(c.Show(0), value.Tuple(c.Rest))
		} else if len(c.Rest) > 0 {
			Failf("can't handle positional and keyword arguments at the same time")
		}
		return c.Printf(c.Show(0), c.More)
	})
	l.Add("indent(s, width=4, first=False, blank=False)", 0, indent)
	l.Add("truncate(s, length=255, killwords=False, end='...', leeway=None)", 0, truncate)
	l.Add("wordwrap(s, width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True)", 0, func(c Call) any {
		newline := c.StringOr(3, "\n")
		return strings.Join(Map(SplitLines(c.String(0), false), func(line string) string {
			return strings.Join(wrap(line, c.Int(1), c.Bool(2), c.Bool(4)), newline)
		}), newline)
	})
	l.Add("pprint(value)", 0, func(c Call) any { return pretty(c.Args[0]) })
}

func indent(c Call) any {
	margin, ok := c.Args[1].(string)
	if !ok {
		margin = Repeat(" ", c.Int(1))
	}
	lines := SplitLines(c.String(0)+"\n", false)
	checkText(len(margin), len(lines))
	for i, line := range lines {
		if i == 0 && c.Bool(2) || i > 0 && (line != "" || c.Bool(3)) {
			lines[i] = margin + line
		}
	}
	return strings.Join(lines, "\n")
}

func truncate(c Call) any {
	length, end := c.Int(1), c.String(3)
	if length < runeCount(end) {
		Failf("expected length >= %d, got %d", runeCount(end), length)
	}
	if c.IntOr(4, 5) < 0 {
		Failf("expected leeway >= 0, got %d", c.Int(4))
	}
	if c.Len(c.Args[0]) <= length+c.IntOr(4, 5) {
		return c.Args[0]
	}
	kept := value.FromRunes(value.Runes(c.String(0))[:length-runeCount(end)]...)
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !c.Bool(2) {
		kept = kept[:space]
	}
	return kept + end
}

// wrapChunks cuts a line into runs of space, and words or the parts of hyphenated ones.
func wrapChunks(line string, atHyphens bool) [][]rune {
	pattern := `[\t-\r ]+|[^\t-\r ]+`
	if atHyphens {
		const letter, wordEnd = `[^\d\W]`, `(?<=[\w!"'&.,?])`
		pattern = `[\t-\r ]+|` + wordEnd + `-{2,}(?=\w)|[^\t-\r ]+?(?:-(?:(?<=` + letter + `{2}-)|(?<=` + letter + `-` + letter + `-))(?=` + letter +
			`-?` + letter + `)|(?![^\t-\r ])|` + wordEnd + `(?=-{2,}\w))`
	}
	return Map(Must(Must(pyregex.Compile(pattern, 0)).FindAll(line, 0)), func(m *pyregex.Match) []rune { return value.Runes(m.Group(0)) })
}

// wrap is Python's textwrap.wrap.
func wrap(text string, width int, breakWords, atHyphens bool) (lines []string) {
	if width <= 0 {
		Failf("invalid width %d (must be > 0)", width)
	}
	isBlank := func(chunk []rune) bool { return strings.TrimSpace(string(chunk)) == "" }
	for chunks := wrapChunks(text, atHyphens); len(chunks) > 0; {
		if len(lines) > 0 && isBlank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := width
		for len(chunks) > 0 && len(chunks[0]) <= room {
			line, room, chunks = append(line, chunks[0]), room-len(chunks[0]), chunks[1:]
		}
		if long := len(chunks) > 0 && len(chunks[0]) > width; long && breakWords {
			head := string(chunks[0][:room])
			if hyphen := strings.LastIndexByte(head, '-'); atHyphens && hyphen > 0 && strings.Trim(head[:hyphen], "-") != "" {
				room = runeCount(head[:hyphen+1])
			}
			line, chunks[0] = append(line, chunks[0][:room]), chunks[0][room:]
		} else if long && len(line) == 0 {
			line, chunks = chunks[:1], chunks[1:]
		}
		if len(line) > 0 && isBlank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, value.FromRunes(slices.Concat(line...)...))
		}
	}
	return lines
}

// pretty is pprint as Ansible's lists and dicts make it behave: only a long string is spread over lines.
func pretty(v any) string {
	const width = 80
	text, ok := v.(string)
	if !ok || runeCount(value.Repr(v)) <= width {
		return value.Repr(v)
	}
	var pieces []string
	lines := SplitLines(text, true)
	for i, line := range lines {
		words := Must(Must(pyregex.Compile(`\S+\s*|\s+`, 0)).FindAll(line, 0))
		piece := ""
		for j, word := range words {
			room := width - len("(")
			if i == len(lines)-1 && j == len(words)-1 {
				room -= len(")")
			}
			if piece != "" && runeCount(value.Repr(piece+word.Group(0))) > room {
				pieces, piece = append(pieces, value.Repr(piece)), ""
			}
			piece += word.Group(0)
		}
		pieces = append(pieces, value.Repr(piece))
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return "(" + strings.Join(pieces, "\n ") + ")"
}
