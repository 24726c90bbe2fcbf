package console

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/lang/value"
)

// OneLine keeps a text from passing for several lines of output.
func OneLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\n", `\n`), "\r", `\r`)
}

// Printable spells out the characters that would steer a terminal, or the order in which text is shown.
func Printable(text string) string {
	return spellOut(text, func(r rune) bool { return obeyed(r) || unicode.Is(unicode.Bidi_Control, r) })
}

// harmless spells out the characters that a terminal would obey, but for the carriage returns that can hide nothing.
func (d *Display) harmless(text string) string {
	return spellOut(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) bool { return obeyed(r) && (r != '\r' || d.Terminal) })
}

func obeyed(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// spellOut writes some characters, and the bytes that are not text, as escapes.
func spellOut(text string, unsafe func(rune) bool) string {
	if !strings.ContainsFunc(text, unsafe) && utf8.ValidString(text) {
		return text
	}
	var safe strings.Builder
	for text != "" {
		r, size := value.DecodeRune(text)
		if text = text[size:]; unsafe(r) || !utf8.ValidRune(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}
