package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/shell"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/config"
)

// sample writes each setting with its default, under its strongest name. Settings that share a name appear once.
func (t *configTool) sample() (string, error) {
	values, format := t.selected(), cmp.Or(t.format, "ini")
	if format == "ini" {
		slices.SortStableFunc(values, func(a, b *config.Value) int {
			return cmp.Or(cmp.Compare(sortKey(a), sortKey(b)), cmp.Compare(a.Name, b.Name))
		})
	}
	sections, seen := &value.Dict{}, map[string]bool{}
	for _, v := range values {
		names := strings.Fields(map[string]string{"ini": v.INI, "env": v.Env, "vars": v.Vars}[format])
		if len(names) == 0 || seen[names[len(names)-1]] {
			continue
		}
		section, name := "", names[len(names)-1]
		if seen[name] = true; format == "ini" {
			section, name = config.SplitPlace(name)
		}
		sections.Set(section, append(value.Strings(sections.At(section)), t.sampleEntry(format, name, v.Setting)))
	}
	var parts []string
	for section, entries := range sections.All() {
		separator := "\n"
		if format == "vars" {
			separator = "\n\n"
		}
		text := strings.Join(value.Strings(entries), separator)
		if section != "" {
			text = "[" + section + "]\n" + text
		}
		parts = append(parts, text)
	}
	if format == "env" {
		return strings.Join(parts, ""), nil
	}
	return strings.Join(parts, "\n\n") + "\n", nil
}

func (t *configTool) sampleEntry(format, name string, s *config.Setting) string {
	usual, separator := t.Config.Default(s), ","
	if s.Type == config.PathSpec {
		separator = ":"
	}
	text := strings.Join(value.Strings(usual), separator)
	doc := cmp.Or(s.Doc, s.ID()+", "+s.Use.String()+" in muster")
	if s.Choices != "" {
		doc += ". One of: " + s.Choices
	}
	note, comment := "# "+s.Name+"("+s.Type.String()+"): "+doc+"\n", "#"
	var line string
	switch {
	case format == "ini":
		note, comment, line = "# ("+s.Type.String()+") "+doc+"\n", ";", name+"="+text+"\n"
	case format == "vars":
		line, _ = yaml.Dump(value.DictOf(name, cmp.Or[any](usual, "")), yaml.Style{Width: -1}) // a default is plain data
	case text == "":
		line = name + "=\n"
	default:
		line = name + "=" + shell.Quote(text) + "\n"
	}
	emptyMeansUnset := (s.Type == config.Text || s.Type == config.List) && s.Choices == ""
	if t.disabled || usual == nil && !emptyMeansUnset {
		line = comment + strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\n", "\n"+comment) + "\n"
	}
	return note + line
}
