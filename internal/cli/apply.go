package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/plan"
)

// fixedByPlan are the flags that would make another run of a saved plan.
var fixedByPlan = []string{"tags", "skip-tags", "start-at-task", "limit", "inventory", "inventory-file", "force-handlers", "become", "become-user", "user", "connection"}

func applyCommand(a *app) *cobra.Command {
	var (
		request run.Request
		yes     bool
	)
	cmd := &cobra.Command{
		Use: "apply PLAN | PLAYBOOK...", Short: "Run a plan, and nothing else",
		Long: "Apply runs a plan that 'muster plan -o' has saved. Given playbooks, it plans, shows the plan, asks and applies.\n" +
			"A host that is no longer as the plan found it stops before its first change that is not in the plan.",
		Args:   cobra.MinimumNArgs(1),
		PreRun: func(*cobra.Command, []string) { run.DiscardResult(request.ResultPath) },
		RunE: func(cmd *cobra.Command, paths []string) error {
			ctx := cmd.Context()
			if _, err := os.Stat(paths[0]); err != nil && filepath.Ext(paths[0]) == ".plan" {
				return exit.Optionsf("There is no plan at %s. 'muster plan -o' saves one.", paths[0])
			} else if !slices.ContainsFunc(paths, plan.IsFile) {
				request.Playbooks = paths
				return a.planAndApply(ctx, request, yes)
			} else if len(paths) > 1 {
				return exit.Usagef("A plan is applied on its own.")
			}
			for _, name := range fixedByPlan {
				if cmd.Flags().Changed(name) {
					return exit.Optionsf("--%s is part of the plan. Give it to 'muster plan'.", name)
				}
			}
			p, err := run.LoadPlan(ctx, a.Operator, paths[0], request)
			if err != nil {
				return err
			}
			return p.Apply(ctx)
		},
	}
	planFlags(cmd.Flags(), &request, "undoable")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "apply without asking")
	return cmd
}

func (a *app) planAndApply(ctx context.Context, request run.Request, yes bool) error {
	if !yes && !a.Interactive() {
		return exit.Optionsf("There is no terminal to ask at. Pass --yes, or apply a plan that 'muster plan -o' has saved.")
	}
	p, err := run.MakePlan(ctx, a.Operator, request, true, request.ResultPath)
	if err != nil {
		return err
	}
	if p.Report.Text(a.Display); p.Failed != 0 {
		return p.Failed
	} else if p.Report.Empty() && request.ResultPath == "" {
		return nil
	}
	if !yes && !p.Report.Empty() {
		answer, err := a.Ask(ctx, "Apply this plan? Only 'yes' will: ", true)
		if err != nil {
			return err
		} else if !strings.EqualFold(strings.TrimSpace(answer), "yes") {
			return errors.New("Nothing was done.")
		}
	}
	return p.Apply(ctx)
}
