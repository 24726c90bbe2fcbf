package jinja

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// Codec finds an encoding by one of Python's names for it.
func Codec(name string) encoding.Encoding {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(name)) {
	case "utf8", "ascii", "usascii":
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
	case "latin1", "iso88591":
		return charmap.ISO8859_1
	case "latin9", "iso885915":
		return charmap.ISO8859_15
	case "cp1251", "windows1251":
		return charmap.Windows1251
	case "cp1252", "windows1252":
		return charmap.Windows1252
	}
	panic(failed("unknown encoding: %s", name))
}

// Encode is Python's str.encode.
func Encode(text, name, onError string) string {
	if strings.HasSuffix(strings.ToLower(name), "ascii") {
		return strings.Map(func(r rune) rune {
			switch {
			case r < 0x80:
				return r
			case onError == "ignore":
				return -1
			case onError == "replace":
				return '?'
			}
			panic(failed("'ascii' codec can't encode character %U", r))
		}, text)
	}
	return Must(Codec(name).NewEncoder().String(text))
}

// Decode is Python's bytes.decode.
func Decode(data, name string) string { return Must(Codec(name).NewDecoder().String(data)) }
