// Package filter holds Ansible's filters, and those of other collections that roles lean on most.
package filter

import (
	"strings"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/netaddr"
	"github.com/muster/muster/internal/project/template/plugin"
)

// Libraries returns new tables of the filters.
func Libraries() []jinja.Library {
	builtin := jinja.Filters()
	for _, add := range []func(jinja.Library){
		addLogic, addText, addRegex, addPaths, addFormats, addDicts, addLists, addSets, addMath, addRandom, addSecrets,
	} {
		add(builtin)
	}
	return []jinja.Library{builtin, plugin.Qualified("community.general", addGeneral), plugin.Qualified("ansible.utils", netaddr.Add)}
}

func addLogic(l jinja.Library) {
	l.Add("bool(value)", 0, toBool)
	l.Add("type_debug(obj)", jinja.Raw, func(c jinja.Call) any { return jinja.TypeName(c.Args[0]) })
	l.Add("ternary(value, true_val, false_val, none_val=None)", jinja.Raw, func(c jinja.Call) any {
		switch {
		case jinja.IsUndefined(c.Args[0]):
			return c.Args[0]
		case c.Args[0] == nil && c.Args[3] != nil:
			return c.Args[3]
		case c.Bool(0):
			return c.Args[1]
		}
		return c.Args[2]
	})
	l.Add("mandatory(a, msg=None)", jinja.Raw, func(c jinja.Call) any {
		if !jinja.IsUndefined(c.Args[0]) {
			return c.Args[0]
		}
		if c.Args[1] != nil {
			jinja.Failf("%s", c.Show(1))
		}
		if name := c.Args[0].(*jinja.Undefined).Name; name != "" {
			return fail("Mandatory variable '%s' not defined.", name)
		}
		return fail("Mandatory variable not defined.")
	})
}

// fail is [jinja.Failf] where a result is due.
func fail(format string, args ...any) any {
	jinja.Failf(format, args...)
	return nil
}

func toBool(c jinja.Call) any {
	switch v := c.Args[0].(type) {
	case bool:
		return v
	case string, int64:
		switch strings.ToLower(value.Str(v)) {
		case "yes", "on", "1", "true":
			return true
		case "no", "off", "0", "false":
			return false
		}
	}
	truth := value.Equal(c.Args[0], int64(1))
	plugin.Deprecatef(c.State, "The `bool` filter coerced invalid value %s (%s) to %s.",
		value.Repr(c.Args[0]), jinja.TypeName(c.Args[0]), value.Repr(truth))
	return truth
}
