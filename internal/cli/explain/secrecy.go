package explain

import (
	"encoding/json"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/secret/mask"
)

// Secrecy hides what comes from a vault, unless it is to be shown.
type Secrecy struct {
	show   bool
	masker mask.Masker
}

// NewSecrecy hides what the files have given away so far.
func NewSecrecy(files *userfile.Loader, show bool) Secrecy {
	if show {
		return Secrecy{show: true}
	}
	return Secrecy{masker: files.Secrets.Masker(true)}
}

const hidden = "(vaulted)"

// json renders a value that was written at a place, with its templates as text.
func (s Secrecy) json(v any, pos diag.Pos) json.RawMessage {
	if !s.show && userfile.Encrypted(pos.File) {
		v = hidden
	}
	text := value.JSON(s.masker.Value(value.MapLeaves(v, s.leaf)), value.JSONStyle{Unicode: true})
	if !json.Valid([]byte(text)) { // Python writes NaN and Infinity bare
		text = value.JSON(text, value.JSONStyle{Unicode: true})
	}
	return json.RawMessage(text)
}

// leaf turns what is evaluated late into text, and says so where the whole of a value is a secret.
func (s Secrecy) leaf(v any) any {
	switch v := v.(type) {
	case *value.Template:
		return v.Text
	case *value.Vaulted:
		if s.show {
			if plaintext, err := v.Decrypt(); err == nil {
				return plaintext
			}
		}
		return hidden
	}
	if s.masker.Knows(value.Str(v)) {
		return hidden
	}
	return v
}

// hideFigure hides a number or a truth value, which may be too short to be found by its text.
func hideFigure(v any) any {
	if jinja.IsNumber(v) {
		return hidden
	}
	return v
}
