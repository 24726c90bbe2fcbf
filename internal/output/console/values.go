package console

import (
	"slices"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/output/event"
)

// Format is how the values of a result are written.
type Format struct {
	YAML bool
	// Pretty is nil for the format's own default.
	Pretty *bool
	Indent int
	Width  int // of YAML lines
}

// Shown returns the values of a result without those that the line around them already tells.
func Shown(r *event.Result, verbosity int) *value.Dict {
	values := r.Values.Clone()
	drop := func(keys ...string) {
		for _, key := range keys {
			values.Delete(key)
		}
	}
	drop("failed", "skipped", "exception", "warnings", "deprecations")
	if verbosity < 3 {
		drop("invocation", "diff")
	}
	if r.Looped && values.Has("msg") {
		drop("results")
	}
	switch {
	case r.Task.Builtin != "debug" || r.NoLog:
		return values
	case values.Has("msg"):
		values = value.DictOf("msg", values.At("msg"))
	default:
		drop("changed", "invocation", "skip_reason", "ansible_loop_var", "results")
	}
	return withoutInternalKeys(values).(*value.Dict)
}

// withoutInternalKeys returns v without the keys that start with _ansible_, at any depth.
func withoutInternalKeys(v any) any {
	switch v := v.(type) {
	case *value.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = withoutInternalKeys(item)
		}
		return &value.List{Items: items}
	case *value.Dict:
		kept := &value.Dict{}
		for _, e := range v.Entries() {
			if name, _ := e.Key.(string); !strings.HasPrefix(name, "_ansible_") {
				e.Value = withoutInternalKeys(e.Value)
				kept.Put(e)
			}
		}
		return kept
	}
	return v
}

// Dump writes values after "=> ". Expand asks for one key to a line.
func (f Format) Dump(values *value.Dict, expand bool) string {
	if f.YAML {
		return f.dumpYAML(values, expand)
	}
	if f.Pretty != nil {
		expand = *f.Pretty
	}
	return value.JSON(values, value.JSONStyle{
		SortKeys: true, Unicode: true, Multiline: expand, Indent: strings.Repeat(" ", f.Indent),
	})
}

func (f Format) dumpYAML(values *value.Dict, expand bool) string {
	pretty := f.Pretty == nil || *f.Pretty
	if pretty && !expand {
		values = values.Clone()
		for _, stream := range []string{"stdout", "stderr"} {
			if values.Has(stream) && values.Has(stream+"_lines") {
				values.Set(stream+"_lines", "<omitted>")
			}
		}
	}
	var shown any = values
	if pretty {
		shown = asBlocks(values)
	}
	text, err := yaml.Dump(shown, yaml.Style{Indent: f.Indent, Width: f.Width, LiteralLines: pretty})
	if err != nil {
		return Format{Indent: f.Indent}.Dump(values, expand)
	}
	var indented strings.Builder
	for line := range strings.Lines(text) {
		if indented.WriteString("\n"); line != "\n" {
			indented.WriteString(strings.Repeat(" ", f.Indent) + strings.TrimSuffix(line, "\n"))
		}
	}
	return indented.String()
}

// asBlocks takes out of each text of several lines what would make YAML write it on one, in quotes.
func asBlocks(v any) any {
	switch v := v.(type) {
	case *value.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = asBlocks(item)
		}
		return &value.List{Items: items}
	case *value.Dict:
		tidied := &value.Dict{}
		for _, e := range v.Entries() {
			e.Value = asBlocks(e.Value)
			tidied.Put(e)
		}
		return tidied
	case string:
		if strings.Contains(v, "\n") {
			return block(v)
		}
	}
	return v
}

func block(text string) string {
	const tabStop = 8
	var lines []string
	for line := range strings.Lines(strings.TrimRightFunc(text, unicode.IsSpace)) {
		var kept []rune
		for _, r := range line {
			if r == '\t' {
				kept = append(kept, slices.Repeat([]rune{' '}, tabStop-len(kept)%tabStop)...)
			} else if !unicode.IsControl(r) {
				kept = append(kept, r)
			}
		}
		lines = append(lines, strings.TrimRight(string(kept), " "))
	}
	if len(lines) < 2 { // a text without a break is no block
		return strings.Join(lines, "") + "\n"
	}
	return strings.Join(lines, "\n")
}

// Arguments lists a task's arguments as they were written.
func Arguments(t *event.TaskStart) string {
	var pairs []string
	for name, v := range t.Args.All() {
		pairs = append(pairs, name+"="+value.Str(v))
	}
	return strings.Join(pairs, ", ")
}

// Text returns a value as text, or "" where it is absent.
func Text(values *value.Dict, key string) string {
	if v := values.At(key); v != nil {
		return value.Str(v)
	}
	return ""
}
