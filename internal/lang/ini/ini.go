// Package ini reads INI files as Python's configparser does.
//
// gopkg.in/ini.v1 has another dialect: it strips backquotes and triple quotes from values, takes a repeated key in
// silence, and keeps no line numbers for errors to show.
package ini

import (
	"errors"
	"iter"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/base/diag"
)

// Defaults is the section whose entries every other section inherits.
const Defaults = "DEFAULT"

// File is the sections of a file, in order.
type File []*Section

// Section is a header with its entries.
type Section struct {
	Name    string
	Pos     diag.Pos
	Entries []Entry
}

// Entry is one option.
type Entry struct {
	Key, Value string
	// Bare is true of a key that has no value, not even an empty one.
	Bare bool
	Pos  diag.Pos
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

// Get returns an option of a section that exists, or else of [Defaults].
func (f File) Get(section, key string) (Entry, bool) {
	found := f.Section(section)
	if found == nil {
		return Entry{}, false
	}
	if entry, ok := found.get(key); ok {
		return entry, true
	}
	return f.Section(Defaults).get(key)
}

// Options returns the entries that a section inherits from [Defaults], and then its own, which win.
func (f File) Options(section string) (entries []Entry) {
	for _, name := range []string{Defaults, section} {
		if found := f.Section(name); found != nil {
			entries = append(entries, found.Entries...)
		}
	}
	return entries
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

// Dialect holds the options of configparser. The zero Dialect is its default.
type Dialect struct {
	// InlineComments makes a comment of the rest of a line after a space and a semicolon.
	InlineComments bool
	// KeepCase leaves keys as they are written, and not in lower case.
	KeepCase bool
	// BareKeys allows a key without a value.
	BareKeys bool
}

// ErrDuplicate is in the error for a section or an option that is given twice.
var ErrDuplicate = errors.New("already exists")

// Parse reads a file in the default [Dialect].
func Parse(text, name string) (File, error) { return Dialect{}.Parse(text, name) }

// Key returns the form in which a key is kept.
func (d Dialect) Key(written string) string {
	if d.KeepCase {
		return written
	}
	return strings.ToLower(written)
}

// Parse reads a file. A line that starts with # or ; is a comment. A line that is indented more than the option before
// it continues that option's value.
func (d Dialect) Parse(text, name string) (File, error) {
	p := parser{Dialect: d, pos: diag.Pos{File: name}, lines: map[[2]string]int{}}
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
	text = strings.ReplaceAll(bom.Trim(text), "\r\n", "\n")
	return strings.Lines(strings.ReplaceAll(text, "\r", "\n"))
}

type parser struct {
	Dialect
	lines          map[[2]string]int // of each section and key; a header has no key
	file           File
	pos            diag.Pos
	last           *Entry // the option that an indented line would continue
	indent, blanks int
}

func (p *parser) line(line string) error {
	indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
	if line = strings.TrimSpace(line); p.InlineComments {
		line = withoutComment(line)
	}
	switch {
	case line == "":
		p.blanks++
		return nil
	case line[0] == '#' || line[0] == ';':
		return nil
	case p.last != nil && !p.last.Bare && indent > p.indent:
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

// claim returns the line that already has a section and key, or else gives them to this one and returns 0.
func (p *parser) claim(section, key string) int {
	earlier := p.lines[[2]string{section, key}]
	p.lines[[2]string{section, key}] = p.pos.Line
	return earlier
}

func (p *parser) header(name string) error {
	if earlier := p.claim(name, ""); earlier > 0 {
		return diag.Errorf("", p.pos, "section '%s' %w, on line %d", name, ErrDuplicate, earlier)
	}
	p.file = append(p.file, &Section{Name: name, Pos: p.pos})
	return nil
}

func (p *parser) option(line string) error {
	if len(p.file) == 0 {
		return diag.Errorf("", p.pos, "File contains no section headers.").
			WithHint("Put a header such as [defaults] before the first option.")
	}
	entry := Entry{Pos: p.pos}
	switch delimiter := strings.IndexAny(line, "=:"); {
	case delimiter > 0:
		entry.Key, entry.Value = p.Key(strings.TrimSpace(line[:delimiter])), strings.TrimSpace(line[delimiter+1:])
	case delimiter < 0 && p.BareKeys:
		entry.Key, entry.Bare = p.Key(line), true
	default:
		return diag.Errorf("", p.pos, "this line is neither a [section] nor key = value")
	}
	section := p.file[len(p.file)-1]
	if earlier := p.claim(section.Name, entry.Key); earlier > 0 {
		return diag.Errorf("", p.pos, "option '%s' in section '%s' %w, on line %d", entry.Key, section.Name, ErrDuplicate, earlier)
	}
	section.Entries = append(section.Entries, entry)
	p.last = &section.Entries[len(section.Entries)-1]
	return nil
}
