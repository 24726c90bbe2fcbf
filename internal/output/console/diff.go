package console

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/internal/lang/value"
)

// diff shows the "diff" of a result: one dict or a list of them.
func (d *Display) diff(v any, context int) {
	var text strings.Builder
	for _, item := range value.Items(v) {
		if one, ok := item.(*value.Dict); ok {
			text.WriteString(DiffText(one, context))
		}
	}
	if text.Len() == 0 {
		return
	}
	lines := strings.Split(strings.TrimSuffix(d.harmless(text.String()), "\n"), "\n")
	for i, line := range lines {
		switch {
		case strings.HasPrefix(line, "+"):
			lines[i] = paint(d.Palette.DiffAdd, line)
		case strings.HasPrefix(line, "-"):
			lines[i] = paint(d.Palette.DiffRemove, line)
		case strings.HasPrefix(line, "@@"):
			lines[i] = paint(d.Palette.DiffLines, line)
		}
	}
	d.writePainted(d.Out, "INFO", strings.Join(lines, "\n"))
}

// DiffText returns one diff of a result as a unified diff, with so many lines of context.
func DiffText(d *value.Dict, context int) string {
	text := ""
	for _, side := range [][2]string{{"dst", "destination"}, {"src", "source"}} {
		if d.Has(side[0] + "_binary") {
			text += "diff skipped: " + side[1] + " file appears to be binary\n"
		}
		if limit, ok := d.Get(side[0] + "_larger"); ok {
			text += "diff skipped: " + side[1] + " file size is greater than " + value.Str(limit) + "\n"
		}
	}
	if d.Has("before") && d.Has("after") {
		before, after := diffSide(d.At("before")), diffSide(d.At("after"))
		// The edits come from the same text, so they cannot be inconsistent with it.
		unified, _ := udiff.ToUnified(diffHeader(d, "before"), diffHeader(d, "after"), before, udiff.Lines(before, after), context)
		if unified != "" {
			text += unified + "\n"
		}
	}
	if prepared, ok := d.Get("prepared"); ok {
		text += value.Str(prepared)
	}
	return text
}

func diffHeader(d *value.Dict, side string) string {
	if header, ok := d.Get(side + "_header"); ok {
		return side + ": " + value.Str(header)
	}
	return side
}

func diffSide(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case *value.Dict:
		return value.JSON(v, value.JSONStyle{SortKeys: true, Multiline: true, Indent: "    "}) + "\n"
	}
	return value.Str(v)
}
