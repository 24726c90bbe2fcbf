package engine

import (
	"slices"

	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/event"
	"github.com/muster/muster/internal/value"
)

// The keys under which a result lists its warnings.
var warningKeys = []string{"warnings", "deprecations"}

func (a *attempt) warn(w diag.Warning) {
	if !slices.Contains(a.warnings, w) {
		a.warnings = append(a.warnings, w)
	}
}

// takeWarnings makes the warnings that a module returned the attempt's own.
func (a *attempt) takeWarnings(values *value.Dict) {
	for _, key := range warningKeys {
		listed, _ := values.Delete(key)
		for _, v := range value.Items(listed) {
			if d, ok := v.(*value.Dict); ok {
				v = d.At("msg")
			}
			a.warn(diag.Warning{Msg: value.Str(v), Deprecated: key == "deprecations"})
		}
	}
}

// listWarnings puts the warnings so far in a result.
func (a *attempt) listWarnings(r *result) {
	var warnings, deprecations []any
	for _, w := range a.warnings {
		if w.Deprecated {
			deprecations = append(deprecations, value.DictOf("msg", w.Msg))
		} else {
			warnings = append(warnings, w.Msg)
		}
	}
	for i, list := range [][]any{warnings, deprecations} {
		if list != nil {
			r.Values.Set(warningKeys[i], list)
		}
	}
}

// passOnWarnings lists the warnings in a result, and reports those that are new. Under no_log they may quote a secret.
func (a *attempt) passOnWarnings(r *result) {
	a.listWarnings(r)
	for _, w := range a.warnings[a.told:] {
		if !r.noLog {
			a.report(&event.Warning{Warning: w})
		}
	}
	a.told = len(a.warnings)
}
