package value

import (
	"slices"
	"sync"
)

// Origin says where the value of a variable or an argument came from. It lies in the value's [Entry], and evaluation
// hands it on to whatever is computed from that value. The nil Origin is that of data from a host: neither trusted nor
// secret. An Origin never changes once it is in an entry.
type Origin struct {
	// Secret is true if the value may hold a secret, or something made from one.
	Secret bool
	// Encrypted is true if the entry itself stood in an encrypted file, so that its key may be a secret too.
	Encrypted bool
	// Texts are the strings and keys that the user wrote in the entry, outside !unsafe. Trust is in these, and not in
	// the entry, so a value that takes the place of the user's gains none.
	Texts []string
	// Vaults are the inline vaults that were opened to compute the value, by their plaintext.
	Vaults map[string]*Vaulted
	// Sources are the origins of the variables that were read to compute it.
	Sources []*Origin

	once  sync.Once
	index map[string]bool
}

// SecretOrigin is that of a secret of which nothing else is known.
var SecretOrigin = &Origin{Secret: true}

// Written returns the origin of texts that the user wrote.
func Written(texts ...string) *Origin { return &Origin{Texts: texts} }

// Derived returns the origin of a value that was computed from others. It takes over the slice.
func Derived(sources ...*Origin) *Origin {
	sources = slices.DeleteFunc(sources, func(o *Origin) bool { return o == nil })
	switch {
	case len(sources) == 0:
		return nil
	case len(sources) == 1 && !sources[0].Encrypted:
		return sources[0]
	}
	return &Origin{Secret: slices.ContainsFunc(sources, (*Origin).IsSecret), Sources: sources}
}

// IsSecret reports whether the value may hold a secret.
func (o *Origin) IsSecret() bool { return o != nil && o.Secret }

// Wrote reports whether text is, unchanged, something that the user wrote in the value or in one that it was computed
// from. Only such text may be taken for an expression.
func (o *Origin) Wrote(text string) bool {
	return text == "" || o.find(func(o *Origin) bool { return o.hasText(text) }) != nil
}

// MarkTrusted returns evaluated data with a *[Template] in the place of each string that the user wrote, so that a plugin may
// take one for an expression. Text with markup that has come through evaluation was meant to stay text.
func (o *Origin) MarkTrusted(v any) any {
	if o == nil {
		return v
	}
	return MapLeaves(v, func(leaf any) any {
		if text, ok := leaf.(string); ok && !HasMarkup(text) && o.Wrote(text) {
			return &Template{Text: text}
		}
		return leaf
	})
}

// Vault returns the inline vault of which text is the plaintext, or nil.
func (o *Origin) Vault(text string) *Vaulted {
	if found := o.find(func(o *Origin) bool { return o.Vaults[text] != nil }); found != nil {
		return found.Vaults[text]
	}
	return nil
}

func (o *Origin) hasText(text string) bool {
	if len(o.Texts) <= scanLimit {
		return slices.Contains(o.Texts, text)
	}
	o.once.Do(func() {
		o.index = make(map[string]bool, len(o.Texts))
		for _, text := range o.Texts {
			o.index[text] = true
		}
	})
	return o.index[text]
}

// find returns the nearest of o and its sources for which f holds.
func (o *Origin) find(f func(*Origin) bool) *Origin {
	if o == nil || f(o) {
		return o
	}
	seen := map[*Origin]bool{}
	for queue := slices.Clone(o.Sources); len(queue) > 0; queue = queue[1:] {
		if next := queue[0]; !seen[next] {
			if f(next) {
				return next
			}
			seen[next], queue = true, append(queue, next.Sources...)
		}
	}
	return nil
}

// Finder is a [View] that knows the origins of its entries. A view that wraps another must be one.
type Finder interface {
	// Find is Get, with the entry's origin.
	Find(name string) (any, *Origin, bool)
}

// Find returns an entry of a view, with its origin if the view knows it.
func Find(view View, name string) (any, *Origin, bool) {
	switch view := view.(type) {
	case *Dict: // most are, and it costs far less to tell than an interface does
		return view.Find(name)
	case Finder:
		return view.Find(name)
	}
	v, ok := view.Get(name)
	return v, nil, ok
}

// Find implements [Finder].
func (s Scope) Find(name string) (any, *Origin, bool) { return Find(s.View, name) }

// Find implements [Finder].
func (d *Dict) Find(name string) (any, *Origin, bool) {
	i := d.findName(name)
	if i < 0 {
		return nil, nil, false
	}
	return d.entries[i].Value, d.entries[i].Origin, true
}

// Origin returns that of the entry under a string key, or nil.
func (d *Dict) Origin(name string) *Origin {
	_, origin, _ := d.Find(name)
	return origin
}

// From returns a copy of d whose entries also come from origin.
func (d *Dict) From(origin *Origin) *Dict {
	d = d.Clone()
	for i := range d.entries {
		d.entries[i].Origin = Derived(d.entries[i].Origin, origin)
	}
	return d
}

// Whole returns the origin of d as one value: that of all its entries.
func (d *Dict) Whole() *Origin {
	var sources []*Origin
	for _, e := range d.Entries() {
		if e.Origin != nil {
			sources = append(sources, e.Origin)
		}
	}
	return Derived(sources...)
}
