package template

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/secret/mask"
)

// foreign returns a function that calls a plugin which is not native.
//
// What is undefined in an argument fails the call only if the plugin reads it, which few do of all that hostvars holds.
// So it travels as a template that gives an undefined value, and that holds no text from anywhere else. Where the plugin
// hands it back, the bridge puts that value's message in its place.
func foreign(kind Kind, name string) *jinja.Func {
	f := jinja.NewFunc("plugin(*args, **kwargs)", jinja.Raw|jinja.Impure, func(c jinja.Call) any {
		var first *jinja.Undefined
		missing := map[string]*jinja.Undefined{}
		fill := func(u *jinja.Undefined) any {
			message := unreadable + strconv.Itoa(len(missing))
			first, missing[message] = cmp.Or(first, u), u
			return &value.Template{Text: "{{ undef('" + message + "') }}"}
		}
		args, kwargs := value.Items(c.PlainOr(value.Tuple(c.Rest), fill)), c.PlainOr(c.More, fill).(*value.Dict)
		result, err := callForeign(c.State, kind, name, args, kwargs)
		switch {
		case first == nil:
		case err == nil:
			return value.MapLeaves(result, func(leaf any) any {
				if text, _ := leaf.(string); missing[text] != nil {
					return missing[text]
				}
				return leaf
			})
		case strings.Contains(err.Error(), unreadable):
			return first
		}
		return jinja.Must(result, err)
	})
	f.Name, f.Kind = name, string(kind)
	return f
}

// unreadable is known to the bridge too.
const unreadable = "an argument has an undefined part, number "

func foreignLookup(s *jinja.State, name string, terms []any, options *value.Dict) (any, error) {
	return callForeign(s, Lookup, name, terms, options)
}

// callForeign calls a plugin. If that has read a secret of its own accord, nothing tells what it has made of it.
func callForeign(s *jinja.State, kind Kind, name string, args []any, kwargs *value.Dict) (any, error) {
	t := templarOf(s).Apart()
	if kind == Lookup {
		defer env{t}.Run().Acting()()
	}
	result, err := t.engine.opts.Plugins.Call(t, kind, name, value.Items(s.Origin().MarkTrusted(&value.List{Items: args})), kwargs)
	if t.HasReadSecret() {
		s.Read(value.SecretOrigin)
		for text := range mask.Texts(result) {
			s.Env.Secrets().AddDerived(text)
		}
	}
	return result, err
}
