package engine

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
)

// warningKeys are those under which a result lists its warnings.
var warningKeys = []string{"warnings", "deprecations"}

// warning is a warning with its entry in a result.
type warning struct {
	diag.Warning
	entry any
}

func (a *attempt) warn(w diag.Warning) {
	if w.Deprecated {
		a.note(warning{w, value.DictOf("msg", w.Msg)})
	} else {
		a.note(warning{w, w.Msg})
	}
}

func (a *attempt) note(w warning) {
	if a.noted[w.Warning] {
		return
	}
	if a.noted == nil {
		a.noted = map[diag.Warning]bool{}
	}
	a.noted[w.Warning], a.warnings = true, append(a.warnings, w)
}

// takeWarnings makes the warnings that a module returned the attempt's own.
func (a *attempt) takeWarnings(values *value.Dict) {
	for _, key := range warningKeys {
		listed, _ := values.Delete(key)
		for _, v := range value.Items(listed) {
			w := diag.Warning{Msg: value.Str(v), Deprecated: key == "deprecations"}
			if d, ok := v.(*value.Dict); ok {
				w.Msg = value.Str(d.At("msg"))
			}
			a.note(warning{w, v})
		}
	}
}

// listWarnings puts the warnings so far in a result.
func (a *attempt) listWarnings(r *result) {
	var warnings, deprecations []any
	for _, w := range a.warnings {
		if w.Deprecated {
			deprecations = append(deprecations, w.entry)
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

// passOnWarnings lists the warnings in a result, and reports them.
func (a *attempt) passOnWarnings(r *result) {
	a.listWarnings(r)
	a.reportWarnings(r.noLog)
}

// reportWarnings reports the warnings that are new. Under no_log they may quote a secret.
func (a *attempt) reportWarnings(noLog bool) {
	for _, w := range a.warnings[a.told:] {
		if !noLog {
			a.report(&event.Warning{Warning: w.Warning})
		}
	}
	a.told = len(a.warnings)
}
