package python

import (
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/project/template/plugin"
)

type pluginKey struct {
	kind    template.Kind
	name    string
	version int
}

// Has reports whether there is a filter, test or lookup of a name. One that is there and cannot be loaded counts, so
// that its call says why.
func (b *Bridge) Has(kind template.Kind, name string) bool {
	found, _ := b.plugins.get(pluginKey{kind, name, b.version()}, func() (bool, error) {
		found, err := b.request().do("has", "kind", string(kind), "name", name)
		if errors.Is(err, errNoAnsible) {
			return strings.Contains(name, ".") || b.holdPlugins(b.templatePluginFolders(kind)), nil
		}
		return found == true || err != nil, nil
	})
	return found
}

// Call runs a filter, test or lookup.
func (b *Bridge) Call(t *template.Templar, kind template.Kind, name string, args []any, kwargs *value.Dict) (any, error) {
	r := b.request()
	r.taskExports = plugin.Exports(t.Vars())
	result, err := r.do("call", "kind", string(kind), "name", name, "args", &value.List{Items: args}, "kwargs", kwargs.Clone(), "variables", variables(t),
		"exports", r.taskExports)
	if errors.Is(err, errNoAnsible) {
		err = fmt.Errorf("the %s %s cannot run: %w", kind, name, err)
	}
	return result, err
}
