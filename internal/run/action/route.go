package action

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/playbook"
)

// Foreign finds the actions that come from collections, roles and library folders.
type Foreign interface {
	// Action returns what a name routes to at a task's place. Native is what muster itself has under that name, or nil.
	// With neither an action nor an error, native stands.
	Action(t *playbook.Task, name string, native *Action) (*Action, error)
	// InGroup reports whether an action, by its qualified name, is in a group of module_defaults.
	InGroup(t *playbook.Task, group, action string) bool
}

// ErrUnsupported marks the failure of a task that muster cannot run. No keyword lets it pass for a success.
var ErrUnsupported = errors.New("couldn't resolve module/action")

// Router finds the action that a name stands for.
type Router struct {
	Native *Catalog
	// Foreign may be nil.
	Foreign Foreign
}

// Resolve returns the action that a name stands for at a task's place.
func (r Router) Resolve(t *playbook.Task, name string) (*Action, error) {
	native := r.Native.Find(name)
	if r.Foreign != nil {
		if act, err := r.Foreign.Action(t, name, native); act != nil || err != nil {
			if err != nil {
				err = diag.Locate(fmt.Errorf("%w '%s': %w", ErrUnsupported, name, err), diag.Playbook, t.Args.Pos.Or(t.Pos))
			}
			return act, err
		}
	}
	if native != nil {
		return native, nil
	}
	hint := diag.DidYouMean(collection.Short(name), append(r.Native.Names(), "meta", "include_tasks", "import_tasks", "include_role", "import_role"))
	if hint == "" {
		hint = "Check the spelling, and that its collection or library folder is installed."
	}
	return nil, diag.Errorf(diag.Playbook, t.Args.Pos.Or(t.Pos), "%w '%s'.", ErrUnsupported, name).WithHint(hint)
}

// InGroup reports whether an action is in a group of module_defaults.
func (r Router) InGroup(t *playbook.Task, group string, act *Action) bool {
	return r.Foreign != nil && r.Foreign.InGroup(t, group, act.DefaultsName())
}

// DefaultsName is equal for the actions that have the same module_defaults.
func (a *Action) DefaultsName() string { return cmp.Or(a.DefaultsOf, a.QualifiedName()) }

// QualifiedName returns the name with its collection.
func (a *Action) QualifiedName() string {
	if strings.Contains(a.Name, ".") {
		return a.Name
	}
	return collection.Builtin + "." + a.Name
}
