package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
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
		Vars: a.stack, Templar: a.templar, Files: a.Files, Config: a.Config, Inventory: &a.draft,
		Warn: a.warn, Console: console{a.common}, Keywords: a.describeKeywords,
	}
	h.showDiff = task.Diff
	to, err := a.destination(k, h, act, task)
	if err != nil {
		return nil, nil, err
	}
	task.Remote = to
	task.Defaults = func(name string) (*value.Dict, error) {
		layers, err := a.defaults(a.Actions.Find(name))
		if err != nil {
			return nil, err
		}
		return a.evaluateArgs(layers, nil)
	}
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
			a.templar.Read(value.SecretOrigin)
		}
	}
}

// other runs another action in the place of a task's own.
func (a *attempt) other(ctx context.Context, task action.Task, name string, args *value.Dict) (*wire.Result, error) {
	act, err := a.resolve(a.task, name)
	if err != nil {
		return nil, err
	}
	layers, err := a.defaults(act)
	if err == nil {
		task.Args, err = a.evaluateArgs(append(layers, args), act.Unevaluated)
	}
	if err != nil {
		return nil, err
	}
	a.noteSecrets(act, task.Args)
	return act.Run(ctx, &task)
}

// arguments evaluates the task's arguments: module_defaults, under the dicts that templates give, under those written out.
func (a *attempt) arguments(act *action.Action) (*value.Dict, error) {
	layers, err := a.defaults(act)
	if err != nil {
		return nil, err
	}
	for _, source := range a.task.ArgSources {
		layers = append(layers, source)
	}
	written := a.args()
	if whole, ok := written.At(playbook.FreeForm).(*value.Template); ok && !act.FreeForm && strings.HasPrefix(whole.Text, "{") {
		written, layers = written.Clone(), append(layers, whole)
		written.Delete(playbook.FreeForm)
	}
	return a.evaluateArgs(append(layers, written), act.Unevaluated)
}

// evaluateArgs lays dicts of arguments over each other, each given as it is or by a template. Only the values that win
// count: one that is omitted leaves its argument out, whatever lies below it, and one that loses may be undefined.
func (a *attempt) evaluateArgs(layers []any, unevaluated []string) (*value.Dict, error) {
	winners := &value.Dict{}
	for _, layer := range layers {
		if source, ok := layer.(*value.Template); ok {
			var err error
			if layer, err = a.templar.Entries(source); err != nil {
				return nil, err
			}
			if value.TypeName(layer) != "dict" && layer != nil && layer != value.Omit {
				return nil, diag.Errorf(diag.Template, source.Pos, "Task args must resolve to a 'dict' not '%s'.", value.TypeName(layer))
			}
		}
		d, _ := layer.(*value.Dict)
		winners.Update(d)
	}
	for _, e := range winners.Entries() {
		if name := value.Str(e.Key); !slices.Contains(unevaluated, name) {
			var err error
			if e.Value, e.Origin, err = a.templar.Evaluate(e.Value, e.Origin); err != nil {
				return nil, diag.Locate(fmt.Errorf("Error while resolving value for '%s': %w", name, err), diag.Template, winners.Where(name).Value)
			}
			winners.Put(e)
		}
	}
	if omitted := func(e value.Entry) bool { return e.Value == value.Omit }; slices.ContainsFunc(winners.Entries(), omitted) {
		winners.DeleteFunc(omitted)
	}
	return winners, nil
}

// defaults returns the layers that module_defaults gives an action: those of its groups, under its own.
func (a *attempt) defaults(act *action.Action) (layers []any, err error) {
	setting := a.task.Keywords[playbook.ModuleDefaults]
	if setting == nil {
		return nil, nil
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
		if _, isTemplate := v.(*value.Template); !isTemplate && v != nil && value.TypeName(v) != "dict" {
			return nil, diag.Errorf(diag.Template, setting.Pos, "An entry of module_defaults must be a dict, not a %s.", value.TypeName(v))
		}
		layers = append(layers, v)
	}
	return layers, nil
}
