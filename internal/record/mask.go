package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/value"
)

const masked = "********"

// Masker hides secrets wherever they appear verbatim or in quotes.
type Masker struct{ replacer *strings.Replacer }

// NewMasker returns a Masker for the secrets, with and without the white space around them.
func NewMasker(secrets []string) Masker {
	var all, pairs []string
	for _, secret := range secrets {
		// A password of only ! and * marks an account as locked, and is no secret.
		if secret = strings.TrimSpace(secret); strings.Trim(secret, "!*") != "" {
			all = append(all, spellings(secret)...)
		}
	}
	// The longest goes first, or one that it starts with would leave its end showing.
	slices.SortFunc(all, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range all {
		pairs = append(pairs, secret, masked)
	}
	return Masker{strings.NewReplacer(pairs...)}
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

// Text returns text without the secrets.
func (m Masker) Text(text string) string {
	if text == "" {
		return ""
	}
	return m.replacer.Replace(text)
}

// values returns a copy of plain data without the secrets, so that they are gone before quoting or a diff's margin
// disguises them. It leaves out the lists of lines that repeat a text, since a secret may span several.
func (m Masker) values(v any) any {
	switch v := v.(type) {
	case string:
		return m.Text(v)
	case value.Bytes:
		return value.Bytes(m.Text(string(v)))
	case *value.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = m.values(item)
		}
		return &value.List{Items: items}
	case *value.Dict:
		d := &value.Dict{}
		for _, e := range v.Entries() {
			if whole, isLines := strings.CutSuffix(value.Str(e.Key), "_lines"); !isLines || !v.Has(whole) {
				d.Put(value.Entry{Key: m.values(e.Key), Value: m.values(e.Value)})
			}
		}
		return d
	}
	return v
}

// texts masks all that a play, a variable or a host could have put into t, and reports whether that changed anything.
func (m Masker) texts(t *Texts) (changed bool) {
	mask := func(texts ...*string) {
		for _, text := range texts {
			safe := m.Text(*text)
			changed, *text = changed || safe != *text, safe
		}
	}
	for i := range t.Plays {
		mask(&t.Plays[i].Name)
	}
	for i := range t.Tasks {
		mask(&t.Tasks[i].Name)
	}
	for i := range t.Details {
		d := &t.Details[i]
		mask(&d.Condition, &d.Message, &d.Advice, &d.Diff, &d.Output)
		for i := range d.Changes {
			mask(&d.Changes[i].What, &d.Changes[i].Before, &d.Changes[i].After)
		}
	}
	return changed
}
