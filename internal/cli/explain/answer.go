// Package explain presents where a variable gets its value, as text and as JSON.
package explain

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/vars"
)

// Answer is what is known of one variable of one host.
type Answer struct {
	Host     string `json:"host"`
	Variable string `json:"variable"`
	Plays    []Play `json:"plays"`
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
	// Definitions has the winner first.
	Definitions []Definition `json:"definitions"`
}

// Definition is one value, as it was written.
type Definition struct {
	Value json.RawMessage `json:"value,omitempty"`
	Level vars.Level      `json:"level"`
	Kind  string          `json:"kind"`
	Group string          `json:"group,omitempty"`
	File  string          `json:"file,omitempty"`
	Line  int             `json:"line,omitempty"`
}

// Add adds what the engine has found in a play.
func (a *Answer) Add(play *playbook.Play, found *engine.Explanation, secrecy Secrecy) {
	p := Play{Place: Place{play.Keywords[playbook.Name].Text(), play.Pos.File, play.Pos.Line}, Later: []Definition{}}
	for i, standing := range found.Standings {
		scope := Scope{Definitions: []Definition{}}
		for _, d := range standing.Definitions {
			scope.Definitions = append(scope.Definitions, definition(d, secrecy))
		}
		switch {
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
		later := definition(d, secrecy)
		if d.Value == nil {
			later.Value = nil
		}
		p.Later = append(p.Later, later)
	}
	a.Plays = append(a.Plays, p)
}

func definition(d vars.Definition, secrecy Secrecy) Definition {
	return Definition{secrecy.json(d.Value, d.Pos), d.Level, d.Level.String(), d.Group, d.Pos.File, d.Pos.Line}
}

// Defined reports whether anything defines the variable, before the run or in it.
func (a *Answer) Defined() bool {
	return slices.ContainsFunc(a.Plays, func(p Play) bool {
		return len(p.Later) > 0 || slices.ContainsFunc(p.Scopes, func(s Scope) bool { return len(s.Definitions) > 0 })
	})
}

// WriteJSON writes the answer as one JSON document.
func (a *Answer) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(a)
}
