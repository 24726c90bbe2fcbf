package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/run"
)

func playbookCommand(a *app) *cobra.Command {
	var request run.Request
	var place *placement
	cmd := &cobra.Command{
		Use: "playbook PLAYBOOK...", Short: "Run playbooks",
		Args:   cobra.MinimumNArgs(1),
		PreRun: func(*cobra.Command, []string) { run.DiscardResult(request.ResultPath) },
		RunE: func(cmd *cobra.Command, paths []string) error {
			request.Playbooks = paths
			return a.do(cmd.Context(), place, request)
		},
	}
	playbookFlags(cmd.Flags(), &request)
	place = placementFlags(cmd.Flags())
	cmd.Flags().StringVar(&place.schedule, "schedule", "", "keep this run on the cluster under a `name`, in place of making it now")
	cmd.Flags().StringVar(&place.cron, "cron", "", "`when` that schedule runs, as in crontab; CRON_TZ=ZONE may come first")
	return cmd
}

func playbookFlags(flags *pflag.FlagSet, r *run.Request) {
	runFlags(flags, r)
	flags.StringArrayVarP(&r.Tags, "tags", "t", nil, "run only the tasks with these `tags`")
	flags.StringArrayVar(&r.SkipTags, "skip-tags", nil, "leave out the tasks with these `tags`")
	flags.StringVar(&r.StartAt, "start-at-task", "", "start at the first task of this `name`")
	flags.BoolVar(&r.Step, "step", false, "ask before each task")
	flags.BoolVar(&r.ForceHandlers, "force-handlers", false, "run handlers even on the hosts that have failed")
	flags.StringArrayVar(&r.FailOn, "fail-on", nil, "fail a run that no host failed at these `gates`: drift, not-idempotent, unverified, no-hosts")
	flags.StringVar(&r.ResultPath, "result", "", "write how the run and each of its hosts ended to a `file`, as JSON")
	undoFlags(flags, &r.Undoing)
	flags.BoolVar(&r.List.Syntax, "syntax-check", false, "read the playbooks, and run nothing")
	flags.BoolVar(&r.List.Tasks, "list-tasks", false, "list the tasks that would run, and run nothing")
	flags.BoolVar(&r.List.Tags, "list-tags", false, "list their tags, and run nothing")
}
