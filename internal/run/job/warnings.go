package job

import (
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/config"
)

// warningKeys are those under which a result lists its warnings.
var warningKeys = []string{"warnings", "deprecations"}

// warning is a warning with its entry in a result.
type warning struct {
	said  diag.Warning
	entry any
}

// warnings are those that an attempt has raised so far, on either side.
type warnings struct {
	list []warning
	seen map[diag.Warning]bool
	// reported is how many have become events.
	reported int
}

func (ws *warnings) warn(w diag.Warning) {
	if w.Deprecated {
		ws.note(warning{w, value.DictOf("msg", w.Msg)})
	} else {
		ws.note(warning{w, w.Msg})
	}
}

func (ws *warnings) note(w warning) {
	if ws.seen[w.said] {
		return
	}
	if ws.seen == nil {
		ws.seen = map[diag.Warning]bool{}
	}
	ws.seen[w.said], ws.list = true, append(ws.list, w)
}

// take makes the warnings that a module returned the attempt's own.
func (ws *warnings) take(values *value.Dict) {
	for _, key := range warningKeys {
		listed, _ := values.Delete(key)
		for _, v := range value.Items(listed) {
			w := diag.Warning{Msg: value.Str(v), Deprecated: key == "deprecations"}
			if d, ok := v.(*value.Dict); ok {
				w.Msg = value.Str(d.At("msg"))
			}
			ws.note(warning{w, v})
		}
	}
}

// listIn puts the warnings so far in a result.
func (ws *warnings) listIn(r *Result) {
	var warnings, deprecations []any
	for _, w := range ws.list {
		if w.said.Deprecated {
			deprecations = append(deprecations, w.entry)
		} else {
			warnings = append(warnings, w.said.Msg)
		}
	}
	for i, list := range [][]any{warnings, deprecations} {
		if list != nil {
			r.Values.Set(warningKeys[i], list)
		}
	}
}

// passOnWarnings lists the warnings in a result, and reports them.
func (a *attempt) passOnWarnings(r *Result) {
	a.warnings.listIn(r)
	a.reportWarnings(r.Policy.NoLog)
}

// reportWarnings reports the warnings that are new. Under no_log they may quote a secret.
func (a *attempt) reportWarnings(noLog bool) {
	for _, w := range a.warnings.list[a.warnings.reported:] {
		if !noLog && (w.said.Deprecated || config.ActionWarnings.In(a.runner.Config)) {
			a.job.report(&event.Warning{Warning: w.said})
		}
	}
	a.warnings.reported = len(a.warnings.list)
}
