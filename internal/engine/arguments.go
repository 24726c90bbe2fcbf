package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/action"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/playbook"
	"github.com/muster/muster/internal/value"
	"github.com/muster/muster/internal/wire"
)

// prepare evaluates all that the action needs, and fills in h.
func (a *attempt) prepare(k *keywords, h *handling) (*action.Action, *action.Task, error) {
	act, err := a.chooseAction()
	if err != nil {
		return nil, nil, err
	}
	task := &action.Task{
		Pos: a.task.Pos, Title: a.start.Title, Host: a.host, Verbosity: a.Verbosity, Search: a.task.SearchPath(),
		Check: k.flag(playbook.CheckMode, a.Check), Diff: k.flag(playbook.Diff, a.Diff), NoLog: a.policy.noLog,
		Vars: a.stack, Templar: a.templar, Files: a.Files, Config: a.Config, Inventory: a.vars.Inventory,
		Warn: a.warn, Console: console{a.common},
	}
	h.showDiff = task.Diff
	to, err := a.destination(k, h, act, task)
	if err != nil {
		return nil, nil, err
	}
	task.Remote = to
	task.Other = func(ctx context.Context, name string, args *value.Dict) (*wire.Result, error) {
		return a.other(ctx, *task, name, args)
	}
	if task.Args, err = a.arguments(act); err != nil {
		return nil, nil, diag.Locate(fmt.Errorf("Finalization of task args for '%s' failed: %w", qualified(act), err), diag.Template, a.task.Pos)
	}
	a.noteSecrets(act, task.Args)
	if task.Args.Has(playbook.FreeForm) && !act.FreeForm {
		return nil, nil, fmt.Errorf("Action '%s' does not support raw params.", qualified(act))
	}
	a.trace(a.host, diag.Template, "evaluated the arguments of %s", act.Name)
	return act, task, nil
}

// noteSecrets has the values of secret parameters masked in the record.
func (a *attempt) noteSecrets(act *action.Action, args *value.Dict) {
	if act.Schema != nil {
		for _, secret := range act.Schema().Secrets(args) {
			a.Files.Secrets.Add(secret)
			a.templar.Read(secretOrigin)
		}
	}
}

// other runs another action in the place of a task's own.
func (a *attempt) other(ctx context.Context, task action.Task, name string, args *value.Dict) (*wire.Result, error) {
	act, err := a.resolve(a.task, name)
	if err != nil {
		return nil, err
	}
	if task.Args, err = a.defaults(act); err != nil {
		return nil, err
	}
	task.Args.Update(args)
	a.noteSecrets(act, task.Args)
	return act.Run(ctx, &task)
}

// arguments evaluates the task's arguments: module_defaults, under the dicts that templates give, under those written out.
func (a *attempt) arguments(act *action.Action) (*value.Dict, error) {
	defaults, err := a.defaults(act)
	if err != nil {
		return nil, err
	}
	written, sources := a.args(), a.task.ArgSources
	if whole, ok := written.At(playbook.FreeForm).(*value.Template); ok && !act.FreeForm && strings.HasPrefix(whole.Text, "{") {
		written, sources = written.Clone(), append(slices.Clip(sources), whole)
		written.Delete(playbook.FreeForm)
	}
	args, err := a.evaluateArgs(sources, written, act.Unevaluated)
	if err != nil || defaults.Len() == 0 {
		return args, err
	}
	defaults.Update(args)
	return defaults, nil
}

// evaluateArgs lays the arguments that are written out over the dicts that templates give.
func (a *attempt) evaluateArgs(sources []*value.Template, written *value.Dict, unevaluated []string) (*value.Dict, error) {
	args := &value.Dict{}
	for _, source := range sources {
		v, origin, err := a.templar.Evaluate(source, nil)
		if err != nil {
			return nil, err
		}
		d, isDict := v.(*value.Dict)
		if !isDict && v != nil && v != value.Omit {
			return nil, diag.Errorf(diag.Template, source.Pos, "Task args must resolve to a 'dict' not '%s'.", value.TypeName(v))
		}
		args.Update(d.From(origin))
	}
	return args, a.evaluateInto(args, written, unevaluated)
}

// evaluateInto stores arguments in args, evaluated. One that is omitted is taken out.
func (a *attempt) evaluateInto(args, written *value.Dict, unevaluated []string) error {
	for _, e := range written.Entries() {
		if name := value.Str(e.Key); !slices.Contains(unevaluated, name) {
			var err error
			if e.Value, e.Origin, err = a.templar.Evaluate(e.Value, e.Origin); err != nil {
				return diag.Locate(fmt.Errorf("Error while resolving value for '%s': %w", name, err), diag.Template, written.Where(name).Value)
			}
		}
		if e.Value == value.Omit {
			args.Delete(e.Key)
		} else {
			args.Put(e)
		}
	}
	return nil
}

// defaults evaluates what module_defaults gives an action: the entries of its groups, under its own.
func (a *attempt) defaults(act *action.Action) (*value.Dict, error) {
	args := &value.Dict{}
	setting := a.task.Keywords[playbook.ModuleDefaults]
	if setting == nil {
		return args, nil
	}
	// Of the entries for one action or group, the innermost replaces the others.
	var groups value.Dict
	var own any
	for _, level := range setting.All() {
		entries, _ := level.Value.(*value.Dict)
		for name, v := range entries.All() {
			if group, isGroup := strings.CutPrefix(name, "group/"); !isGroup {
				if named, _ := a.resolve(a.task, name); named != nil && named.Name == act.Name || a.Actions.Find(name) == act {
					own = v
				}
			} else if a.inGroup(a.task, group, act) {
				groups.Put(value.Entry{Key: group, Value: v})
			}
		}
	}
	groups.Put(value.Entry{Value: own})
	for _, v := range groups.All() {
		if template, ok := v.(*value.Template); ok {
			evaluated, origin, err := a.templar.Evaluate(template, nil)
			if err != nil {
				return nil, err
			}
			if v = evaluated; value.TypeName(v) == "dict" {
				v = v.(*value.Dict).From(origin)
			}
		}
		d, isDict := v.(*value.Dict)
		if !isDict && v != nil {
			return nil, diag.Errorf(diag.Template, setting.Pos, "An entry of module_defaults must be a dict, not a %s.", value.TypeName(v))
		}
		if err := a.evaluateInto(args, d, act.Unevaluated); err != nil {
			return nil, err
		}
	}
	return args, nil
}
