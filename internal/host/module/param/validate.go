package param

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
)

// Context is what checking needs from its surroundings. The zero Context leaves paths as they are and drops warnings.
type Context struct {
	// Module is named in the message about unsupported parameters.
	Module string
	// Expand expands ~ and $VAR in a path.
	Expand func(path string) string
	Warn   diag.Warner
}

// Validate checks args, and returns them under their canonical names, coerced and with defaults. The problems are
// worded and ordered as Ansible's are. They may quote secrets: see [Mask].
func (s *Schema) Validate(args *value.Dict, in Context) (checked *value.Dict, problems []error) {
	c := checker{Context: in}
	checked = c.level(s, args, nil)
	if len(c.unknown) > 0 {
		c.problems = append(c.problems, c.unsupported())
	}
	return checked, c.problems
}

// CheckNames reports the arguments that the schema lacks. It looks at no value, so it can run before templating.
func (s *Schema) CheckNames(module string, args *value.Dict) error {
	c := checker{Context: Context{Module: module}}
	if c.noteUnknown(s, args, nil); len(c.unknown) == 0 {
		return nil
	}
	return c.unsupported()
}

type checker struct {
	Context
	problems []error
	unknown  []string // dotted names
	// The first unknown name, where it was written, and the schema that lacks it.
	stray   string
	strayAt diag.Pos
	lacking *Schema
}

func (c *checker) fail(within []string, format string, args ...any) {
	msg := fmt.Sprintf(format, args...)
	if len(within) > 0 {
		msg += " found in " + strings.Join(within, " -> ")
	}
	c.problems = append(c.problems, diag.Errorf("", diag.Pos{}, "%s", msg))
}

// level checks one mapping, and then the mappings inside it.
func (c *checker) level(s *Schema, args *value.Dict, within []string) *value.Dict {
	c.noteUnknown(s, args, within)
	given := c.canonical(s, args)
	for _, set := range s.Exclusive {
		if len(absent(given, set)) < len(set)-1 {
			c.fail(within, "parameters are mutually exclusive: %s", strings.Join(set, "|"))
		}
	}
	var missing []string
	for _, p := range s.Params {
		switch {
		case given.Has(p.Name):
		case p.Default != nil:
			given.Set(p.Name, p.Default)
		case p.applyDefaults:
			given.Set(p.Name, &value.Dict{})
		case p.Required:
			missing = append(missing, p.Name)
		}
	}
	if len(missing) > 0 {
		c.fail(within, "missing required arguments: %s", sorted(missing))
	}
	for _, p := range s.Params {
		if v, ok := given.Get(p.Name); ok && (v != nil || p.Required || p.Default != nil) {
			given.Set(p.Name, c.coerce(p, v, within))
		}
	}
	for _, p := range s.Params {
		if v, ok := given.Get(p.Name); ok && p.Choices != nil && (v != nil || p.Type != "list") {
			given.Set(p.Name, c.choose(p, v, within))
		}
	}
	c.relate(s.Rules, given, within)
	for _, p := range s.Params {
		if p.Options != nil && given.Has(p.Name) {
			given.Set(p.Name, c.descend(p.Options, given.At(p.Name), append(slices.Clip(within), p.Name)))
		}
	}
	return given
}

func (c *checker) descend(s *Schema, v any, within []string) any {
	switch v := v.(type) {
	case *value.Dict:
		return c.level(s, v, within)
	case *value.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = c.descend(s, item, within)
		}
		return &value.List{Items: items}
	}
	return v
}

// canonical puts each argument under its parameter's name. An alias wins over the name.
func (c *checker) canonical(s *Schema, args *value.Dict) *value.Dict {
	given := &value.Dict{}
	for _, p := range s.Params {
		if v, ok := args.Get(p.Name); ok {
			given.Set(p.Name, v)
		}
		for _, alias := range p.Aliases {
			if v, ok := args.Get(alias); ok {
				if given.Has(p.Name) {
					c.Warn.Warnf(diag.Pos{}, "Both option %s and its alias %s are set.", p.Name, alias)
				}
				given.Set(p.Name, v)
			}
		}
	}
	return given
}

func (c *checker) coerce(p Param, v any, within []string) any {
	as := func(subject, typeName string, v any) any {
		converted, err := convert(typeName, v, c.Expand)
		if err == nil {
			return converted
		}
		where := ""
		if len(within) > 0 {
			where = " found in '" + strings.Join(within, " -> ") + "'."
		}
		c.fail(nil, "%s '%s' is of type %s%s and we were unable to convert to %s: %v",
			subject, p.Name, value.TypeName(v), where, typeName, err)
		return v
	}
	if p.blankItem && v == "" {
		v = value.ListOf([]string{""})
	}
	v = as("argument", p.Type, v)
	list, ok := v.(*value.List)
	if !ok || p.Elements == "" {
		return v
	}
	items := make([]any, len(list.Items))
	for i, item := range list.Items {
		items[i] = as("Elements value for option", p.Elements, item)
	}
	return &value.List{Items: items}
}

func (c *checker) choose(p Param, v any, within []string) any {
	allowed := func(v any) bool {
		return slices.ContainsFunc(p.Choices, func(choice any) bool { return value.Equal(choice, v) })
	}
	if list, ok := v.(*value.List); ok {
		if strays := slices.DeleteFunc(slices.Clone(list.Items), allowed); len(strays) > 0 {
			c.fail(within, "value of %s must be one or more of: %s. Got no match for: %s", p.Name, joined(p.Choices), joined(strays))
		}
		return v
	}
	if allowed(v) {
		return v
	}
	// YAML reads an unquoted choice such as yes as a boolean, which has since become "True".
	if v == "True" || v == "False" {
		spellings := slices.DeleteFunc(slices.Clone(p.Choices), func(choice any) bool {
			truth, ok := value.Bool(choice)
			return !ok || truth != (v == "True")
		})
		if len(spellings) == 1 {
			return spellings[0]
		}
	}
	c.fail(within, "value of %s must be one of: %s, got: %s", p.Name, joined(p.Choices), value.Str(v))
	return v
}

func (c *checker) relate(rules Rules, given *value.Dict, within []string) {
	for _, set := range rules.Together {
		if n := len(absent(given, set)); n > 0 && n < len(set) {
			c.fail(within, "parameters are required together: %s", strings.Join(set, ", "))
		}
	}
	for _, set := range rules.OneOf {
		if len(absent(given, set)) == len(set) {
			c.fail(within, "one of the following is required: %s", strings.Join(set, ", "))
		}
	}
	for _, rule := range rules.If {
		missing, quantity := absent(given, rule.Needs), "all"
		if rule.Any {
			quantity = "any"
		}
		if len(missing) > 0 && (!rule.Any || len(missing) == len(rule.Needs)) && value.Equal(given.At(rule.Name), value.Of(rule.Is)) {
			c.fail(within, "%s is %s but %s of the following are missing: %s",
				rule.Name, value.Str(rule.Is), quantity, strings.Join(missing, ", "))
		}
	}
	for _, rule := range rules.By {
		missing := slices.DeleteFunc(slices.Clone(rule.Needs), func(name string) bool { return given.At(name) != nil })
		if len(missing) > 0 && given.At(rule.Name) != nil {
			c.fail(within, "missing parameter(s) required by '%s': %s", rule.Name, strings.Join(missing, ", "))
		}
	}
}

func (c *checker) noteUnknown(s *Schema, args *value.Dict, within []string) {
	for name := range args.All() {
		if s.Find(name) != nil {
			continue
		}
		if c.lacking == nil {
			c.stray, c.strayAt, c.lacking = name, args.Where(name).Key, s
		}
		c.unknown = append(c.unknown, strings.Join(append(slices.Clip(within), name), "."))
	}
}

func (c *checker) unsupported() error {
	var names, aliases []string
	for _, p := range c.lacking.Params {
		if !p.Internal() {
			names, aliases = append(names, p.Name), append(aliases, p.Aliases...)
		}
	}
	msg := sorted(c.unknown) + ". Supported parameters include: " + sorted(names)
	if len(aliases) > 0 {
		msg += " (" + sorted(aliases) + ")"
	}
	if c.Module != "" {
		msg = "Unsupported parameters for (" + c.Module + ") module: " + msg
	}
	return diag.Errorf("", c.strayAt, "%s.", msg).WithHint(diag.DidYouMean(c.stray, append(names, aliases...)))
}

// absent returns the names that were not given. As in Ansible, one that was given as null does not count among them.
func absent(given *value.Dict, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), given.Has)
}

func sorted(names []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

func joined(items []any) string { return strings.Join(value.Strings(value.Tuple(items)), ", ") }
