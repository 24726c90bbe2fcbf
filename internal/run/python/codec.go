package python

import (
	"encoding/base64"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
)

// tagKey marks an object that stands for something which JSON has no form for. A dict that has this key itself, as
// one from a hostile host might, travels as pairs, so that no data can pass for a tag.
const tagKey = "\x00"

func tagged(kind string, content any) *value.Dict { return value.DictOf(tagKey, kind, "is", content) }

// A codec turns values into what can be written as JSON and back, for one request.
type codec struct {
	// keepTrust has the trusted strings that Python returns become templates. It is for sources of variables.
	keepTrust bool
	// decrypt opens the vaults that those return.
	decrypt func(ciphertext string) (string, error)
	views   map[int64]sharedView
}

// sharedView is variables that a worker reads one at a time.
type sharedView struct {
	value.View
	// templar is for these variables, or for those around them.
	templar *template.Templar
	// evaluated is true of another host's, which would mean something else if Python evaluated them for this one.
	evaluated bool
}

// variables lends a templar's variables, unevaluated, as plugins get them in Ansible.
func variables(t *template.Templar) *sharedView { return &sharedView{View: t.Vars(), templar: t} }

// encode converts v, which is part of the variables within, if any.
func (c *codec) encode(v any, within *sharedView) (any, error) {
	if v == value.Omit {
		return tagged("omit", true), nil
	}
	switch v := v.(type) {
	case *value.Template:
		return tagged("trusted", v.Text), nil
	case *value.Vaulted:
		return tagged("vaulted", v.Ciphertext), nil
	case *value.Failure:
		return nil, v.Err
	case value.Bytes:
		return tagged("bytes", base64.StdEncoding.EncodeToString([]byte(v))), nil
	case value.Time:
		if v.DateOnly {
			return tagged("date", v.ISO("T")), nil
		}
		return tagged("datetime", v.ISO("T")), nil
	case value.Tuple:
		items, err := c.encodeItems(v, within)
		return tagged("tuple", items), err
	case *value.List:
		return c.encodeItems(v.Items, within)
	case *value.Dict:
		return c.encodeDict(v, within)
	case value.DictView:
		return c.encodeDict(v.Dict(), within)
	case part:
		return c.encode(v.content, v.sharedView)
	case *sharedView:
		if c.views == nil {
			c.views = map[int64]sharedView{}
		}
		handle := rand.Int64N(1 << 52) // so that one which a plugin has kept means nothing in a later request
		c.views[handle] = *v
		return tagged("view", handle), nil
	case value.Scope:
		if within != nil {
			return c.encode(&sharedView{v.View, within.templar.With(v.View), true}, nil)
		}
	case value.View:
		if within != nil {
			return c.encode(&sharedView{v, within.templar, within.evaluated}, nil)
		}
	}
	return v, nil
}

func (c *codec) encodeItems(items []any, within *sharedView) (_ *value.List, err error) {
	list := &value.List{Items: make([]any, len(items))}
	for i := 0; i < len(items) && err == nil; i++ {
		list.Items[i], err = c.encode(items[i], within)
	}
	return list, err
}

func (c *codec) encodeDict(d *value.Dict, within *sharedView) (any, error) {
	object, pairs, plain := &value.Dict{}, &value.List{}, true
	for _, e := range d.Entries() {
		pair, err := c.encodeItems([]any{e.Key, e.Value}, within)
		if err != nil {
			return nil, err
		}
		name, isName := e.Key.(string)
		plain = plain && isName && name != tagKey
		object.Put(value.Entry{Key: name, Value: pair.Items[1]})
		pairs.Items = append(pairs.Items, pair)
	}
	if plain {
		return object, nil
	}
	return tagged("pairs", pairs), nil
}

// A part is a value from a sharedView, in which further views may lie.
type part struct {
	*sharedView
	content any
}

// readView answers a question about a sharedView: its names, all its variables, or one in a list if it is there.
func (c *codec) readView(handle int64, question, name string) (any, error) {
	view := c.views[handle]
	switch question {
	case "names":
		return view.Names(), nil
	case "variable":
		v, found, err := view.read(name)
		if !found {
			return nil, err
		}
		return []any{v}, err
	}
	all := &value.Dict{}
	for _, name := range view.Names() {
		if v, found, err := view.read(name); err != nil {
			return nil, err
		} else if found {
			all.Set(name, v)
		}
	}
	return all, nil
}

func (l *sharedView) read(name string) (_ part, found bool, err error) {
	v, origin, found := value.Find(l.View, name)
	l.templar.Read(origin)
	_, isDict := v.(*value.Dict)
	if _, isView := v.(value.View); found && l.evaluated && (isDict || !isView) {
		if v, err = l.templar.Value(v); template.IsUndefined(err) {
			return part{}, false, nil
		}
	}
	return part{l, v}, found && v != value.Omit, err
}

// decode converts, in place, what was read as JSON.
func (c *codec) decode(v any) any {
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = c.decode(item)
		}
	case *value.Dict:
		if kind, isTagged := v.Get(tagKey); isTagged {
			return c.untag(kind, v.At("is"))
		}
		for _, e := range v.Entries() {
			v.Put(value.Entry{Key: e.Key, Value: c.decode(e.Value)})
		}
	}
	return v
}

func (c *codec) untag(kind, content any) any {
	text, _ := content.(string)
	switch kind {
	case "trusted":
		if c.keepTrust {
			return value.Trusted(text, diag.Pos{})
		}
	case "vaulted":
		if c.decrypt != nil {
			return &value.Vaulted{Ciphertext: text, Decrypt: func() (string, error) { return c.decrypt(text) }}
		}
	case "bytes":
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			return value.Bytes(data)
		}
	case "omit":
		return value.Omit
	case "tuple":
		return value.Tuple(value.Items(c.decode(content)))
	case "pairs":
		d := &value.Dict{}
		for _, item := range value.Items(content) {
			if pair := value.Items(item); len(pair) == 2 {
				d.Put(value.Entry{Key: new(codec).decode(pair[0]), Value: c.decode(pair[1])})
			}
		}
		return d
	case "date", "datetime":
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
			if t, err := time.Parse(layout, text); err == nil {
				return value.Time{Time: t, DateOnly: kind == "date", Aware: layout == time.RFC3339}
			}
		}
	}
	return text
}
