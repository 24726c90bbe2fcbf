package lookup

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

func addVariables(l jinja.Library) {
	l.Add("vars(*terms, default=None, **ignored)", jinja.Lazy, func(c jinja.Call) any {
		return jinja.NewList(jinja.Map(c.Rest, func(term any) any {
			name, ok := term.(string)
			if !ok {
				jinja.Failf("Variable name must be 'str' not '%s'.", jinja.TypeName(term))
			}
			v, found := c.Find(c.Vars(), name)
			if !found {
				v = &jinja.Undefined{Name: name, Hint: "No variable named " + value.Repr(name) + " was found."}
			}
			if v = c.Force(v); c.Args[0] != nil && jinja.IsUndefined(v) {
				return c.Args[0]
			}
			return v
		}))
	})
	l.Add("varnames(*terms, **ignored)", 0, func(c jinja.Call) any {
		var found []any
		names := c.Vars().Names()
		for _, term := range c.Rest {
			if jinja.TypeName(term) != "str" {
				jinja.Failf(`Invalid setting identifier, "%s" is not a string, it is a <class '%s'>`, c.Str(term), jinja.TypeName(term))
			}
			err := jinja.Try(func() {
				re := plugin.Regexp(c.Str(term), false, false)
				matching := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return jinja.Must(re.Search(name)) == nil })
				found = append(found, c.ReadNames(c.Vars(), matching)...)
			})
			if err != nil {
				jinja.Failf(`Unable to use "%s" as a search parameter: %w`, c.Str(term), err)
			}
		}
		return jinja.NewList(found)
	})
	l.Add("env(*terms, default='', **ignored)", jinja.Raw, func(c jinja.Call) any {
		return jinja.NewList(jinja.Map(c.Rest, func(term any) any {
			name, _, _ := strings.Cut(strings.TrimSpace(c.Str(term)), " ")
			if text, ok := plugin.LookupEnv(c.State, name); ok {
				return text
			} else if jinja.IsUndefined(c.Args[0]) {
				return jinja.Undefinedf("The environment variable '%s' is not set.", name)
			}
			return c.Args[0]
		}))
	})
	l.Add("config(*terms, on_missing='error', plugin_type=None, plugin_name=None, show_origin=False, **ignored)", 0, setting)
	l.Add("inventory_hostnames(*terms, **ignored)", 0, func(c jinja.Call) any {
		hosts := plugin.Of(c.State).Hosts
		if hosts == nil {
			jinja.Failf("there is no inventory here")
		}
		names, _ := hosts(strings.Join(value.Strings(value.Tuple(opened(c, c.Rest))), ",")) // a bad pattern matches nothing
		return value.ListOf(names)
	})
}
