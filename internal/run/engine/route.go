package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
)

// Foreign finds the actions that come from collections, roles and library folders.
type Foreign interface {
	// Action returns what a name routes to at a task's place. Native is what muster itself has under that name, or nil.
	// With neither an action nor an error, native stands.
	Action(t *playbook.Task, name string, native *action.Action) (*action.Action, error)
	// InGroup reports whether an action, by its qualified name, is in a group of module_defaults.
	InGroup(t *playbook.Task, group, action string) bool
	// AddDir adds the plugins in the folder of a playbook or a role.
	AddDir(dir string)
	// PeekDir adds those that a task can name, for the review of a role that has not been included yet.
	PeekDir(dir string)
	// NextTask says that a task is about to ask for its variables.
	NextTask()
	// Exported counts the changes that plugins have made to the environment.
	Exported() int64
	// Err returns why a plugin has stopped the run, or nil. Guard returns a context that ends when one does.
	Err() error
	Guard(context.Context) (context.Context, context.CancelFunc)
}

// errUnsupported marks the failure of a task that muster cannot run. No keyword lets it pass for a success.
var errUnsupported = errors.New("couldn't resolve module/action")

// resolve returns the action that a name stands for at a task's place.
func (c *common) resolve(t *playbook.Task, name string) (*action.Action, error) {
	native := c.Actions.Find(name)
	if c.Foreign != nil {
		if act, err := c.Foreign.Action(t, name, native); act != nil || err != nil {
			if err != nil {
				err = diag.Locate(fmt.Errorf("%w '%s': %w", errUnsupported, name, err), diag.Playbook, t.Args.Pos.Or(t.Pos))
			}
			return act, err
		}
	}
	if native != nil {
		return native, nil
	}
	hint := diag.DidYouMean(collection.Short(name), append(c.Actions.Names(), "meta", "include_tasks", "import_tasks", "include_role", "import_role"))
	if hint == "" {
		hint = "Check the spelling, and that its collection or library folder is installed."
	}
	return nil, diag.Errorf(diag.Playbook, t.Args.Pos.Or(t.Pos), "%w '%s'.", errUnsupported, name).WithHint(hint)
}

func (c *common) inGroup(t *playbook.Task, group string, act *action.Action) bool {
	return c.Foreign != nil && c.Foreign.InGroup(t, group, qualified(act))
}

func qualified(act *action.Action) string {
	if strings.Contains(act.Name, ".") {
		return act.Name
	}
	return collection.Builtin + "." + act.Name
}

func (a *attempt) chooseAction() (*action.Action, error) {
	if a.action != nil {
		return a.action, nil
	}
	var name any = a.task.Action
	if a.task.ActionTemplate != nil {
		var err error
		if name, err = a.templar.Value(a.task.ActionTemplate); err != nil {
			return nil, err
		}
	}
	return a.resolve(a.task, value.Str(name))
}
