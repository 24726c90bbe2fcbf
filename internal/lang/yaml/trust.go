package yaml

import (
	"errors"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Adopt gives freshly parsed JSON, or any other plain data, the meaning that it has in a document: templates and
// origins where the options trust it, and Ansible's JSON forms of !unsafe and !vault. It changes v in place.
func (o Options) Adopt(v any, pos diag.Pos) any { return o.adopt(v, pos) }

// AdoptEntry is [Options.Adopt] for one entry of a dict.
func (o Options) AdoptEntry(e value.Entry, pos diag.Pos) value.Entry { return o.adoptEntry(e, pos) }

func (o *Options) adopt(v any, pos diag.Pos) any {
	switch v := v.(type) {
	case string:
		return o.text(v, pos, o.Trusted)
	case *value.List, value.Tuple:
		items := value.Items(v)
		for i, item := range items {
			items[i] = o.adopt(item, pos)
		}
	case *value.Dict:
		if unsafe, ok := v.Get("__ansible_unsafe"); ok && v.Len() == 1 {
			return unsafe
		}
		if ciphertext, ok := v.At("__ansible_vault").(string); ok && v.Len() == 1 {
			return o.vaulted(ciphertext, pos)
		}
		v.Pos = pos
		for _, e := range v.Entries() {
			v.Put(o.adoptEntry(e, pos))
		}
	}
	return v
}

func (o *Options) adoptEntry(e value.Entry, pos diag.Pos) value.Entry {
	start := len(o.written)
	if key, ok := e.Key.(string); ok && o.Trusted {
		o.written = append(o.written, key)
	}
	if e.Value = o.adopt(e.Value, pos); o.Trusted {
		e.Origin = o.origin(new(value.Origin), start)
	}
	return e
}

// origin fills in that of an entry, which has been read since there were start texts.
func (o *Options) origin(origin *value.Origin, start int) *value.Origin {
	origin.Texts, origin.Secret, origin.Encrypted = slices.Clip(o.written[start:]), o.Encrypted, o.Encrypted
	return origin
}

func (o *Options) text(text string, pos diag.Pos, trusted bool) any {
	if !trusted {
		return text
	}
	if o.written = append(o.written, text); value.HasMarkup(text) {
		return &value.Template{Text: text, Pos: pos, Secret: o.Encrypted}
	}
	return text
}

func (o *Options) vaulted(ciphertext string, pos diag.Pos) *value.Vaulted {
	open := o.Vault
	return &value.Vaulted{Ciphertext: ciphertext, Pos: pos, Decrypt: func() (string, error) {
		if open == nil {
			return "", errors.New("encrypted values cannot be read from this source")
		}
		return open(ciphertext)
	}}
}
