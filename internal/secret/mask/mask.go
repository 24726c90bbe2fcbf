// Package mask hides known secrets in what the controller keeps or hands out: the record, reports and explanations.
// A module's own result is masked on its host, in the words that Ansible uses, by package param.
package mask

import (
	"regexp"
	"strings"
	"sync"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// Mark stands in the place of a secret.
const Mark = "********"

// Masker hides secrets wherever they appear verbatim or in quotes, and the credentials in URLs. The zero Masker knows
// no secrets.
type Masker struct {
	secrets *Secrets
	least   extent
}

// Masker returns one for ordinary text or, if near is true, for what comes of an evaluation that has read a secret.
// It sees the secrets that are added later too.
func (s *Secrets) Masker(near bool) Masker {
	if near {
		return Masker{s, nearby}
	}
	return Masker{s, everywhere}
}

// Knows reports whether the whole of text is a secret.
func (m Masker) Knows(text string) bool {
	if m.secrets == nil {
		return false
	}
	m.secrets.mu.RLock()
	defer m.secrets.mu.RUnlock()
	return m.secrets.known[strings.TrimSpace(text)] >= m.least
}

// Text returns text without the secrets. Those that overlap get one mark.
func (m Masker) Text(text string) string {
	if m.secrets == nil {
		return hideCredentials(text)
	}
	m.secrets.mu.RLock()
	defer m.secrets.mu.RUnlock()
	var safe strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		n := m.secrets.match(text[i:], m.least)
		if n == 0 || n == 1 && m.secrets.byChance(text, i) {
			continue
		}
		if i >= done {
			safe.WriteString(text[done:i])
			safe.WriteString(Mark)
		}
		done = max(done, i+n)
		i = max(i, done-maxOverlap)
	}
	if done > 0 {
		text = safe.String() + text[done:]
	}
	return hideCredentials(text)
}

// maxOverlap is how far before the end of one secret the start of another is looked for, which keeps the cost linear.
const maxOverlap = 256

// credentials finds the password in any URL, and in one of the web the user too, since a token may be given as either.
// What follows a colon and cannot be a port is a password, even with a slash in it.
var credentials = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)((?:ht|f)tps?://)[^\s/?#]+@|(://[^\s/?#@:[]*:)(?:[^\s/?#]+|\d*[^\s\d/?#@][^\s@]*)@`)
})

func hideCredentials(text string) string {
	if !strings.Contains(text, "://") || !strings.Contains(text, "@") {
		return text
	}
	return credentials().ReplaceAllString(text, "${1}${2}"+Mark+"@")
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
