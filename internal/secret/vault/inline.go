package vault

import (
	"errors"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/yaml"
)

// The tags of an inline value in a file, and while it is being edited.
const (
	sealedTag = "!vault"
	openTag   = "!plaintext"
)

// Draft is a plain YAML file with its inline values decrypted for editing.
type Draft struct {
	// Text is the file with each !vault value written as a !plaintext one.
	Text []byte

	file   string
	values []inlineValue
}

type inlineValue struct {
	yaml.TaggedScalar
	plaintext, source string
	secret            Secret
}

// OpenInline decrypts the inline values of a YAML file. It returns [ErrNotEncrypted] where there is none.
func (r Keyring) OpenInline(data []byte, file string) (*Draft, error) {
	sealed, err := yaml.FindTagged(data, file, sealedTag)
	if len(sealed) == 0 {
		return nil, ErrNotEncrypted
	} else if err != nil {
		return nil, err
	}
	d := &Draft{file: file}
	d.Text, err = replace(data, sealed, openTag, func(i int) (string, string, error) {
		s := sealed[i]
		plaintext, secret, err := r.Decrypt([]byte(s.Text))
		d.values = append(d.values, inlineValue{s, string(plaintext), string(data[s.Start:s.End]), secret})
		return string(plaintext), s.Replacement(openTag, string(plaintext)), err
	})
	return d, err
}

// Seal encrypts the !plaintext values of the edited text. A value that is as it was keeps its ciphertext, so that a
// diff shows only what changed. Any other takes the given password, or else the one that it had.
func (d *Draft) Seal(edited []byte, given *Secret) ([]byte, error) {
	open, err := yaml.FindTagged(edited, d.file, openTag)
	if err != nil {
		return nil, err
	}
	used := make([]bool, len(d.values))
	return replace(edited, open, sealedTag, func(i int) (string, string, error) {
		s := open[i]
		for j, v := range d.values {
			if !used[j] && v.plaintext == s.Text && v.Pos.Col == s.Pos.Col {
				used[j] = true
				return v.Text, v.source, nil
			}
		}
		secret, err := d.secretFor(i, len(open), given)
		if err != nil {
			return "", "", err
		}
		ciphertext, err := Encrypt([]byte(s.Text), secret, nil)
		return string(ciphertext), s.Replacement(sealedTag, string(ciphertext)), err
	})
}

// secretFor picks the password of value i of count, and never guesses between two.
func (d *Draft) secretFor(i, count int, given *Secret) (Secret, error) {
	switch {
	case given != nil:
		return *given, nil
	case count == len(d.values):
		return d.values[i].secret, nil
	case slices.ContainsFunc(d.values, func(v inlineValue) bool { return v.secret != d.values[0].secret }):
		return Secret{}, &diag.Error{
			Err: errors.New("the file has values under several passwords"), Hint: "Choose one with --encrypt-vault-id.",
		}
	}
	return d.values[0].secret, nil
}

// replace puts other source in the place of each scalar, and then proves that the file reads as it was meant to.
func replace(data []byte, old []yaml.TaggedScalar, tag string, with func(i int) (text, source string, err error)) ([]byte, error) {
	var out []byte
	texts, copied := make([]string, len(old)), 0
	for i, s := range old {
		text, source, err := with(i)
		if err != nil {
			return nil, diag.Locate(err, "", s.Pos)
		}
		out = append(append(out, data[copied:s.Start]...), source...)
		texts[i], copied = text, s.End
	}
	out = append(out, data[copied:]...)
	written, err := yaml.FindTagged(out, "", tag)
	matched := 0
	for _, s := range written { // the user may have pasted others among them
		if matched < len(texts) && s.Text == texts[matched] {
			matched++
		}
	}
	if matched < len(texts) || err != nil && len(old) > 0 {
		return nil, diag.Errorf("", old[min(matched, len(old)-1)].Pos, "This value cannot be rewritten in place.").
			WithHint("It must be UTF-8 text, written as a | block or in quotes.")
	}
	return out, nil
}
