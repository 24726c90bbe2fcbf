package files

import (
	"strings"

	"github.com/muster/muster/internal/module"
)

// charset turns a file's bytes into text and back. Under UTF-8 they pass through untouched, whatever they are. Any
// other encoding is left to the host's iconv, whose tables would otherwise travel with every helper.
type charset struct {
	host *module.Reader
	name string // iconv's, or "" for UTF-8
}

// newCharset takes an encoding by its name in Python.
func newCharset(host *module.Reader, name string) charset {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	switch name = strings.NewReplacer("latin-", "latin", "-le", "le", "-be", "be").Replace(name); name {
	case "utf-8", "utf8", "utf-8-sig", "ascii":
		name = ""
	}
	return charset{host, name}
}

func (c charset) decode(raw string) (string, error)  { return c.convert(c.name, "utf-8", raw) }
func (c charset) encode(text string) (string, error) { return c.convert("utf-8", c.name, text) }

func (c charset) convert(from, to, text string) (string, error) {
	if c.name == "" {
		return text, nil
	}
	return module.Succeeded(c.host.Query(module.Command("iconv", "-f", from, "-t", to).WithStdin(text)))
}
