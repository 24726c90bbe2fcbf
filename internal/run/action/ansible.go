package action

import (
	"context"

	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/wire"
)

// Ansible runs Ansible's own action plugins and modules, where muster's cannot serve.
type Ansible interface {
	// Ready returns why ansible-core cannot be loaded, or nil.
	Ready() error
	// Original returns Ansible's form of a native action. Its modules run under the host's helper.
	Original(t *playbook.Task, name string) (*Action, error)
	// NewVisit returns what runs one task on one host the slow way. It starts nothing yet.
	NewVisit() Visit
}

// Visit is a task on a host that has no helper. The items of its loop share a plugin's connection, until Close.
type Visit interface {
	// Run has Ansible's own action plugin do the task. Unless the settings of t.Remote leave the host to a connection
	// plugin, all that it does there goes through t.Remote.Raw.
	Run(ctx context.Context, t *Task, how Slow) (*wire.Result, error)
	// Reset ends what a connection plugin keeps between tasks.
	Reset(ctx context.Context, t *Task, how Slow) error
	Close()
}

// Slow is what Ansible must know of a task beside the [Task] itself.
type Slow struct {
	// Name is the action as the task has it, and Collections are those in which a short one is looked for.
	Name        string
	Collections []string
	// Machine is where the task runs.
	Machine   string
	Delegated bool
	// Implied are the variables that only repeat a keyword, a flag or a setting.
	Implied []string
	// Async is in seconds.
	Async int
	// ReadsVariables is false where the action reads no variable but the settings, so that no secret gets into its result.
	ReadsVariables bool
}
