package explain

import (
	"encoding/json"
	"slices"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/module/param"
	"github.com/muster/muster/internal/project"
	"github.com/muster/muster/internal/value"
)

// Secrecy hides what comes from a vault, unless Show is set.
type Secrecy struct {
	Files *project.Loader
	Show  bool
}

const hidden = "(vaulted)"

func (s Secrecy) text(text string) string {
	if s.Show {
		return text
	}
	// The longest goes first, or one that it starts with would leave its end showing.
	secrets := slices.SortedFunc(slices.Values(s.Files.Secrets()), func(a, b string) int { return len(b) - len(a) })
	if slices.Contains(secrets, text) {
		return hidden
	}
	return param.MaskText(text, secrets)
}

// json renders a value that was written at a place, with its templates as text.
func (s Secrecy) json(v any, pos diag.Pos) json.RawMessage {
	if !s.Show && project.Encrypted(pos.File) {
		v = hidden
	}
	text := value.JSON(s.plain(v), value.JSONStyle{Unicode: true})
	if !json.Valid([]byte(text)) { // Python writes NaN and Infinity bare
		text = value.JSON(text, value.JSONStyle{Unicode: true})
	}
	return json.RawMessage(text)
}

// plain returns a copy of v that can be shown, keys included.
func (s Secrecy) plain(v any) any {
	switch v := v.(type) {
	case *value.List, value.Tuple:
		list := &value.List{}
		for _, item := range value.Items(v) {
			list.Items = append(list.Items, s.plain(item))
		}
		return list
	case *value.Dict:
		dict := &value.Dict{}
		for _, e := range v.Entries() {
			dict.Put(value.Entry{Key: s.plain(e.Key), Value: s.plain(e.Value)})
		}
		return dict
	case string:
		return s.text(v)
	case *value.Template:
		return s.text(v.Text)
	case *value.Vaulted:
		if s.Show {
			if plaintext, err := v.Decrypt(); err == nil {
				return plaintext
			}
		}
		return hidden
	}
	return v
}
