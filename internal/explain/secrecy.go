package explain

import (
	"encoding/json"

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
	return param.MaskText(text, s.Files.Secrets())
}

// json renders a value that was written at a place, with its templates as text.
func (s Secrecy) json(v any, pos diag.Pos) json.RawMessage {
	if !s.Show && project.Encrypted(pos.File) {
		v = hidden
	}
	text := value.JSON(value.MapLeaves(v, s.leaf), value.JSONStyle{Unicode: true})
	if !json.Valid([]byte(text)) { // Python writes NaN and Infinity bare
		text = value.JSON(text, value.JSONStyle{Unicode: true})
	}
	return json.RawMessage(text)
}

func (s Secrecy) leaf(v any) any {
	switch v := v.(type) {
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
