package plugin

import (
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/lang/value"
)

// ExportsVar is the variable, which no template can name, that holds what Python plugins have done to the environment
// during a task: a dict with a text for each variable that was set, and nil for each that was removed.
const ExportsVar = "\x00exports"

// Exports returns the [ExportsVar] of some variables, which the caller may change. Outside a task it is a new dict.
func Exports(vars value.View) *value.Dict {
	if exports, ok := vars.Get(ExportsVar); ok {
		return exports.(*value.Dict)
	}
	return &value.Dict{}
}

// Pairs returns the variables that exports set, as NAME=value.
func Pairs(exports *value.Dict) []string {
	var pairs []string
	for name, v := range exports.All() {
		if text, set := v.(string); set {
			pairs = append(pairs, name+"="+text)
		}
	}
	return pairs
}

// LookupEnv reads the environment of the task.
func LookupEnv(s *jinja.State, name string) (string, bool) {
	if v, changed := Exports(s.Vars()).Get(name); changed {
		text, set := v.(string)
		return text, set
	}
	jinja.Check(Of(s).Config.CheckVariable(name))
	return Of(s).Config.LookupEnv(name)
}
