package httpclient

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/muster/muster/internal/base/bom"
)

// netrcLogin returns a machine's credentials from the user's netrc, or else the default ones.
func (c *Client) netrcLogin(machine string) (login, password string) {
	home := c.getenv("HOME")
	if home == "" {
		if account, err := user.Current(); err == nil {
			home = account.HomeDir
		}
	}
	text, _ := os.ReadFile(cmp.Or(c.getenv("NETRC"), filepath.Join("/", home, ".netrc"))) // most users have none
	entries := parseNetrc(string(text))
	entry, listed := entries[machine]
	if !listed {
		entry = entries[""]
	}
	return entry["login"], entry["password"]
}

// parseNetrc returns the fields of each machine, with the default under "". Of two entries for one, the last holds.
func parseNetrc(text string) map[string]map[string]string {
	text = strings.ReplaceAll(bom.Trim(text), "\r\n", "\n")
	entries, entry := map[string]map[string]string{}, map[string]string{}
	for text != "" {
		var key, word string
		switch key, text = netrcWord(text); {
		case strings.HasPrefix(key, "#"):
			_, text, _ = strings.Cut(text, "\n")
		case key == "macdef":
			_, text, _ = strings.Cut(text, "\n\n")
		case key == "machine" || key == "default":
			if key == "machine" {
				word, text = netrcWord(text)
			}
			entry = map[string]string{}
			entries[strings.ToLower(word)] = entry
		case key == "user":
			entry["login"], text = netrcWord(text)
		case key != "":
			entry[key], text = netrcWord(text)
		}
	}
	return entries
}

// netrcWord reads a word, which may be in double quotes and have escapes.
func netrcWord(text string) (word, rest string) {
	text, quoted := strings.CutPrefix(strings.TrimLeftFunc(text, unicode.IsSpace), `"`)
	var out []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '"':
			return string(out), text[i+1:]
		case !quoted && strings.IndexByte(" \t\r\n", c) >= 0:
			return string(out), text[i:]
		case c == '\\' && i+1 < len(text):
			i++
		}
		out = append(out, text[i])
	}
	return string(out), ""
}
