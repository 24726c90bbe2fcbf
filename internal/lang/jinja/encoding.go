package jinja

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/muster/muster/internal/lang/value"
)

// Codec finds an encoding by one of Python's names for it.
func Codec(name string) encoding.Encoding {
	dashed := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(name))
	bare := strings.ReplaceAll(dashed, "-", "")
	switch bare {
	case "utf8", "u8", "utf":
		return encoding.Nop
	case "utf8sig":
		return unicode.UTF8BOM
	case "utf16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "utf32":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case "utf32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	}
	registered := strings.NewReplacer("cp125", "windows-125", "iso8859", "iso-8859-", "latin9", "iso-8859-15", "ascii", "us-ascii", "sjis", "shift_jis")
	for _, spelling := range []string{name, dashed, bare, registered.Replace(bare)} {
		if found, _ := ianaindex.IANA.Encoding(spelling); found != nil {
			return found
		}
	}
	panic(failed("unknown encoding: %s", name))
}

// UTF8 returns text, and fails if it holds a byte that is not UTF-8.
func UTF8(text string) string { return Encode(text, "utf-8", "strict") }

// Encode is Python's str.encode.
func Encode(text, name, onError string) string {
	codec := Codec(name)
	if data, err := codec.NewEncoder().String(text); err == nil && (utf8.ValidString(text) || codec == encoding.Nop && onError == "surrogateescape") {
		return data
	}
	// Under surrogateescape a byte that is not UTF-8 stands for itself, which needs an encoding of single bytes.
	if onError == "surrogateescape" && len(Encode("a", name, "strict")) == 1 {
		return strings.Join(Map(value.Runes(text), func(r rune) string {
			if !utf8.ValidRune(r) {
				return value.FromRunes(r)
			}
			return Encode(string(r), name, "strict")
		}), "")
	}
	var fit strings.Builder
	for _, r := range value.Runes(text) {
		switch _, err := codec.NewEncoder().String(string(r)); {
		case err == nil && utf8.ValidRune(r):
			fit.WriteRune(r)
		case onError == "replace":
			fit.WriteByte('?')
		case onError == "backslashreplace":
			fit.WriteString(escapeRune(r))
		case onError == "xmlcharrefreplace":
			fmt.Fprintf(&fit, "&#%d;", r)
		case onError != "ignore":
			Failf("'%s' codec can't encode character %U", name, r)
		}
	}
	return Must(codec.NewEncoder().String(fit.String()))
}

func escapeRune(r rune) string {
	switch {
	case r < 0x100:
		return fmt.Sprintf(`\x%02x`, r)
	case r < 0x10000:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}

// Decode is Python's bytes.decode. Under surrogateescape, bytes that are not UTF-8 stay in the string as they are.
func Decode(data, name, onError string) string {
	if data == "" {
		return "" // whatever the encoding is called
	}
	codec := Codec(name)
	text := Must(codec.NewDecoder().String(data))
	if codec == encoding.Nop {
		return decodeUTF8(text, onError)
	}
	if table, ok := codec.(*charmap.Charmap); ok && strings.HasPrefix(table.String(), "ISO") {
		// These tables leave out the control characters that all parts of ISO 8859 share.
		text = string(Map([]byte(data), func(b byte) rune {
			if b < 0xa0 {
				return rune(b)
			}
			return table.DecodeByte(b)
		}))
	}
	const invalid = string(utf8.RuneError)
	switch {
	case !strings.Contains(text, invalid) || onError == "replace":
		return text
	case onError == "ignore":
		return strings.ReplaceAll(text, invalid, "")
	}
	if again, _ := codec.NewEncoder().String(text); again != data {
		Failf("'%s' codec can't decode these bytes", name)
	}
	return text
}

func decodeUTF8(data, onError string) string {
	if onError == "surrogateescape" || utf8.ValidString(data) {
		return data
	}
	if onError == "replace" {
		return Must(unicode.UTF8.NewDecoder().String(data))
	}
	var text strings.Builder
	for at := 0; at < len(data); {
		r, size := value.DecodeRune(data[at:])
		switch {
		case utf8.ValidRune(r):
			text.WriteRune(r)
		case onError == "backslashreplace":
			text.WriteString(escapeRune(rune(data[at])))
		case onError != "ignore":
			Failf("'utf-8' codec can't decode byte %#x in position %d", data[at], at)
		}
		at += size
	}
	return text.String()
}
