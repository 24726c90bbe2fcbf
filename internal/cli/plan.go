package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/plan"
)

// notPlanned are the flags of playbook that a plan has no use for.
var notPlanned = []string{"check", "step", "fail-on", "syntax-check", "list-hosts", "list-tasks", "list-tags"}

// planFlags adds those of playbook's flags that are wanted.
func planFlags(flags *pflag.FlagSet, request *run.Request, without ...string) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	playbookFlags(all, request)
	all.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(notPlanned, flag.Name) && !slices.Contains(without, flag.Name) {
			flags.AddFlag(flag)
		}
	})
}

// planOutputs are the forms in which a plan is wanted.
type planOutputs struct {
	file, markdown, page string
	json                 bool
}

func planCommand(a *app) *cobra.Command {
	var (
		request run.Request
		to      planOutputs
	)
	cmd := &cobra.Command{
		Use: "plan PLAYBOOK...", Short: "Show what playbooks would change, and change nothing",
		Long: "Plan shows each change with the hosts that would get it, and what is known only when applied. It exits with 0 if there\n" +
			"is nothing to do, with 10 if there is or may be, and as playbook does where a task or a host would fail.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			request.Playbooks = paths
			if err := to.clear(request); err != nil {
				return err
			}
			p, err := run.MakePlan(cmd.Context(), a.Operator, request, to.file != "", to.file, to.markdown, to.page)
			if err != nil {
				return err
			}
			return a.showPlan(p, to)
		},
	}
	planFlags(cmd.Flags(), &request, "result", "lock", "live", "undoable", "undo-on-failure", "confirm-within")
	cmd.Flags().StringVarP(&to.file, "output", "o", "", "save the plan to a `file`, for apply")
	cmd.Flags().BoolVar(&to.json, "json", false, "print the plan as JSON")
	cmd.Flags().StringVar(&to.markdown, "markdown", "", "write the plan to a `file`, for a pull request")
	cmd.Flags().StringVar(&to.page, "page", "", "write the plan to a `file`, as HTML")
	return cmd
}

// clear removes an older plan, which could otherwise pass for this one. It replaces no other file.
func (to planOutputs) clear(request run.Request) error {
	for _, path := range []string{to.markdown, to.page} {
		if path != "" && slices.ContainsFunc(slices.Concat(request.Playbooks, request.Inventories), func(input string) bool { return filepath.Clean(input) == filepath.Clean(path) }) {
			return exit.Optionsf("The plan would replace %s, which it reads. Give it a file of its own.", path)
		}
	}
	if info, err := os.Lstat(to.file); err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	} else if !plan.IsFile(to.file) {
		return exit.Optionsf("-o would replace %s, which is not a plan. Give it a file of its own.", to.file)
	}
	return os.Remove(to.file)
}

func (a *app) showPlan(p *run.Plan, to planOutputs) (err error) {
	if to.json {
		_, err = a.Stdout.Write(p.Report.JSON())
	} else {
		p.Report.Text(a.Display)
	}
	for path, content := range map[string]func() []byte{to.markdown: p.Report.Markdown, to.page: p.Report.Page} {
		if path != "" {
			err = cmp.Or(err, atomicfile.ReplacePlain(path, content()))
		}
	}
	switch {
	case err != nil:
		return err
	case p.Failed != 0 && to.file != "":
		a.Warn(diag.Warning{Msg: "The plan was not saved, since it fails.", Hint: "Mend that, or leave those hosts out with --limit."})
		fallthrough
	case p.Failed != 0:
		return p.Failed
	case to.file != "":
		if err := p.Save(to.file); err != nil {
			return err
		}
	}
	if p.Report.Empty() {
		return nil
	}
	return exit.Drift
}
