package param

import (
	"fmt"

	"github.com/muster/muster/internal/lang/value"
)

// FromData reads a schema written as Ansible's argument_spec: a mapping from each name to its type, default and so on.
func FromData(options *value.Dict) (*Schema, error) {
	s := &Schema{}
	for name, v := range options.All() {
		spec, ok := v.(*value.Dict)
		if !ok && v != nil {
			return nil, fmt.Errorf("the specification of argument '%s' must be a mapping, not a %s", name, value.TypeName(v))
		}
		p := Param{
			Name:          name,
			Aliases:       value.Strings(spec.At("aliases")),
			Type:          "str",
			Default:       spec.At("default"),
			Choices:       value.Items(spec.At("choices")),
			Required:      value.Truth(spec.At("required")),
			Secret:        value.Truth(spec.At("no_log")),
			applyDefaults: value.Truth(spec.At("apply_defaults")),
		}
		if t := spec.At("type"); t != nil {
			p.Type = value.Str(t)
		}
		if t := spec.At("elements"); t != nil {
			p.Elements = value.Str(t)
		}
		if inner := spec.Dict("options"); inner != nil && (p.Type == "dict" || p.Type == "list" && p.Elements == "dict") {
			var err error
			if p.Options, err = FromData(inner); err != nil {
				return nil, err
			}
			if p.Options.Rules, err = rulesFromData(spec); err != nil {
				return nil, fmt.Errorf("the specification of argument '%s': %w", name, err)
			}
		}
		s.Params = append(s.Params, p)
	}
	return s, nil
}

func rulesFromData(spec *value.Dict) (Rules, error) {
	sets := func(key string) (sets [][]string) {
		for _, set := range value.Items(spec.At(key)) {
			sets = append(sets, value.Strings(set))
		}
		return sets
	}
	rules := Rules{Exclusive: sets("mutually_exclusive"), Together: sets("required_together"), OneOf: sets("required_one_of")}
	for _, rule := range value.Items(spec.At("required_if")) {
		parts := value.Items(rule)
		if len(parts) < 3 {
			return rules, fmt.Errorf("required_if needs [name, value, [names]], not %s", value.Repr(rule))
		}
		rules.If = append(rules.If, If{value.Str(parts[0]), parts[1], value.Strings(parts[2]), len(parts) > 3 && value.Truth(parts[3])})
	}
	for name, needs := range spec.Dict("required_by").All() {
		rules.By = append(rules.By, By{name, value.Strings(needs)})
	}
	return rules, nil
}
