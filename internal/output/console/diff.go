package console

import (
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/diff"
)

// diff shows the "diff" of a result: one dict or a list of them.
func (d *Display) diff(v any, context int) {
	var text strings.Builder
	for _, item := range value.Items(v) {
		if one, ok := item.(*value.Dict); ok {
			text.WriteString(diff.Unified(one, context))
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
