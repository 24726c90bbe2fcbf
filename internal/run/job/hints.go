package job

import (
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// explainUndefined says why the variable or attribute that a failure complains of may be missing.
func (a *attempt) explainUndefined(r *Result) {
	if r.failure == nil {
		return
	}
	missing, ok := errors.AsType[*jinja.Undefined](r.failure)
	if !ok || missing.Name == "" {
		return
	}
	switch owner, _ := missing.Object.(*value.Dict); {
	case owner.At("skipped") == true:
		r.advice = a.explainSkipped(owner, missing.Name)
	case r.failure.Hint == "" && missing.IsVariable():
		r.failure.Hint = diag.DidYouMean(missing.Name, a.stack.Names())
	}
}

// explainSkipped traces the result of a skipped task back to the register that holds it.
func (a *attempt) explainSkipped(skipped *value.Dict, attribute string) string {
	for _, name := range a.stack.Names() {
		how := a.job.hostVars.Registered(name)
		if !how.Task.Known() {
			continue
		}
		v, _ := a.stack.Get(name)
		registered, _ := v.(*value.Dict)
		switch {
		case registered == skipped && how.Replaced.Known():
			return fmt.Sprintf("'%s' has no '%s' because the task at %s was skipped, and its register overwrote the result of the task at %s. "+
				"Give each task a name of its own to register.", name, attribute, how.Task.Short(), how.Replaced.Short())
		case registered == skipped:
			return fmt.Sprintf("'%s' has no '%s' because the task at %s, which registered it, was skipped. Test '%[1]s is not skipped' first.",
				name, attribute, how.Task.Short())
		case slices.Contains(value.Items(registered.At("results")), any(skipped)):
			return fmt.Sprintf("An item of '%s.results' has no '%s' because the task at %s skipped it.", name, attribute, how.Task.Short())
		}
	}
	return fmt.Sprintf("There is no '%s' because that is the result of a task which was skipped.", attribute)
}
