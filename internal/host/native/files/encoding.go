package files

import (
	"strings"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/inspect"
	"github.com/muster/muster/internal/host/module/process"
)

// charset turns a file's bytes into text and back. Under UTF-8 they pass through untouched, whatever they are. Any
// other encoding is left to the host's iconv, whose tables would otherwise travel with every helper.
type charset struct {
	host inspect.Reader
	name string // iconv's, or "" for UTF-8
	// signed starts a new file with a byte order mark.
	signed bool
}

// newCharset takes an encoding by its name in Python.
func newCharset(host inspect.Reader, name string) charset {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	switch name = strings.NewReplacer("latin-", "latin", "-le", "le", "-be", "be", "utf16", "utf-16", "utf32", "utf-32").Replace(name); name {
	case "utf-8", "utf8", "utf", "u8":
		return charset{host: host}
	case "utf-8-sig":
		return charset{host: host, signed: true}
	case "mac-roman", "macroman":
		name = "macintosh"
	}
	return charset{host: host, name: name}
}

// ordered returns the charset in the byte order of a file, which leaves its mark, or the lack of one, in the text.
func (c charset) ordered(raw string) charset {
	if (c.name == "utf-16" || c.name == "utf-32") && raw != "" {
		c.name += module.Either(strings.HasPrefix(strings.TrimLeft(raw, "\x00"), "\xfe\xff"), "be", "le")
	}
	return c
}

func (c charset) decode(raw string) (string, error)  { return c.convert(c.name, "utf-8", raw) }
func (c charset) encode(text string) (string, error) { return c.convert("utf-8", c.name, text) }

func (c charset) convert(from, to, text string) (string, error) {
	if c.name == "" {
		return text, nil
	}
	return process.Succeeded(c.host.Query(process.Command("iconv", "-f", from, "-t", to).WithStdin(text)))
}
