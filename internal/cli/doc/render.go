package doc

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
)

const width = 79

var markup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(?:RV|[BCEILMOPRUV])\(([^)]*)\)`) })

// plain replaces Ansible's documentation markup, such as C(code), by text.
func plain(text string) string {
	return markup().ReplaceAllStringFunc(text, func(match string) string {
		kind, inside, _ := strings.Cut(strings.TrimSuffix(match, ")"), "(")
		switch title, target, _ := strings.Cut(inside, ","); kind {
		case "L":
			return title + " <" + strings.TrimSpace(target) + ">"
		case "R":
			return title
		case "B", "I", "M", "P", "U":
			return inside
		}
		return "`" + inside + "'"
	})
}

// Data returns the page as ansible-doc --json has it.
func (p *Page) Data() *value.Dict {
	switch p.Kind {
	case "keyword":
		return p.Doc
	case "role":
		return value.DictOf("path", p.File, "entry_points", p.Doc)
	}
	return value.DictOf("doc", p.Doc, "examples", p.Examples, "return", p.Returns.Clone(), "metadata", nil)
}

type writer struct{ strings.Builder }

// paragraphs writes text, or each item of a list, folded and indented.
func (w *writer) paragraphs(indent string, text any) {
	for _, paragraph := range value.Strings(text) {
		line := indent
		for word := range strings.FieldsSeq(plain(paragraph)) {
			if line != indent && len(line)+len(word) > width {
				w.WriteString(strings.TrimRight(line, " ") + "\n")
				line = indent
			}
			line += word + " "
		}
		w.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

func sortedNames(d *value.Dict) []string { return slices.Sorted(slices.Values(d.Names())) }

func isRequired(option *value.Dict) bool {
	required, _ := value.Bool(option.At("required"))
	return required
}

func (w *writer) options(indent string, options *value.Dict) {
	for _, name := range sortedNames(options) {
		option, mark := options.Dict(name), "- "
		if isRequired(option) {
			mark = "= "
		}
		w.WriteString("\n" + indent + mark + name + "\n")
		inner := indent + "    "
		w.paragraphs(inner, option.At("description"))
		for _, key := range []string{"aliases", "choices", "default", "elements", "type", "env", "ini", "vars", "returned"} {
			if v := option.At(key); v != nil {
				text, _ := yaml.Dump(v, yaml.Style{Flow: yaml.FlowAll, Width: -1}) // it was read from YAML
				w.WriteString(inner + key + ": " + text)
			}
		}
		w.options(inner, cmp.Or(option.Dict("suboptions"), option.Dict("options"), option.Dict("contains")))
	}
}

func (w *writer) doc(doc *value.Dict) {
	w.WriteString("\n")
	if text := doc.At("description"); text != nil {
		w.paragraphs("  ", text)
	} else {
		w.paragraphs("  ", doc.At("short_description"))
	}
	if doc.Dict("options").Len() > 0 {
		w.WriteString("\nOPTIONS (= indicates it is required):\n")
		w.options("", doc.Dict("options"))
	}
	if deprecated := doc.Dict("deprecated"); deprecated != nil {
		w.WriteString("\nDEPRECATED:\n")
		for _, field := range [][2]string{
			{"why", "Reason: "}, {"removed_at_date", "Will be removed in a release after "}, {"removed_in", "Will be removed in: "},
			{"alternative", "Alternatives: "}, {"alternatives", "Alternatives: "},
		} {
			if v := deprecated.At(field[0]); v != nil {
				w.paragraphs("  ", field[1]+strings.Join(value.Strings(v), " "))
			}
		}
	}
	for _, section := range [][2]string{
		{"applies_to", "APPLIES TO"}, {"extends_documentation_fragment", "SHARED OPTIONS, NOT SHOWN"}, {"notes", "NOTES"}, {"requirements", "REQUIREMENTS"},
	} {
		if text := doc.At(section[0]); value.Truth(text) {
			w.WriteString("\n" + section[1] + ":\n")
			w.paragraphs("  ", text)
		}
	}
	if authors := value.Strings(doc.At("author")); len(authors) > 0 {
		w.WriteString("\nAUTHOR: " + strings.Join(authors, ", ") + "\n")
	}
	if listed := value.Strings(doc.At("differences")); len(listed) > 0 {
		w.WriteString("\nDIFFERENCES FROM ANSIBLE:\n")
		for _, text := range listed {
			w.WriteString("\n")
			w.paragraphs("  ", text)
		}
	}
}

// Text returns the page for a terminal.
func (p *Page) Text() string {
	var w writer
	w.WriteString("> " + strings.ToUpper(p.Kind) + " " + p.Name + " (" + cmp.Or(p.File, "native") + ")\n")
	if p.Kind != "role" {
		w.doc(p.Doc)
	} else {
		for _, entry := range p.Doc.Names() {
			w.WriteString("\nENTRY POINT: " + entry + "\n")
			w.doc(p.Doc.Dict(entry))
		}
	}
	if examples := strings.TrimSpace(p.Examples); examples != "" {
		w.WriteString("\nEXAMPLES:\n" + examples + "\n")
	}
	switch native := p.Kind == "module" && p.File == ""; {
	case p.Returns.Len() > 0:
		w.WriteString("\nRETURN VALUES:\n")
		if native {
			w.paragraphs("  ", "These are of a task that succeeds, outside check mode. One that fails has failed and msg, and one that is skipped has skipped.")
		}
		w.options("", p.Returns)
	case native:
		w.WriteString("\nRETURN VALUES:\n  None: it leaves no result to register.\n")
	}
	return w.String()
}

// Snippet returns a task that calls the module, with every option left to fill in.
func (p *Page) Snippet() string {
	lines := []string{"- name: " + p.Summary(), "  " + p.Name + ":"}
	options := p.Doc.Dict("options")
	for _, name := range sortedNames(options) {
		note := plain(append(value.Strings(options.Dict(name).At("description")), "")[0])
		if isRequired(options.Dict(name)) {
			note = "(required) " + note
		}
		lines = append(lines, "      "+name+":"+strings.Repeat(" ", max(1, 22-len(name)))+"# "+strings.Join(strings.Fields(note), " "))
	}
	return strings.Join(lines, "\n") + "\n"
}
