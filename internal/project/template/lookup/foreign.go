package lookup

import (
	"errors"

	"github.com/muster/muster/internal/base/urlcreds"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template/plugin"
)

// leaveToAnsible has Ansible's own lookup do a term, for an option that only it knows.
func leaveToAnsible(c jinja.Call, name, term, option string) []any {
	foreign := plugin.Of(c.State).Foreign
	if foreign == nil {
		jinja.Failf("%s needs Ansible's own lookup", option)
	}
	result, err := foreign(c.State, "ansible.builtin."+name, []any{term}, c.More)
	if err != nil {
		if text := urlcreds.RedactText(err.Error()); text != err.Error() { // Ansible quotes a URL whole
			err = errors.New(text)
		}
		jinja.Failf("with %s: %w", option, err)
	}
	return value.Items(result)
}
