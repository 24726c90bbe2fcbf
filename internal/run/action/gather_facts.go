package action

import (
	"context"
	"slices"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/wire"
)

// FactsGathered is the fact by which smart gathering knows a host that it can pass over.
const FactsGathered = "_ansible_facts_gathered"

// gatherFacts runs each of the configured modules and joins their facts.
func gatherFacts(ctx context.Context, t *Task) (*wire.Result, error) {
	modules, err := config.FactsModules.For(t.Config, t.Templar.Var)
	if err != nil {
		return nil, err
	}
	t.Args.Delete("parallel")
	total, facts, failures := answer(), &value.Dict{}, &value.Dict{}
	for _, name := range modules {
		if name == "smart" {
			name = "ansible.legacy.setup"
		}
		result, err := t.Other(ctx, name, t.Args)
		if err != nil {
			return nil, err
		}
		if total.Evidence = result.Evidence; value.Truth(result.Values.At("failed")) {
			failures.Set(name, result.Values)
			continue
		}
		joinFacts(facts, result.Values.Dict("ansible_facts"))
		total.Values.Update(result.Values)
	}
	total.Values.Set("ansible_facts", facts)
	if failures.Len() > 0 {
		msg := "The following modules failed to execute:"
		for name, failure := range failures.All() {
			msg += " " + name + ": " + value.Str(failure.(*value.Dict).At("msg"))
		}
		total.Values.Update(value.DictOf("failed", true, "failed_modules", failures, "msg", msg))
		total.Stage = diag.Facts
	}
	t.Effects.Gathered = failures.Len() == 0
	return total, nil
}

// joinFacts adds one module's facts to those of the others: dicts at every depth, and lists without what the later repeats.
func joinFacts(into, later *value.Dict) {
	for _, e := range later.Entries() {
		old, _ := into.Lookup(e.Key)
		switch added := e.Value.(type) {
		case *value.Dict:
			if known, isDict := old.(*value.Dict); isDict {
				known = known.Clone()
				joinFacts(known, added)
				e.Value = known
			}
		case *value.List:
			if known, isList := old.(*value.List); isList {
				kept := slices.DeleteFunc(slices.Clone(known.Items), func(item any) bool {
					return slices.ContainsFunc(added.Items, func(other any) bool { return value.Equal(item, other) })
				})
				e.Value = &value.List{Items: append(kept, added.Items...)}
			}
		}
		into.Put(e)
	}
}
