package engine

import (
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/vars"
)

// staticScope is the variables of a play as far as it has been read.
type staticScope struct {
	vars  *vars.Play
	roles int
}

func (e *Engine) evaluateStatic(c *playbook.Context, v any) (any, error) {
	if names, pure := template.Reads(v, false); len(names) == 0 && pure {
		return e.templates.With(&value.Dict{}).Value(v)
	}
	scope := e.staticScopes[c.Play]
	if scope == nil || scope.roles != len(c.Play.Roles) {
		play, err := e.Vars.Play(c.Play, nil)
		if err != nil {
			return nil, err
		}
		scope = &staticScope{play, len(c.Play.Roles)}
		e.staticScopes[c.Play] = scope
	}
	stack, err := scope.vars.At(c, c.Play.SearchPath).For(nil)
	if err != nil {
		return nil, err
	}
	return e.templates.With(stack).Value(v)
}
