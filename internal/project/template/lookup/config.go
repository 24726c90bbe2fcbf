package lookup

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/template/plugin"
)

func setting(c jinja.Call) any {
	cfg, onMissing := plugin.Of(c.State).Config, strings.ToLower(c.Show(0))
	if !slices.Contains([]string{"error", "warn", "skip"}, onMissing) {
		jinja.Failf(`Invalid value '%s' for on_missing. Valid values are: error, warn, skip`, c.Show(0))
	} else if c.Bool(1) != c.Bool(2) {
		jinja.Failf("Both plugin_type and plugin_name are required, cannot use one without the other.")
	}
	owner := ""
	if c.Bool(1) {
		owner = c.Show(1) + "/" + strings.TrimPrefix(c.Show(2), "ansible.builtin.")
	}
	if foreign := plugin.Of(c.State).Foreign; foreign != nil && !hasSettings(cfg, owner) {
		// A Python plugin declares its options itself.
		return jinja.Must(foreign(c.State, "ansible.builtin.config", c.Rest,
			value.DictOf("on_missing", onMissing, "plugin_type", c.Show(1), "plugin_name", c.Show(2), "show_origin", flag(c.Args[3]))))
	}
	var values []any
	for _, term := range c.Rest {
		name, ok := term.(string)
		if !ok {
			jinja.Failf("Invalid setting identifier, %s is not a string, it is a %s.", value.Repr(term), jinja.TypeName(term))
		}
		v, found := cfg.Lookup(owner, name)
		if found {
			v = jinja.Must(cfg.For(v, func(name string) (any, bool, error) {
				_, found := c.Vars().Get(name)
				if !found {
					return nil, false, nil
				}
				return c.Plain(c.Var(name)), true, nil
			}))
		}
		switch {
		case found && flag(c.Args[3]):
			values = append(values, value.Tuple{v.Data(), v.Origin})
		case found:
			values = append(values, v.Data())
		case onMissing == "error":
			jinja.Failf("No config definition exists for '%s'.", name)
		case onMissing == "warn":
			plugin.Warnf(c.State, "Skipping, did not find setting '%s'.", name)
		}
	}
	return jinja.NewList(values)
}

func hasSettings(cfg *config.Config, owner string) bool {
	for v := range cfg.All() {
		if v.Plugin == owner {
			return true
		}
	}
	return false
}
