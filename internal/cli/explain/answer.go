// Package explain presents where a variable gets its value, as text and as JSON.
package explain

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/project/template"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/vars"
)

// Answer is what is known of one variable of one host.
type Answer struct {
	Host string `json:"host,omitempty"`
	// Hosts take its place in the answer for a group.
	Hosts    []string `json:"hosts,omitempty"`
	Variable string   `json:"variable"`
	Plays    []Play   `json:"plays"`
	// Hint names the nearest variable or key, where there is none such as was asked for.
	Hint string `json:"hint,omitempty"`
}

// Place names a play or a task. The play that stands in for a missing playbook has no file.
type Place struct {
	Name string `json:"name,omitempty"`
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Play is the variable's story in one play.
type Play struct {
	Place
	// Scopes starts with the play's own, which holds for every task that no other lists.
	Scopes []Scope `json:"scopes"`
	// Later are the definitions that only the run can make.
	Later []Definition `json:"later"`
}

// Scope is the definitions that some tasks see.
type Scope struct {
	Tasks []Place `json:"tasks,omitempty"`
	// Value is the evaluated variable. It is absent where nothing defines it, or Error says why.
	Value json.RawMessage `json:"value,omitempty"`
	Error string          `json:"error,omitempty"`
	// Missing is true where the variable is defined, and its value lacks the key.
	Missing bool `json:"missing,omitempty"`
	// Definitions has the winner first.
	Definitions []Definition `json:"definitions"`
}

// Definition is one value, as it was written.
type Definition struct {
	Value json.RawMessage `json:"value,omitempty"`
	// Missing is true where the definition lacks the key.
	Missing bool       `json:"missing,omitempty"`
	Level   vars.Level `json:"level"`
	Kind    string     `json:"kind"`
	Group   string     `json:"group,omitempty"`
	File    string     `json:"file,omitempty"`
	Line    int        `json:"line,omitempty"`
}

// Add adds what the engine has found in a play, of a variable and the keys that lead into it.
func (a *Answer) Add(play *playbook.Play, found *engine.Explanation, name string, keys []any, secrecy Secrecy) {
	definition := func(whole vars.Definition) Definition {
		d, has, near := narrow(whole, keys)
		shown := Definition{Missing: !has, Level: d.Level, Kind: d.Level.String(), Group: d.Group, File: d.Pos.File, Line: d.Pos.Line}
		if has {
			shown.Value = secrecy.json(d.Value, d.Pos)
		}
		a.Hint = cmp.Or(a.Hint, secrecy.masker.Text(near))
		return shown
	}
	p := Play{Place: Place{play.Keywords[playbook.Name].Text(), play.Pos.File, play.Pos.Line}, Later: []Definition{}}
	for i, standing := range found.Standings {
		scope := Scope{Definitions: []Definition{}}
		for _, d := range standing.Definitions {
			scope.Definitions = append(scope.Definitions, definition(d))
		}
		switch {
		case lacksKey(standing.Err, keys):
			scope.Missing = true
		case standing.Err != nil:
			scope.Error = secrecy.masker.Text(standing.Err.Error())
		case standing.Secret && !secrecy.show:
			scope.Value = secrecy.json(value.MapLeaves(standing.Value, hideFigure), standing.Definitions[0].Pos)
		case len(standing.Definitions) > 0:
			scope.Value = secrecy.json(standing.Value, standing.Definitions[0].Pos)
		}
		for _, t := range standing.Tasks {
			if i > 0 {
				scope.Tasks = append(scope.Tasks, Place{t.Title(t.Name()), t.Pos.File, t.Pos.Line})
			}
		}
		p.Scopes = append(p.Scopes, scope)
	}
	for _, d := range found.Later {
		later := definition(d)
		if d.Value == nil {
			later.Value, later.Missing = nil, false
		}
		p.Later = append(p.Later, later)
	}
	if a.Plays = append(a.Plays, p); a.Defined() {
		a.Hint = ""
	} else if a.Hint == "" {
		a.Hint = diag.DidYouMean(name, found.Names)
	}
}

// lacksKey reports whether an evaluation failed for want of one of the keys.
func lacksKey(err error, keys []any) bool {
	if !template.IsUndefined(err) {
		return false
	}
	name, object := template.Missing(err)
	return object != nil && slices.ContainsFunc(keys, func(key any) bool { return name == "" || value.Str(key) == name })
}

// Defined reports whether anything defines the variable, before the run or in it.
func (a *Answer) Defined() bool {
	return slices.ContainsFunc(a.Plays, func(p Play) bool {
		return slices.ContainsFunc(p.Later, func(d Definition) bool { return !d.Missing }) ||
			slices.ContainsFunc(p.Scopes, func(s Scope) bool { return len(s.Definitions) > 0 && !s.Missing })
	})
}
