package mask

import (
	"encoding/base64"
	"iter"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/muster/muster/internal/lang/value"
)

// extent says where a text is hidden.
type extent uint8

const (
	// nearby is for text that is too short or too common to be told from ordinary words. It is hidden only in what
	// comes of an evaluation that has read a secret.
	nearby extent = iota + 1
	everywhere
)

const (
	// distinctive is the length from which a piece of a secret is unlikely to turn up by chance.
	distinctive = 8
	// minDigits is the length from which a number is taken for a PIN. A shorter one is more likely a count or a port.
	minDigits = 4
	// maxDissected bounds the texts whose lines and quoted forms are noted too.
	maxDissected = 1 << 20
)

// Secrets is what a run knows to be secret. It only grows, and is safe for concurrent use. The zero Secrets is empty.
type Secrets struct {
	mu    sync.RWMutex
	known map[string]extent
	// lengths has those of the known texts, the longest first, by their first distinctive bytes. Bit n of heads says
	// that some key has n bytes, and starts has a bit for each pair of bytes that a key starts with.
	lengths map[string][]int
	heads   uint16
	starts  *[1 << 16 / 64]uint64
	count   int
}

// Add notes a secret, such as a password or the plaintext of a vault.
func (s *Secrets) Add(text string) { s.add(text, everywhere) }

// AddValue notes each string, template and long number in a value.
func (s *Secrets) AddValue(v any) {
	for text := range Texts(v) {
		s.Add(text)
	}
}

// AddDerived notes text that was made from a secret.
func (s *Secrets) AddDerived(text string) { s.add(text, extentOf(text)) }

// AddKey notes a key from an encrypted file. Most keys are plain names such as "password", which would blot out
// messages that have nothing to do with them.
func (s *Secrets) AddKey(key string) {
	if strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsLower(r) && r != '_' }) {
		s.AddDerived(key)
	} else {
		s.add(key, nearby)
	}
}

// Count returns how many texts are hidden everywhere.
func (s *Secrets) Count() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.count
}

// Is reports whether the whole of text is a secret that is hidden everywhere.
func (s *Secrets) Is(text string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return text != "" && s.match(text, everywhere) == len(text)
}

// Holds reports whether text has in it a secret, or anything that was made from one. A single letter that was taken from
// a secret counts only by itself, or all text would hold one.
func (s *Secrets) Holds(text string) bool {
	return s.holds(text, nearby, func(found string) bool { return len(found) > 1 || found == text || s.known[found] == everywhere })
}

// Echoes reports whether a value that no secret went into holds one all the same, as the output of a command may.
func (s *Secrets) Echoes(v any) bool {
	if s.Count() == 0 {
		return false
	}
	for text := range Texts(v) {
		if s.holds(text, everywhere, func(found string) bool { return len(found) >= distinctive }) {
			return true
		}
	}
	return false
}

// AddEncoded notes text in base64 if a secret is in what it encodes.
func (s *Secrets) AddEncoded(text string) {
	if s.Count() == 0 {
		return
	}
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && s.Echoes(value.Bytes(decoded)) {
		s.AddDerived(text)
	}
}

func (s *Secrets) holds(text string, least extent, counts func(found string) bool) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for i := range len(text) {
		if n := s.match(text[i:], least); n > 0 && counts(text[i:i+n]) {
			return true
		}
	}
	return false
}

// byChance reports whether a single letter that was taken from a secret is, at this place, part of an ordinary word.
// Hiding it there would spoil the message, and tell whoever knows the word which letters the secret has.
func (s *Secrets) byChance(text string, at int) bool {
	if s.known[text[at:at+1]] == everywhere {
		return false
	}
	inWord := func(i int) bool {
		return 0 <= i && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	taken := func(i int) bool { return inWord(i) && s.known[text[i:i+1]] != 0 }
	from, to := at, at+1
	for to-from < distinctive && taken(from-1) {
		from--
	}
	for to-from < distinctive && taken(to) {
		to++
	}
	return to-from < distinctive && (inWord(from-1) || inWord(to))
}

func extentOf(piece string) extent {
	if len(strings.TrimSpace(piece)) >= distinctive {
		return everywhere
	}
	return nearby
}

// add notes a text, and the pieces into which programs cut it: its lines, or if it is one line its words.
func (s *Secrets) add(text string, r extent) {
	// A password of only ! and * marks an account as locked, and is no secret.
	if text = strings.TrimSpace(text); strings.Trim(text, "!*") == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known[text] >= r {
		return
	}
	if len(text) > maxDissected {
		s.put(text, r)
		return
	}
	s.putSpellings(text, r)
	if strings.Contains(text, "\n") {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= minDigits {
				s.putSpellings(line, min(r, extentOf(line)))
			}
		}
		return
	}
	for word := range strings.FieldsSeq(text) {
		if len(word) >= minDigits {
			s.putSpellings(word, nearby)
		}
	}
}

// putSpellings notes a text, and the forms that it has between the quotes of a message, a printed list, JSON or a shell.
func (s *Secrets) putSpellings(text string, r extent) {
	s.put(text, r)
	if !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`'"\`, c) }) {
		return
	}
	for _, quoted := range []string{
		// Python escapes an apostrophe only in text that has both kinds of quote.
		value.Repr(text), strings.Replace(value.Repr(`"`+text), `"`, "", 1), value.Repr(value.Bytes(text))[1:],
		value.JSON(text, value.JSONStyle{}), value.JSON(text, value.JSONStyle{Unicode: true}),
		"'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'",
	} {
		s.put(quoted[1:len(quoted)-1], r)
	}
}

func (s *Secrets) put(text string, r extent) {
	if s.known[text] >= r {
		return
	}
	if s.known == nil {
		s.known, s.lengths, s.starts = map[string]extent{}, map[string][]int{}, new([1 << 16 / 64]uint64)
	}
	if s.known[text] = r; r == everywhere {
		s.count++
	}
	head := text[:min(len(text), distinctive)]
	if at, found := slices.BinarySearchFunc(s.lengths[head], len(text), func(a, b int) int { return b - a }); !found {
		s.lengths[head] = slices.Insert(s.lengths[head], at, len(text))
	}
	s.heads |= 1 << len(head)
	first, last := start(text), start(text)
	if len(text) == 1 {
		last += 0xff
	}
	for pair := first; pair <= last; pair++ {
		s.starts[pair/64] |= 1 << (pair % 64)
	}
}

// start returns the first two bytes of a text that is not empty.
func start(text string) int {
	if len(text) == 1 {
		return int(text[0]) << 8
	}
	return int(text[0])<<8 | int(text[1])
}

// match returns the length of the longest known text with which a text starts, or 0.
func (s *Secrets) match(text string, least extent) int {
	if pair := start(text); s.starts == nil || s.starts[pair/64]&(1<<(pair%64)) == 0 {
		return 0
	}
	for size := min(len(text), distinctive); size > 0; size-- {
		if s.heads&(1<<size) == 0 {
			continue
		}
		for _, n := range s.lengths[text[:size]] {
			if n <= len(text) && s.known[text[:n]] >= least {
				return n
			}
		}
	}
	return 0
}

// Texts yields the text of each value inside v that can be a secret: strings, bytes, templates and long numbers.
func Texts(v any) iter.Seq[string] {
	return func(yield func(string) bool) { texts(v, yield) }
}

func texts(v any, yield func(string) bool) (more bool) {
	switch v := v.(type) {
	case string, *value.Template, value.Time:
		return yield(value.Str(v))
	case value.Bytes:
		return yield(string(v))
	case int64, *big.Int, float64:
		return len(value.Str(v)) < minDigits || yield(value.Str(v))
	case *value.List, value.Tuple:
		return !slices.ContainsFunc(value.Items(v), func(item any) bool { return !texts(item, yield) })
	case *value.Dict:
		return !slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return !texts(e.Value, yield) })
	}
	return true
}

var quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']+'|"[^"]+"`) })

// AddQuoted notes the pieces of some secrets that an error, which may be nil, has in quotes.
func (s *Secrets) AddQuoted(err error, secrets ...string) {
	if err == nil {
		return
	}
	for _, quote := range quoted().FindAllString(err.Error(), -1) {
		piece := quote[1 : len(quote)-1]
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(secret, piece) }) {
			s.AddDerived(piece)
		}
	}
}
