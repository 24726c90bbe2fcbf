package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/run"
)

// notResumable are the flags of playbook that would make another run of it.
var notResumable = []string{"tags", "skip-tags", "start-at-task", "check", "syntax-check", "list-hosts", "list-tasks", "list-tags"}

func resumeCommand(a *app) *cobra.Command {
	h := &history{app: a}
	var given run.Request
	var place *placement
	cmd := &cobra.Command{
		Use: "resume [RUN]", Short: "Finish a run that failed, was cancelled or was lost (default: the last)",
		Long: "Resume runs the same playbooks, with the same options and variables, on every host that did not reach its end, and\n" +
			"gives each the handlers that it is still owed. A flag takes the place of the run's own; -e adds to its variables.",
		Args:   cobra.MaximumNArgs(1),
		PreRun: func(*cobra.Command, []string) { run.DiscardResult(given.ResultPath) },
		RunE: func(cmd *cobra.Command, args []string) error {
			var request *run.Request
			err := h.reading(func(args []string) error {
				earlier, err := h.findAmong(args, func(info *record.Info) bool { return !info.Request.Check })
				if err == nil {
					request, err = run.Resume(cmd.Context(), a.Operator, h.store, earlier, given)
				}
				return err
			})(cmd, args)
			if err != nil || request == nil {
				return err
			}
			return a.do(cmd.Context(), place, *request)
		},
	}
	place = placementFlags(cmd.Flags())
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	playbookFlags(all, &given)
	all.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(notResumable, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
	return cmd
}
