package files

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/muster/muster/internal/module"
)

// charset returns the encoding that Python knows by a name. Under UTF-8, other bytes pass through untouched.
func charset(name string) (encoding.Encoding, error) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "")
	short := strings.NewReplacer("windowscodepage", "cp", "ibmcodepage", "cp", "windows", "cp", "ibm", "cp", "latin1", "iso88591", "latin2", "iso88592", "latin9", "iso885915")
	normal := func(name string) string { return short.Replace(plain.Replace(strings.ToLower(name))) }
	wanted := normal(name)
	switch wanted {
	case "", "utf8", "ascii", "usascii":
		return encoding.Nop, nil
	case "utf8sig":
		return unicode.UTF8BOM, nil
	case "utf16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	}
	for _, known := range charmap.All {
		if normal(fmt.Sprint(known)) == wanted {
			return known, nil
		}
	}
	return nil, module.Failf("The encoding %s is not supported. Use UTF-8, UTF-16, or a one-byte encoding such as latin-1 or cp1252.", name)
}
