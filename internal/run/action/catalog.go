package action

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/wire"
)

// Catalog holds every native action.
type Catalog struct {
	modules module.Catalog
	actions map[string]*Action
}

// NewCatalog gives each of the modules its action, and adds those that have no module.
func NewCatalog(modules module.Catalog) *Catalog {
	c := &Catalog{modules: modules, actions: map[string]*Action{}}
	for _, spec := range modules {
		c.actions[spec.Name] = &Action{
			Name: spec.Name, Summary: spec.Summary, Schema: spec.Schema, FreeForm: spec.FreeForm, OneCall: true, Async: true,
			Native: true, OnlyReads: spec.OnlyReads, SetsFacts: spec.SetsFacts, RunsCommand: spec.RunsCommand,
			Run: func(ctx context.Context, t *Task) (*wire.Result, error) {
				return t.Remote.Call(ctx, &wire.Call{Module: spec.Name, Args: t.Args})
			},
		}
	}
	for _, a := range slices.Concat(onController(), withControllerHalf()) {
		if plain := c.actions[a.Name]; plain != nil && a.Schema == nil {
			a.Summary, a.Schema, a.FreeForm = plain.Summary, plain.Schema, plain.FreeForm
			a.OnlyReads, a.SetsFacts, a.RunsCommand = plain.OnlyReads, plain.SetsFacts, plain.RunsCommand
		}
		a.Native, c.actions[a.Name] = true, a
	}
	for _, a := range c.actions {
		a.Harmless = a.OneCall
	}
	c.mark(func(a *Action) { a.Harmless = true }, "debug", "set_fact", "set_stats", "include_vars", "package", "gather_facts")
	c.mark(func(a *Action) { a.Harmless, a.Guards = true, true }, "assert", "fail", "validate_argument_spec")
	c.mark(func(a *Action) { a.Waits = true }, "debug", "assert", "fail", "set_stats", "pause", "wait_for", "wait_for_connection")
	c.mark(func(a *Action) { a.Unforeseen = "it waits" }, "pause", "wait_for", "wait_for_connection")
	c.mark(func(a *Action) { a.Unforeseen, a.WritesHere = "it may write on the controller", true }, "fetch", "synchronize")
	c.mark(func(a *Action) { a.Unforeseen = "it runs a command" }, "reboot")
	c.mark(func(a *Action) { a.NeedsNoHelper = true }, "raw", "synchronize")
	return c
}

func (c *Catalog) mark(set func(*Action), names ...string) {
	for _, name := range names {
		if a := c.actions[name]; a != nil {
			set(a)
		}
	}
}

// Find returns the action that a short or qualified name routes to, or nil.
func (c *Catalog) Find(name string) *Action {
	if spec := c.modules.Find(name); spec != nil {
		name = spec.Name
	}
	return c.actions[collection.Short(name)]
}

// Names lists the actions by their short names, in alphabetical order.
func (c *Catalog) Names() []string { return slices.Sorted(maps.Keys(c.actions)) }

// onController lists the actions that need no module of their own.
func onController() []*Action {
	list := []*Action{
		local("debug", "Show a message or the value of an expression.", debug),
		local("fail", "Fail with a message.", failTask),
		local("set_stats", "Publish figures for the end of the run.", setStats),
		local("validate_argument_spec", "Check variables against a description of arguments.", validateArgumentSpec),
		{Name: "set_fact", Summary: "Set variables of the host. Each argument but cacheable is one.", Run: setFact, Local: true, SetsVars: true},
		{Name: "add_host", Summary: "Add a host, by name, to groups. Other arguments are its variables.", Run: addHost, Local: true, Once: true},
		{Name: "gather_facts", Summary: "Gather facts with setup, or with the modules that facts_modules names.", Run: gatherFacts, Async: true, GathersFacts: true},
	}
	check := local("assert", "Fail unless conditions hold.", assert)
	check.Unevaluated, check.Asserts = []string{"that"}, "that"
	include := local("include_vars", "Read variables from a file or a folder.", includeVars)
	include.FreeForm, include.Run = true, knownOptionsOnly(include, "%[2]s is not a valid option in %[1]s")
	wait := local("pause", "Wait for a time, or for the operator.", pause)
	wait.Once = true
	group := local("group_by", "Put the host in a group.", groupBy)
	group.ChangesInventory = true
	return append(list, check, include, wait, group)
}

// local makes an action that stays on the controller, with the arguments that the tags of struct A declare.
func local[A any](name, summary string, run func(context.Context, *Task, A) (*wire.Result, error)) *Action {
	return &Action{
		Name: name, Summary: summary, Schema: param.Of[A], Local: true,
		Run: func(ctx context.Context, t *Task) (*wire.Result, error) {
			args, err := param.Decode[A](t.Args, param.Context{Module: name, Warn: t.Warn})
			if err != nil {
				return nil, err
			}
			return run(ctx, t, args)
		},
	}
}

// onHost is [local] for an action that has no module but does reach the host.
func onHost[A any](name, summary string, run func(context.Context, *Task, A) (*wire.Result, error)) *Action {
	a := local(name, summary, run)
	a.Local, a.Run = false, knownOptionsOnly(a, "Invalid options for %s: %s")
	return a
}

// knownOptionsOnly returns an action's Run behind a check of its arguments' names, for the actions whose refusal Ansible
// words in a way of their own. The format takes the action and then the name.
func knownOptionsOnly(a *Action, format string) Func {
	run := a.Run
	return func(ctx context.Context, t *Task) (*wire.Result, error) {
		for option := range t.Args.All() {
			if a.Schema().Find(option) == nil {
				return nil, fmt.Errorf(format, a.Name, option)
			}
		}
		return run(ctx, t)
	}
}

// answer makes a result from alternating keys and values.
func answer(pairs ...any) *wire.Result { return &wire.Result{Values: value.DictOf(pairs...)} }
