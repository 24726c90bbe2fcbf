package jinja

import (
	"math/big"
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/value"
)

// Secrets is told what evaluations make of secrets.
//
// An evaluation is secret from the moment that it reads a variable whose [value.Origin] is. From then on, whenever a
// function or an operator is given text that holds a secret, each new text in its result is a secret too. So a secret
// stays known through any chain of filters, and the ordinary text around it does not become one.
type Secrets interface {
	// Is reports whether the whole of text is a secret.
	Is(text string) bool
	// Holds reports whether text has a secret in it.
	Holds(text string) bool
	// AddValue notes all that is in a secret value.
	AddValue(v any)
	// AddDerived notes text that was made from a secret.
	AddDerived(text string)
	// AddKey notes a key from an encrypted file.
	AddKey(key string)
	// AddQuoted notes the pieces of some secrets that an error quotes.
	AddQuoted(err error, secrets ...string)
}

// readLog is what an evaluation has read.
type readLog struct {
	origins []*value.Origin
	vaults  map[string]*value.Vaulted
	secret  bool
	// handled are the secret texts that were taken apart, pieces of which an error may quote.
	handled []string
}

// minSecret is the length below which a number, or the punctuation between a template's values, gives nothing away.
const minSecret = 4

// recent is how far back a repeated read is looked for. One that is missed only costs a pointer.
const recent = 8

// Read notes that the evaluation has read a value of some origin.
func (s *State) Read(origin *value.Origin) {
	if origin != nil && !slices.Contains(s.origins[max(0, len(s.origins)-recent):], origin) {
		s.origins, s.secret = append(s.origins, origin), s.secret || origin.Secret
	}
}

// ReadSecret notes that the evaluation has come by a secret, in another way than through a variable.
func (s *State) ReadSecret(text string) {
	s.secret, s.handled = true, append(s.handled, text)
	s.Env.Secrets().AddValue(text)
}

// Find returns an entry of a view, still to be forced, and notes its origin.
func (s *State) Find(view value.View, name string) (any, bool) {
	v, origin, ok := value.Find(view, name)
	s.Read(origin)
	// A password in a plain file is known for one only by its use.
	if text, isText := v.(string); isText && !s.secret && len(text) >= minSecret {
		s.secret = s.Env.Secrets().Is(text)
	}
	return v, ok
}

// ReadNames returns the names of some variables as values, of which those that the user wrote stay trusted.
func (s *State) ReadNames(view value.View, names []string) []any {
	if finder, ok := view.(value.Finder); ok {
		s.Read(value.Written(slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, origin, _ := finder.Find(name)
			return !origin.Wrote(name)
		})...))
	}
	return value.ListOf(names).Items
}

// member is [State.Find] for a dict inside a variable. The origin of an entry that was read from a file adds nothing to
// the variable's.
func (s *State) member(d *value.Dict, name string) (any, bool) {
	v, origin, ok := d.Find(name)
	if origin != nil && origin.Sources != nil {
		s.Read(origin)
	}
	return v, ok
}

// Origin returns that of all that the evaluation has read so far.
func (t *readLog) Origin() *value.Origin {
	switch {
	case t.secret:
		return &value.Origin{Secret: true, Sources: slices.Clone(t.origins), Vaults: t.vaults}
	case len(t.origins) == 1:
		return t.origins[0]
	}
	return value.Derived(slices.Clone(t.origins)...)
}

// Vault returns the inline vault of which v is the plaintext, or that could not be opened in its place, or else nil.
func (s *State) Vault(v any) *value.Vaulted {
	if u, ok := v.(*Undefined); ok && u.vault != nil {
		return u.vault
	}
	if text, ok := Need(v).(string); ok && s.secret {
		return s.Origin().Vault(text)
	}
	return nil
}

func (s *State) decrypt(vault *value.Vaulted) (string, error) {
	text, err := vault.Decrypt()
	if err == nil {
		if s.ReadSecret(text); s.vaults == nil {
			s.vaults = map[string]*value.Vaulted{}
		}
		s.vaults[text] = vault
	}
	return text, err
}

// readSource notes the fixed text of a template from an encrypted file.
func (s *State) readSource(source Source) {
	if source.Secret {
		for _, text := range source.literals {
			if len(strings.TrimSpace(text)) >= minSecret {
				s.Env.Secrets().AddDerived(text)
			}
		}
	}
}

// readKeys notes the keys of a dict that is taken as a whole, where they come from an encrypted file.
func (s *State) readKeys(d *value.Dict) {
	if !s.secret {
		return
	}
	for _, e := range d.Entries() {
		if text, ok := textOf(e.Key); ok && e.Origin != nil && e.Origin.Encrypted {
			s.Env.Secrets().AddKey(text)
		}
	}
}

// derived notes the new texts in a result as secrets, if the inputs that it was made from hold one. It returns the result.
func (s *State) derived(result any, inputs ...any) any {
	if !s.secret || slices.ContainsFunc(inputs, func(input any) bool { return same(input, result) }) {
		return result
	}
	made := s.texts(nil, result, 0)
	if len(made) == 0 {
		return result
	}
	// A view, such as a host's variables, is too costly to search. Text that was made of one shows what it held.
	if text, ok := result.(string); ok && slices.ContainsFunc(inputs, isLazyView) && s.handle(made) {
		s.Env.Secrets().AddDerived(text)
	} else if given := s.texts(nil, value.Tuple(inputs), 0); s.handle(given) {
		slices.Sort(given)
		for _, text := range made {
			if _, old := slices.BinarySearch(given, text); !old {
				s.Env.Secrets().AddDerived(text)
			}
		}
	}
	return result
}

func isLazyView(v any) bool {
	_, isView := v.(value.View)
	_, isDict := v.(*value.Dict)
	return isView && !isDict
}

// handle keeps those of some texts that hold a secret, and reports whether there are any.
func (s *State) handle(texts []string) bool {
	before := len(s.handled)
	for _, text := range texts {
		if s.Env.Secrets().Holds(text) {
			s.handled = append(s.handled, text)
		}
	}
	return len(s.handled) > before
}

// texts appends those inside v, keys too. What is still lazy has not been read, and is left out.
func (s *State) texts(all []string, v any, depth int) []string {
	if depth > maxNesting {
		return all
	}
	switch v := v.(type) {
	case *value.Template, *value.Vaulted:
		return s.texts(all, bound{v, s.scope}, depth)
	case bound:
		forced, ok := s.memo.get(v)
		if !ok {
			forced, _ = v.scope.memo.get(v.lazy)
		}
		return s.texts(all, s.rebind(forced, v.scope), depth+1)
	case *value.List, value.Tuple:
		for _, item := range value.Items(s.Force(v)) {
			all = s.texts(all, item, depth+1)
		}
	case *value.Dict:
		for _, e := range s.Force(v).(*value.Dict).Entries() {
			all = s.texts(s.texts(all, e.Key, depth+1), e.Value, depth+1)
		}
	case *group:
		return s.texts(all, v.pair(), depth+1)
	default:
		if text, ok := textOf(v); ok {
			return append(all, text)
		}
	}
	return all
}

// textOf returns a scalar as it would be shown, if it can carry a secret. A short number cannot be told from a count.
func textOf(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case markup:
		return string(v), true
	case value.Bytes:
		return string(v), true
	case int64, *big.Int, float64, value.Time:
		text := value.Str(v)
		return text, len(text) >= minSecret
	}
	return "", false
}

// HideQuotes notes as secrets the pieces of secrets that an error quotes. It returns the error.
func (s *State) HideQuotes(err error) error {
	if s.secret {
		s.Env.Secrets().AddQuoted(err, s.handled...)
	}
	return err
}
