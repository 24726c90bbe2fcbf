package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/template"
	"github.com/muster/muster/internal/value"
)

// explainUndefined says why the variable or attribute that an error complains of may be missing.
func (a *attempt) explainUndefined(err error) string {
	name, object := template.Missing(err)
	if name == "" {
		return ""
	}
	if owner, ok := object.(*value.Dict); ok && owner.At("skipped") == true {
		return a.explainSkipped(owner, name)
	}
	if !strings.Contains(err.Error(), "'"+name+"' is undefined") {
		return ""
	}
	return diag.DidYouMean(name, a.stack.Names())
}

// explainSkipped traces the result of a skipped task back to the register that holds it.
func (a *attempt) explainSkipped(result *value.Dict, attribute string) string {
	for _, name := range a.stack.Names() {
		how := a.state.Registered(name)
		if !how.Task.Known() {
			continue
		}
		v, _ := a.stack.Get(name)
		registered, _ := v.(*value.Dict)
		switch {
		case registered == result && how.Replaced.Known():
			return fmt.Sprintf("'%s' has no '%s' because the task at %s was skipped, and its register overwrote the result of the task at %s. "+
				"Give each task a name of its own to register.", name, attribute, how.Task.Short(), how.Replaced.Short())
		case registered == result:
			return fmt.Sprintf("'%s' has no '%s' because the task at %s, which registered it, was skipped. Test '%[1]s is not skipped' first.",
				name, attribute, how.Task.Short())
		case slices.Contains(value.Items(registered.At("results")), any(result)):
			return fmt.Sprintf("An item of '%s.results' has no '%s' because the task at %s skipped it.", name, attribute, how.Task.Short())
		}
	}
	return fmt.Sprintf("There is no '%s' because that is the result of a task which was skipped.", attribute)
}
