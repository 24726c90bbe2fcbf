// Package ini reads INI files as Python's configparser does, without interpolation.
package ini

import (
	"iter"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/diag"
)

// defaults is the section whose entries every other section inherits.
const defaults = "DEFAULT"

// File is the sections of a file, in order.
type File []*Section

// Section is a header with its entries.
type Section struct {
	Name    string
	Pos     diag.Pos
	Entries []Entry
}

// Entry is one option. Its key is in lower case.
type Entry struct {
	Key, Value string
	Pos        diag.Pos
}

// Section returns the section of that name, or nil.
func (f File) Section(name string) *Section {
	for _, section := range f {
		if section.Name == name {
			return section
		}
	}
	return nil
}

// Get returns an option of a section that exists, or else of [DEFAULT].
func (f File) Get(section, key string) (Entry, bool) {
	found := f.Section(section)
	if found == nil {
		return Entry{}, false
	}
	if entry, ok := found.get(key); ok {
		return entry, true
	}
	return f.Section(defaults).get(key)
}

func (s *Section) get(key string) (Entry, bool) {
	if s != nil {
		for _, entry := range s.Entries {
			if entry.Key == key {
				return entry, true
			}
		}
	}
	return Entry{}, false
}

// Parse reads a file. A line that starts with # or ; is a comment, and so is the rest of a line after a space and a
// semicolon. A line that is indented more than the option before it continues that option's value.
func Parse(text, name string) (File, error) {
	p := parser{pos: diag.Pos{File: name}}
	for line := range Lines(text) {
		p.pos.Line++
		if err := p.line(line); err != nil {
			return nil, err
		}
	}
	return p.file, nil
}

// Lines yields the lines of a file, whichever of LF, CRLF and CR ends them, without a byte-order mark.
func Lines(text string) iter.Seq[string] {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	return strings.Lines(strings.ReplaceAll(text, "\r", "\n"))
}

type parser struct {
	file           File
	pos            diag.Pos
	last           *Entry // the option that an indented line would continue
	indent, blanks int
}

func (p *parser) line(line string) error {
	indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
	switch line = withoutComment(strings.TrimSpace(line)); {
	case line == "":
		p.blanks++
		return nil
	case line[0] == '#' || line[0] == ';':
		return nil
	case p.last != nil && indent > p.indent:
		p.last.Value += strings.Repeat("\n", p.blanks+1) + line
		p.blanks = 0
		return nil
	}
	p.indent, p.blanks, p.last = indent, 0, nil
	if end := strings.LastIndexByte(line, ']'); line[0] == '[' && end > 1 {
		return p.header(line[1:end])
	}
	return p.option(line)
}

func withoutComment(line string) string {
	for i := 1; i < len(line); i++ {
		if line[i] == ';' && (line[i-1] == ' ' || line[i-1] == '\t') {
			return strings.TrimSpace(line[:i])
		}
	}
	return line
}

func (p *parser) header(name string) error {
	if earlier := p.file.Section(name); earlier != nil {
		return diag.Errorf("", p.pos, "section '%s' already exists, on line %d", name, earlier.Pos.Line)
	}
	p.file = append(p.file, &Section{Name: name, Pos: p.pos})
	return nil
}

func (p *parser) option(line string) error {
	if len(p.file) == 0 {
		return diag.Errorf("", p.pos, "File contains no section headers.").
			WithHint("Put a header such as [defaults] before the first option.")
	}
	delimiter := strings.IndexAny(line, "=:")
	if delimiter <= 0 {
		return diag.Errorf("", p.pos, "this line is neither a [section] nor key = value")
	}
	section := p.file[len(p.file)-1]
	entry := Entry{strings.ToLower(strings.TrimSpace(line[:delimiter])), strings.TrimSpace(line[delimiter+1:]), p.pos}
	if earlier, found := section.get(entry.Key); found {
		return diag.Errorf("", p.pos, "option '%s' in section '%s' already exists, on line %d",
			entry.Key, section.Name, earlier.Pos.Line)
	}
	section.Entries = append(section.Entries, entry)
	p.last = &section.Entries[len(section.Entries)-1]
	return nil
}
