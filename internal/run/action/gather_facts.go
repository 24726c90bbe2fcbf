package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/host/module/fail"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/collection"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/wire"
)

// FactsGathered is the fact by which smart gathering knows a host that it can pass over.
const FactsGathered = "_ansible_facts_gathered"

// gatherFacts runs the configured modules and joins their facts, in the order in which the modules are listed.
func gatherFacts(ctx context.Context, t *Task) (*wire.Result, error) {
	modules, err := config.FactsModules.For(t.Config, t.Templar.Var)
	if err != nil {
		return nil, err
	}
	if device, _, _ := t.Remote.Vars().Var("ansible_network_os"); value.Truth(device) && slices.Contains(modules, "smart") {
		return nil, fail.NotNative("the facts of the network OS %s are not native", value.Str(device))
	}
	modules = slices.Clone(modules)
	if i := slices.Index(modules, "smart"); i >= 0 {
		modules[i] = "ansible.legacy.setup"
	}
	results, err := runFactsModules(ctx, t, modules)
	if err != nil {
		return nil, err
	}
	total, facts, failures := answer(), &value.Dict{}, &value.Dict{}
	for i, result := range results {
		if total.Evidence = result.Evidence; value.Truth(result.Values.At("failed")) {
			failures.Set(modules[i], result.Values)
			continue
		}
		if facts, err = joinFacts(t, facts, result.Values.Dict("ansible_facts")); err != nil {
			return nil, err
		}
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

// runFactsModules runs several modules at the same time, unless the task or the variable ansible_facts_parallel says not to.
func runFactsModules(ctx context.Context, t *Task, modules []string) (_ []*wire.Result, err error) {
	given, _ := t.Args.Delete("parallel")
	if given == nil {
		if given, _, err = t.Templar.Var("ansible_facts_parallel"); err != nil {
			return nil, err
		}
	}
	parallel, valid := value.Bool(cmp.Or(given, any(len(modules) > 1)))
	if !valid {
		return nil, fmt.Errorf("The value %s of parallel is not a valid boolean.", value.Repr(given))
	}
	results, errs := make([]*wire.Result, len(modules)), make([]error, len(modules))
	if parallel {
		t.Engine.Together(len(modules), func(i int) { results[i], errs[i] = withinGatherTimeout(ctx, t, modules[i]) })
		return results, cmp.Or(errs...)
	}
	for i := 0; i < len(modules) && err == nil; i++ {
		results[i], err = t.Other(ctx, modules[i], t.Args)
	}
	return results, err
}

// withinGatherTimeout holds a module to gather_timeout as a whole. Setup applies it itself, to each of its parts.
func withinGatherTimeout(ctx context.Context, t *Task, name string) (*wire.Result, error) {
	seconds, _ := strconv.Atoi(value.Str(t.Args.At("gather_timeout")))
	if seconds <= 0 || collection.Short(name) == "setup" {
		return t.Other(ctx, name, t.Args)
	}
	limited, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	result, err := t.Other(limited, name, t.Args)
	if limited.Err() != nil && ctx.Err() == nil {
		return answer("failed", true, "msg", "Timeout exceeded"), nil
	}
	return result, err
}

// joinFacts adds one module's facts to those of the others: dicts at every depth, and lists without what the later repeats.
func joinFacts(t *Task, known, later *value.Dict) (*value.Dict, error) {
	if known.Len() == 0 || later.Len() == 0 {
		known.Update(later)
		return known, nil
	}
	const join = "known | ansible.builtin.combine(later, recursive=true, list_merge='append_rp')"
	v, _, err := t.Templar.With(value.DictOf("known", known, "later", later)).Expr(join, t.Pos)
	joined, _ := v.(*value.Dict)
	return joined, err
}
