package lookup

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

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
	col, keyCol := whole("col", options.At("col")), whole("keycol", options.At("keycol"))
	for row := range csvRows(readTable(c, options), delimiter) {
		if cell(row, keyCol, "keycol") == key {
			return []any{cell(row, col, "col")}
		}
	}
	return value.Items(options.At("default"))
}

// cell counts from the end where i is negative.
func cell(row []string, i int, option string) string {
	if i < 0 {
		i += len(row)
	}
	if i < 0 || i >= len(row) {
		jinja.Failf("the option %s is past the end of a row", option)
	}
	return row[i]
}

// csvRows reads as Python does, where text after a closing quote joins the field. To encoding/csv that is an error,
// or with LazyQuotes a field that runs on through the following lines. Each row lasts until the next is asked for.
func csvRows(text, delimiter string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var row []string
		for ends := "\r\n" + delimiter; ; row = row[:0] {
			if text = strings.TrimLeft(text, "\r\n"); text == "" {
				return
			}
			for more := true; more; text, more = strings.CutPrefix(text, delimiter) {
				quoted, rest := cutQuoted(text)
				end := strings.IndexAny(rest, ends)
				if end < 0 {
					end = len(rest)
				}
				row, text = append(row, quoted+rest[:end]), rest[end:]
			}
			if !yield(row) {
				return
			}
		}
	}
}

// cutQuoted takes the part of a field that stands in quotes, if it starts with one. Two quotes there stand for one.
func cutQuoted(text string) (quoted, rest string) {
	var parts []string
	for rest = text; strings.HasPrefix(rest, `"`); {
		var part string
		part, rest, _ = strings.Cut(rest[1:], `"`)
		parts = append(parts, part)
	}
	return strings.Join(parts, `"`), rest
}
