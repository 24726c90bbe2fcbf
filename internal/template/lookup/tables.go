package lookup

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/muster/muster/internal/jinja"
	"github.com/muster/muster/internal/pyre"
	"github.com/muster/muster/internal/template/plugin"
	"github.com/muster/muster/internal/value"
)

// nameAndOptions reads a term such as "some name key=value". The name may hold spaces.
func nameAndOptions(c jinja.Call, term string, defaults map[string]any, refusal string) (string, *value.Dict) {
	parts := plugin.Groups(`(?s)(.*?)(?:\s+(\w+=.*))?`, term)
	options, others := withOptions(c, words(parts[1]), defaults, refusal)
	if len(others) > 0 {
		jinja.Failf("Unrecognized value after key=value parameters: %s", strings.Join(others, " "))
	}
	return parts[0], options
}

// words cuts a term at spaces. The value in key=value may stand between quotes, and may hold escapes.
func words(term string) []string {
	re := plugin.Regexp(`(\w+=)(?:"([^"]*)"|'([^']*)')(?!\S)|(\S+)`, false, false)
	return jinja.Map(jinja.Must(re.FindAll(term, 0)), func(m *pyre.Match) string {
		return jinja.Unescape(jinja.Must(m.Expand(`\1\2\3\4`)))
	})
}

func readTable(c jinja.Call, options *value.Dict) string {
	name := c.Str(options.At("file"))
	if _, err := plugin.Find(c.State, "files", name); err != nil {
		jinja.Failf("No such file or directory: %w", err)
	}
	text := jinja.Decode(read(c, name), c.Str(options.At("encoding")))
	return strings.TrimPrefix(text, "\ufeff")
}

func csvFile(c jinja.Call) any {
	if len(c.Rest) == 0 {
		c.Rest = []any{""}
	}
	return jinja.NewList(slices.Concat(jinja.Map(c.Rest, func(term any) []any { return csvCell(c, c.Str(term)) })...))
}

func csvCell(c jinja.Call, term string) []any {
	key, options := nameAndOptions(c, term, map[string]any{
		"col": 1, "keycol": 0, "default": nil, "delimiter": "TAB", "file": "ansible.csv", "encoding": "utf-8",
	}, "'%s' is not a valid option.")
	if plugin.Groups(`(\w+)=.*|`, key) != nil {
		jinja.Failf("Search key is required but was not found")
	}
	delimiter := c.Str(options.At("delimiter"))
	if delimiter == "TAB" || delimiter == `\t` {
		delimiter = "\t"
	} else if utf8.RuneCountInString(delimiter) != 1 {
		jinja.Failf(`"delimiter" must be a 1-character string`)
	}
	columns := map[string]int{"col": whole("col", options.At("col")), "keycol": whole("keycol", options.At("keycol"))}
	cell := func(row []string, option string) any {
		v := c.Item(value.ListOf(row), int64(columns[option]))
		if jinja.IsUndefined(v) {
			jinja.Failf("the option %s is past the end of a row", option)
		}
		return v
	}
	for _, row := range parseCSV(readTable(c, options), delimiter) {
		if cell(row, "keycol") == key {
			return []any{cell(row, "col")}
		}
	}
	return value.Items(options.At("default"))
}

// parseCSV reads as Python does, where text after a closing quote joins the field. To encoding/csv that is an error,
// or with LazyQuotes a field that runs on through the following lines.
func parseCSV(text, delimiter string) (rows [][]string) {
	d := pyre.Escape(delimiter)
	field := plugin.Regexp(`(?:"((?>[^"]+|"")*)"?)?([^\r\n`+d+`]*)(?:(`+d+`)|[\r\n]+|\Z)`, false, false)
	var row []string
	for _, m := range jinja.Must(field.FindAll(strings.TrimLeft(text, "\r\n"), 0)) {
		if row == nil && m.Start() == m.End() {
			break
		}
		if row = append(row, strings.ReplaceAll(m.Group(1), `""`, `"`)+m.Group(2)); !m.Matched(3) {
			rows, row = append(rows, row), nil
		}
	}
	return rows
}

func iniFile(c jinja.Call, term string) []any {
	key, options := iniTerm(c, term)
	text, name := readTable(c, options), c.Str(options.At("section"))
	if options.At("type") == "properties" {
		text, name = "[properties]\n"+text, "properties"
	} else if options.At("type") != "ini" {
		jinja.Failf("the type must be ini or properties")
	}
	fold := strings.ToLower
	if flag(options.At("case_sensitive")) {
		fold = strings.Clone
	}
	sections := parseINI(text, fold, flag(options.At("allow_no_value")) || flag(options.At("allow_none")))
	if !sections.Has(name) && name != "DEFAULT" {
		jinja.Failf("No section '%s' in %s", name, c.Str(options.At("file")))
	}
	section := sections.Dict("DEFAULT").Clone()
	section.Update(sections.Dict(name))
	keys := []string{fold(key)}
	if flag(options.At("re")) {
		re := plugin.Regexp(key, false, false)
		keys = slices.DeleteFunc(section.Names(), func(name string) bool { return jinja.Must(re.Match(name)) == nil })
	} else if !section.Has(keys[0]) {
		return value.Items(options.At("default"))
	}
	var found []any
	for _, key := range keys {
		if text, ok := section.At(key).(string); ok && flag(options.At("interpolation")) {
			found = append(found, interpolate(text, section, fold, 0))
		} else if ok {
			found = append(found, text)
		}
	}
	return found
}

// iniTerm reads a term in which the key may stand before, between or after the options.
func iniTerm(c jinja.Call, term string) (string, *value.Dict) {
	defaults := map[string]any{
		"type": "ini", "file": "ansible.ini", "section": "global", "re": false, "encoding": "utf-8", "default": "",
		"case_sensitive": false, "allow_no_value": false, "allow_none": false, "interpolation": true,
	}
	phrases := jinja.Must(plugin.Regexp(`\s+(?=\w+=)`, false, false).Split(strings.TrimSpace(term), 0))
	options, keys := withOptions(c, phrases, defaults, "%s is not a valid option.")
	if len(keys) == 0 {
		jinja.Failf("No key to look up was provided as first term within string inline options: %s", term)
	}
	return keys[0], options
}

// parseINI differs from the reader of ansible.cfg: it can keep the case of keys, allows keys without values, and has
// no comments at the ends of lines.
func parseINI(text string, fold func(string) string, allowBare bool) *value.Dict {
	sections := &value.Dict{}
	var section *value.Dict
	key, keyIndent, blanks := "", 0, 0
	for n, raw := range strings.Split(text, "\n") {
		line := strings.TrimSpace(raw)
		indent, cut := strings.Index(raw, line), strings.IndexAny(line, "=:")
		switch {
		case line == "":
			blanks++
			continue
		case line[0] == '#' || line[0] == ';':
			continue
		case key != "" && indent > keyIndent && section.At(key) != nil:
			section.Set(key, value.Str(section.At(key))+strings.Repeat("\n", blanks+1)+line)
		case line[0] == '[' && strings.LastIndex(line, "]") > 1:
			name := line[1:strings.LastIndex(line, "]")]
			if sections.Has(name) {
				jinja.Failf("line %d: section '%s' already exists", n+1, name)
			}
			section, key = &value.Dict{}, ""
			sections.Set(name, section)
		case section == nil:
			jinja.Failf("line %d: the file contains no section headers", n+1)
		case cut < 0 && !allowBare:
			jinja.Failf("Source contains parsing errors: line %d has no = or :", n+1)
		default:
			var v any
			if cut >= 0 {
				line, v = strings.TrimSpace(line[:cut]), strings.TrimSpace(line[cut+1:])
			}
			if key, keyIndent = fold(line), indent; section.Has(key) {
				jinja.Failf("Duplicate option in line %d: option '%s' already exists", n+1, key)
			}
			section.Set(key, v)
		}
		blanks = 0
	}
	return sections
}

// interpolate fills in %(key)s and %%.
func interpolate(text string, section *value.Dict, fold func(string) string, depth int) string {
	done, rest, found := strings.Cut(text, "%")
	if !found {
		return text
	} else if rest, escaped := strings.CutPrefix(rest, "%"); escaped {
		return done + "%" + interpolate(rest, section, fold, depth)
	}
	key, rest, closed := strings.Cut(rest, ")s")
	if !closed || !strings.HasPrefix(key, "(") {
		jinja.Failf("'%%' must be followed by '%%' or '(', found: %s", value.Repr(text[len(done):]))
	}
	v, ok := section.At(fold(key[1:])).(string)
	if !ok || depth >= 10 {
		jinja.Failf("Bad value substitution: '%s' is missing or refers to itself", key[1:])
	}
	return done + interpolate(v, section, fold, depth+1) + interpolate(rest, section, fold, depth)
}
