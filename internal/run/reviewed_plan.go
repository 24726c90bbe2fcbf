package run

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/plan"
)

// PlanReviewed is [MakePlan] for a service's review. Prepare opens and reviews the run, whose purpose is [ToPlan].
func PlanReviewed(ctx context.Context, r *Run, prepare func(context.Context) error) (*Plan, error) {
	p := &Plan{operator: r.operator, key: plan.NewKey()}
	return p.make(ctx, r, true, prepare, func() error { return nil })
}

// Keep saves the plan beside its key, where [KeptPlan] finds it by its name.
func (p *Plan) Keep(name string) error {
	keys, err := p.operator.planKeys()
	if err != nil {
		return err
	}
	return p.Save(keptPath(keys, name))
}

// KeptPlan reads a plan that is to guard the run of a service's review.
func KeptPlan(o *Operator, name string) (*Plan, error) {
	keys, err := o.planKeys()
	if err != nil {
		return nil, err
	}
	p := &Plan{operator: o, kept: keptPath(keys, name)}
	if p.file, p.key, err = keys.Load(p.kept); errors.Is(err, fs.ErrNotExist) {
		err = diag.Errorf("", diag.Pos{}, "No such plan of this review is kept with these run records.").WithHint("Make a new plan.")
	}
	if err != nil {
		return nil, exit.With(exit.Stale, err)
	}
	return p, nil
}

// DiscardPlan removes a plan that [Plan.Keep] has saved, if it is there, and its key.
func DiscardPlan(o *Operator, name string) error {
	keys, err := o.planKeys()
	if err != nil {
		return err
	}
	path := keptPath(keys, name)
	if file, _, _ := keys.Load(path); file.ID != "" { // one that can no longer be applied has a key too
		_ = keys.Spend(file.ID) // which fails where it is gone
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func keptPath(keys plan.Keys, name string) string {
	return filepath.Join(string(keys), filepath.Base(name)+".plan")
}
