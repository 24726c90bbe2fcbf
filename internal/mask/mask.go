// Package mask hides known secrets in what the controller keeps or hands out: the record, reports and explanations.
// A module's own result is masked on its host, in the words that Ansible uses, by package param.
package mask

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/jinja"
	"github.com/muster/muster/internal/value"
)

// Mark stands in the place of a secret.
const Mark = "********"

// Masker hides secrets wherever they appear verbatim or in quotes.
type Masker struct {
	secrets  map[string]bool
	replacer *strings.Replacer
}

// New returns a Masker for the secrets, with and without the white space around them.
func New(secrets []string) Masker {
	known := map[string]bool{}
	var all, pairs []string
	for _, secret := range secrets {
		// A password of only ! and * marks an account as locked, and is no secret.
		if secret = strings.TrimSpace(secret); strings.Trim(secret, "!*") != "" {
			known[secret], all = true, append(all, spellings(secret)...)
		}
	}
	// The longest goes first, or one that it starts with would leave its end showing.
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range all {
		pairs = append(pairs, secret, Mark)
	}
	return Masker{known, strings.NewReplacer(pairs...)}
}

// spellings returns a secret, and the forms that it has between the quotes of a message, a printed list or JSON.
func spellings(secret string) []string {
	all := []string{secret}
	// Python escapes an apostrophe only in text that has both kinds of quote.
	for _, quoted := range []string{
		value.Repr(secret), strings.Replace(value.Repr(`"`+secret), `"`, "", 1),
		value.JSON(secret, value.JSONStyle{}), value.JSON(secret, value.JSONStyle{Unicode: true}),
	} {
		if inner := quoted[1 : len(quoted)-1]; !slices.Contains(all, inner) {
			all = append(all, inner)
		}
	}
	return all
}

// Knows reports whether the whole of text is a secret.
func (m Masker) Knows(text string) bool { return m.secrets[strings.TrimSpace(text)] }

// Text returns text without the secrets.
func (m Masker) Text(text string) string {
	if text == "" {
		return ""
	}
	return m.replacer.Replace(text)
}

// Value returns a copy of plain data without the secrets, in keys too, so that they are gone before quoting or a
// diff's margin disguises them. A number is hidden where the whole of it is a secret.
func (m Masker) Value(v any) any {
	switch v := v.(type) {
	case nil, bool:
	case string:
		return m.Text(v)
	case value.Bytes:
		return value.Bytes(m.Text(string(v)))
	case *value.List, value.Tuple:
		masked := &value.List{}
		for _, item := range value.Items(v) {
			masked.Items = append(masked.Items, m.Value(item))
		}
		return masked
	case *value.Dict:
		return m.dict(v)
	default:
		if m.Knows(value.Str(v)) {
			return Mark
		}
	}
	return v
}

// dict cuts a list such as stdout_lines anew from its masked text, since a secret may span several lines.
func (m Masker) dict(d *value.Dict) *value.Dict {
	masked := &value.Dict{}
	for _, e := range d.Entries() {
		if name, isLines := strings.CutSuffix(value.Str(e.Key), "_lines"); isLines {
			whole, _ := d.At(name).(string)
			if safe := m.Text(whole); safe != whole {
				e.Value = value.ListOf(jinja.SplitLines(safe, false))
			}
		}
		masked.Put(value.Entry{Key: m.Value(e.Key), Value: m.Value(e.Value)})
	}
	return masked
}
