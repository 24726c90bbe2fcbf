package console

import (
	"io"
	"strings"
)

// The status line stands one line below the cursor, and the cursor is put back where it was. So it never covers a
// question that ssh asks on the same terminal, or the answer being typed.
const (
	eraseBelow  = "\x1b[J"
	statusBegin = "\x1bD\x1b7\r\x1b[?7l" // down a line, scrolling if need be; save the cursor; do not wrap
	statusEnd   = "\x1b[?7h\x1b[K\x1b8\x1bM"
)

// SetStatus shows one line under all other output, until the next call. Out must be a terminal.
func (d *Display) SetStatus(text string) {
	text = d.harmless(strings.ReplaceAll(OneLine(text), "\t", " "))
	if runes := []rune(text); len(runes) > d.Columns && d.Columns > 0 {
		text = string(runes[:d.Columns-1]) + "…"
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if text == d.status {
		return
	}
	if text == "" {
		d.eraseStatus()
	}
	d.status = text
	d.drawStatus()
}

// Asking keeps the status line away until the returned function is called.
func (d *Display) Asking() (done func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.eraseStatus()
	d.asking++
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.asking--
	}
}

func (d *Display) eraseStatus() {
	if d.status != "" && d.asking == 0 {
		_, _ = io.WriteString(d.Out, eraseBelow)
	}
}

func (d *Display) drawStatus() {
	if d.status != "" && d.asking == 0 {
		_, _ = io.WriteString(d.Out, statusBegin+paint(d.Palette.Verbose, d.status)+statusEnd)
	}
}
