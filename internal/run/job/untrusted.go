package job

import (
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/run/vars"
)

// fromHost returns a host's values without the keys that are the controller's to set.
func fromHost(values *value.Dict, warn diag.Warner) *value.Dict {
	values = values.Clone()
	dropInternalKeys(values)
	for _, key := range []string{"add_host", "add_group", "ansible_stats", "unreachable"} {
		if _, had := values.Delete(key); had {
			warn.Warnf(diag.Pos{}, "Removed restricted key from module data: %s", key)
		}
	}
	for name := range values.Dict("ansible_facts").All() {
		if vars.Restricted(name) {
			warn.Warnf(diag.Pos{}, "Removed restricted key from module data: %s", name)
		}
	}
	for _, stream := range []string{"stdout", "stderr"} {
		if text, ok := values.At(stream).(string); ok && !values.Has(stream+"_lines") {
			values.Set(stream+"_lines", value.ListOf(jinja.SplitLines(text, false)))
		}
	}
	return values
}

// dropInternalKeys removes the keys that start with _ansible_, at any depth. What came from a host is not yet shared.
func dropInternalKeys(v any) {
	switch v := v.(type) {
	case *value.List:
		for _, item := range v.Items {
			dropInternalKeys(item)
		}
	case *value.Dict:
		internal := func(e value.Entry) bool { name, _ := e.Key.(string); return strings.HasPrefix(name, "_ansible_") }
		if slices.ContainsFunc(v.Entries(), internal) {
			v.DeleteFunc(internal)
		}
		for _, e := range v.Entries() {
			dropInternalKeys(e.Value)
		}
	}
}
