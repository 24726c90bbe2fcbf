package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/template"
)

// explainUndefined says why the variable or attribute that a failure complains of may be missing.
func (a *attempt) explainUndefined(r *result) {
	if r.failure == nil {
		return
	}
	name, object := template.Missing(r.failure)
	switch owner, _ := object.(*value.Dict); {
	case name == "":
	case owner.At("skipped") == true:
		r.advice = a.explainSkipped(owner, name)
	case r.failure.Hint == "" && strings.Contains(r.failure.Error(), "'"+name+"' is undefined"):
		r.failure.Hint = diag.DidYouMean(name, a.stack.Names())
	}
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
