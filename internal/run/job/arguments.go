package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/action"
)

// arguments returns the task's arguments as its action gets them.
func (a *attempt) arguments(act *action.Action) (*value.Dict, error) {
	args, err := a.layeredArgs(act)
	if err != nil {
		return nil, diag.Locate(fmt.Errorf("Finalization of task args for '%s' failed: %w", act.QualifiedName(), err), diag.Template, a.task.Pos)
	}
	a.noteSecrets(act, args)
	if args.Has(playbook.FreeForm) && !act.FreeForm {
		return nil, fmt.Errorf("Action '%s' does not support raw params.", act.QualifiedName())
	}
	if act.IgnoresStrays() {
		for _, name := range args.Names() {
			if act.Schema().Find(name) == nil {
				a.runner.Files.Warn.Warnf(args.Where(name).Key, "%s has no parameter '%s', which is ignored.", act.Name, name)
				args.Delete(name)
			}
		}
	}
	return args, nil
}

// layeredArgs evaluates module_defaults, under the dicts that templates give, under those written out.
func (a *attempt) layeredArgs(act *action.Action) (*value.Dict, error) {
	layers, err := a.defaults(act)
	if err != nil {
		return nil, err
	}
	for _, source := range a.task.ArgSources {
		layers = append(layers, source)
	}
	written := a.job.args()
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
				if named, _ := a.runner.Router.Resolve(a.task, name); named != nil && named.DefaultsName() == act.DefaultsName() || a.runner.Router.Native.Find(name) == act {
					own = v
				}
			} else if a.runner.Router.InGroup(a.task, group, act) {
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

// noteSecrets has the values of secret parameters masked in the record.
func (a *attempt) noteSecrets(act *action.Action, args *value.Dict) {
	if act.Schema != nil {
		for _, secret := range act.Schema().Secrets(args) {
			a.runner.Files.Secrets.Add(secret)
			a.templar.Read(value.SecretOrigin)
		}
	}
}
