// Package diff turns the diff that a module returns into text.
package diff

import (
	"github.com/aymanbagabas/go-udiff"

	"github.com/muster/muster/internal/lang/value"
)

// Unified returns one diff of a result as a unified diff, with so many lines of context.
func Unified(d *value.Dict, context int) string {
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
		before, after := content(d.At("before")), content(d.At("after"))
		// The edits come from the same text, so they cannot be inconsistent with it.
		unified, _ := udiff.ToUnified(header(d, "before"), header(d, "after"), before, udiff.Lines(before, after), context)
		if unified != "" {
			text += unified + "\n"
		}
	}
	if prepared, ok := d.Get("prepared"); ok {
		text += value.Str(prepared)
	}
	return text
}

func header(d *value.Dict, side string) string {
	if name, ok := d.Get(side + "_header"); ok {
		return side + ": " + value.Str(name)
	}
	return side
}

func content(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case *value.Dict:
		return value.JSON(v, value.JSONStyle{SortKeys: true, Multiline: true, Indent: "    "}) + "\n"
	}
	return value.Str(v)
}
