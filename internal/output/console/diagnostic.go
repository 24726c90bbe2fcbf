package console

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/base/bom"
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/urlcreds"
)

// Error shows an error that ends a command, with its place, source line and hint.
func (d *Display) Error(err error) {
	e := diag.Locate(err, "", diag.Pos{})
	d.write(d.Err, "ERROR", d.Palette.Error, "[ERROR]: "+describe(e.Error(), e.Pos, e.Hint))
}

// Warn shows a warning, once.
func (d *Display) Warn(w diag.Warning) {
	switch {
	case !w.Deprecated:
		d.once(d.Err, "WARNING", d.Palette.Warn, "[WARNING]: "+describe(w.Msg, w.Pos, w.Hint))
	case !d.HideDeprecations:
		d.once(d.Err, "INFO", d.Palette.Deprecate, "[DEPRECATION WARNING]: "+describe(w.Msg, w.Pos, w.Hint))
	}
}

// describe lays out a message over its origin and its hint. Where it takes several lines, a blank one ends it.
func describe(msg string, pos diag.Pos, hint string) string {
	if msg = urlcreds.RedactText(msg); !pos.Known() {
		return diag.Join(msg, hint, "\n")
	}
	text := msg + "\nOrigin: " + pos.String() + "\n\n"
	for _, part := range []string{excerpt(pos), hint} {
		if part != "" {
			text += part + "\n\n"
		}
	}
	return text
}

// excerpt shows a line of a file under the two before it, and marks the column. It reads the file as it is on disk,
// so it never shows what a vault holds. It hides a URL's credentials.
func excerpt(pos diag.Pos) string {
	const before, maxWidth = 2, 120
	if info, err := os.Stat(pos.File); err != nil || !info.Mode().IsRegular() || pos.Line < 1 {
		return ""
	}
	data, err := os.ReadFile(pos.File)
	source := bom.Trim(string(data))
	lines := strings.SplitN(source, "\n", pos.Line+1)
	if err != nil || len(lines) < pos.Line || strings.HasPrefix(source, "$ANSIBLE_VAULT") {
		return ""
	}
	var text strings.Builder
	digits := len(strconv.Itoa(pos.Line))
	var line []rune
	for n := max(1, pos.Line-before); n <= pos.Line; n++ {
		shown := urlcreds.RedactText(lines[n-1])
		if url, _, found := strings.Cut(shown, "password="); found && strings.Contains(url, "://") {
			shown = url + "password=********"
		}
		line = []rune(strings.ReplaceAll(strings.TrimSuffix(shown, "\r"), "\t", " "))
		if room := maxWidth - digits - 1; len(line) > room {
			line = append(line[:room-3], []rune("...")...)
		}
		text.WriteString(strings.TrimRight(fmt.Sprintf("%*d %s", digits, n, string(line)), " ") + "\n")
	}
	switch {
	case pos.Col == 0:
		fmt.Fprintf(&text, "%*s %s", digits, "", strings.Repeat("^", len(line)))
	case pos.Col < maxWidth:
		fmt.Fprintf(&text, "%*s^ column %d", digits+pos.Col, "", pos.Col)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// describeFailure lays out why a task failed. Where the cause has a place of its own, both places are shown.
func describeFailure(failure *diag.Error, task diag.Pos) string {
	msg := failure.Error()
	cause, wrapped := strings.CutPrefix(msg, "Task failed: ")
	if !wrapped || !task.Known() || !failure.Pos.Known() || failure.Pos == task {
		return describe(msg, failure.Pos.Or(task), failure.Hint)
	}
	return msg + "\n\n" + describe("Task failed.", task, "") + "<<< caused by >>>\n\n" + describe(cause, failure.Pos, failure.Hint)
}
