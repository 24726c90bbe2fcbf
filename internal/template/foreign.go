package template

import (
	"cmp"
	"strings"

	"github.com/muster/muster/internal/jinja"
	"github.com/muster/muster/internal/mask"
	"github.com/muster/muster/internal/value"
)

// foreign returns a function that calls a plugin which is not native.
//
// What is undefined inside an argument fails the call only if the plugin reads it, which few do of all that hostvars
// holds. So it travels as a template that gives an undefined value, and that holds no text from anywhere else.
func foreign(kind Kind, name string) *jinja.Func {
	f := jinja.NewFunc("plugin(*args, **kwargs)", jinja.Lazy|jinja.Impure, func(c jinja.Call) any {
		var missing *jinja.Undefined
		fill := func(u *jinja.Undefined) any {
			missing = cmp.Or(missing, u)
			return &value.Template{Text: "{{ undef('" + unreadable + "') }}"}
		}
		args, kwargs := value.Items(c.PlainOr(value.Tuple(c.Rest), fill)), c.PlainOr(c.More, fill).(*value.Dict)
		result, err := callForeign(c.State, kind, name, args, kwargs)
		if err != nil && missing != nil && strings.Contains(err.Error(), unreadable) {
			return missing
		}
		return jinja.Must(result, err)
	})
	f.Name, f.Kind = name, string(kind)
	return f
}

const unreadable = "a part of an argument is undefined"

func foreignLookup(s *jinja.State, name string, terms []any, options *value.Dict) (any, error) {
	return callForeign(s, Lookup, name, terms, options)
}

// callForeign calls a plugin. If that has read a secret of its own accord, nothing tells what it has made of it.
func callForeign(s *jinja.State, kind Kind, name string, args []any, kwargs *value.Dict) (any, error) {
	t := templarOf(s).Apart()
	result, err := t.engine.opts.Plugins.Call(t, kind, name, value.Items(s.Origin().Vouch(&value.List{Items: args})), kwargs)
	if t.HasReadSecret() {
		s.Read(&value.Origin{Secret: true})
		for text := range mask.Texts(result) {
			s.Env.Secrets().AddDerived(text)
		}
	}
	return result, err
}
