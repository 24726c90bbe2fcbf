package filter

import (
	"cmp"
	"math"
	"slices"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/lang/yaml"
	"github.com/muster/muster/internal/project/template/plugin"
)

func addFormats(l jinja.Library) {
	const jsonOptions = "ensure_ascii=True, separators=None, allow_nan=True, check_circular=True, skipkeys=False, " +
		"vault_to_text=None, preprocess_unsafe=None, profile=None)"
	l.Add("to_json(a, *, indent=None, sort_keys=False, "+jsonOptions, 0, toJSON)
	l.Add("to_nice_json(a, indent=4, sort_keys=True, *, "+jsonOptions, 0, toJSON)
	l.Add("from_json(a, profile=None, strict=True)", 0, func(c jinja.Call) any {
		if _, ok := c.Args[0].(value.Bytes); !ok && jinja.TypeName(c.Args[0]) != "str" {
			jinja.Failf("the JSON object must be str, bytes or bytearray, not %s", jinja.TypeName(c.Args[0]))
		}
		data := jinja.Must(value.ParseJSON(bytesOf(c, 0)))
		switch c.Args[1] {
		case nil, "tagless":
			return data
		case "legacy", "inventory_legacy":
			return withoutUnsafeMarks(data)
		}
		jinja.Failf("Unknown profile name %s.", value.Repr(c.Args[1]))
		return nil
	})
	const yamlOptions = "width=None, sort_keys=True, default_style=None, canonical=False, explicit_start=False, " +
		"explicit_end=False, line_break=None, allow_unicode=True, vault_behavior=None, encoding=None)"
	l.Add("to_yaml(a, *, indent=None, default_flow_style=None, "+yamlOptions, jinja.Lazy, toYAML)
	l.Add("to_nice_yaml(a, indent=4, *, default_flow_style=False, "+yamlOptions, jinja.Lazy, toYAML)
	l.Add("from_yaml(data)", 0, func(c jinja.Call) any { return fromYAML(c, "from_yaml", yaml.Parse) })
	l.Add("from_yaml_all(data)", 0, func(c jinja.Call) any {
		if c.Args[0] == nil {
			return jinja.NewList(nil)
		}
		return fromYAML(c, "from_yaml_all", func(data []byte, opts yaml.Options) (any, error) {
			documents, err := yaml.ParseAll(data, opts)
			return jinja.NewList(documents), err
		})
	})
}

// serializable returns plain data if all of it can be written out, with ranges as lists.
func serializable(c jinja.Call, v any) any {
	return jinja.Rebuild(v, func(item any) any {
		if item == value.Omit {
			jinja.Failf("Object of type '%s' is not serializable.", jinja.TypeName(item))
		} else if r, ok := item.(jinja.Range); ok {
			return jinja.NewList(c.Items(r))
		} else if secret, ok := item.(ciphertext); ok {
			return secret.Vaulted
		}
		return c.Final(item)
	})
}

func toJSON(c jinja.Call) any {
	style := value.JSONStyle{Multiline: c.Args[1] != nil, Indent: c.Indentation(c.Args[1]), SortKeys: c.Bool(2), Unicode: !c.Bool(3)}
	if c.Args[4] != nil {
		separators := jinja.Map(c.List(4), jinja.AsString)
		if len(separators) != 2 {
			jinja.Failf("separators must be a pair: one for items and one for keys")
		}
		style.ItemSep, style.KeySep = separators[0], separators[1]
	}
	return c.JSON(serializable(c, c.Args[0]), style)
}

func toYAML(c jinja.Call) any {
	style := yaml.Style{
		Indent: c.IntOr(1, 0), Width: int(min(jinja.AsFloat(cmp.Or[any](c.Args[3], 0.0)), math.MaxInt32)), Unsorted: !c.Bool(4),
		Canonical: c.Bool(6), ExplicitStart: c.Bool(7), ExplicitEnd: c.Bool(8), LineBreak: c.StringOr(9, ""), ASCII: !c.Bool(10),
	}
	if c.Args[2] == nil && !c.Bool(5) { // a collection of styled scalars is no leaf
		style.Flow = yaml.FlowLeaves
	} else if c.Bool(2) {
		style.Flow = yaml.FlowAll
	}
	if c.Bool(5) && slices.Contains([]string{`"`, "'", "|", ">"}, c.String(5)) { // libyaml takes any other for plain
		style.Scalars = c.String(5)[0]
	}
	data := serializable(c, c.Plain(sealed(c, c.Args[0], c.StringOr(11, "decrypt"))))
	return jinja.Must(yaml.Dump(value.MapLeaves(data, func(leaf any) any {
		if text, ok := leaf.(string); ok {
			return jinja.UTF8(text) // YAML has no way to write other bytes
		}
		return leaf
	}), style))
}

// sealed applies the option vault_behavior to the secrets in v.
func sealed(c jinja.Call, v any, behavior string) any {
	if behavior == "decrypt" {
		return v
	}
	if !slices.Contains([]string{"keep_encrypted", "redact", "fail"}, behavior) {
		jinja.Failf("The vault parameter must be one of decrypt, keep_encrypted, redact, fail")
	}
	switch v = c.Force(v); {
	case plugin.IsList(v):
		return jinja.NewList(jinja.Map(value.Items(v), func(item any) any { return sealed(c, item, behavior) }))
	case plugin.IsDict(v):
		d := &value.Dict{}
		for _, e := range c.Dict(v).Entries() {
			c.Put(d, e.Key, sealed(c, e.Value, behavior))
		}
		return d
	case c.Vault(v) == nil:
		return v
	case behavior == "redact":
		return "<redacted>"
	case behavior == "fail":
		jinja.Failf("Attempted to dump a vaulted value.")
	}
	return ciphertext{c.Vault(v)}
}

// ciphertext hides a secret from evaluation, which would decrypt it.
type ciphertext struct{ *value.Vaulted }

func fromYAML(c jinja.Call, name string, parse func([]byte, yaml.Options) (any, error)) any {
	text, ok := c.Args[0].(string)
	if !ok {
		if c.Args[0] != nil {
			plugin.Deprecatef(c.State, "The %s filter ignored non-string input of type <class '%s'>.", name, jinja.TypeName(c.Args[0]))
		}
		return c.Args[0]
	}
	v, err := parse([]byte(text), yaml.Options{NoJSON: true, Duplicates: yaml.IgnoreDuplicates})
	if err != nil {
		// The place in the error is one in the string, so it must not pass for one in a file.
		jinja.Failf("%s", err.Error())
	}
	return v
}

// withoutUnsafeMarks puts the text in the place of each {"__ansible_unsafe": text}, as ansible-inventory writes them.
func withoutUnsafeMarks(v any) any {
	switch v := v.(type) {
	case *value.List:
		return &value.List{Items: jinja.Map(v.Items, withoutUnsafeMarks)}
	case *value.Dict:
		if text, marked := v.At("__ansible_unsafe").(string); marked {
			return text
		}
		for _, name := range v.Names() {
			v.Set(name, withoutUnsafeMarks(v.At(name)))
		}
	}
	return v
}
