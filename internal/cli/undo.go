package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/run"
)

// undoFlags say whether a run can be taken back, and when that happens unasked.
func undoFlags(flags *pflag.FlagSet, u *run.Undoing) {
	flags.BoolVar(&u.Undoable, "undoable", false, "have each host keep what the run replaces, for 'muster undo'")
	flags.BoolVar(&u.UndoOnFailure, "undo-on-failure", false, "take the run back on each host that fails")
	flags.DurationVar(&u.ConfirmWithin, "confirm-within", 0, "have each host take the run back unless a new login reaches it within this `time`, such as 60s")
}

// notForUndo are the flags of a run that the record answers, or that say how tasks are run.
var notForUndo = []string{
	"list-hosts", "diff", "live", "module-path", "flush-cache", "connection", "user", "become", "become-method", "become-user", "scp-extra-args", "sftp-extra-args",
}

func undoCommand(a *app) *cobra.Command {
	h := &history{app: a}
	var given run.Request
	var yes bool
	var place *placement
	cmd := &cobra.Command{
		Use: "undo [RUN]", Short: "Take back a run of apply or of playbook --undoable (default: the last)",
		Long: "Undo shows what it would put back on each host, asks, does so in reverse order, and then runs the handlers again.\n" +
			"It never overwrites what has changed since: that is a conflict, and the exit code is 16. To undo an undo, give its id.",
		Args:   cobra.MaximumNArgs(1),
		PreRun: func(*cobra.Command, []string) { run.DiscardResult(given.ResultPath) },
		RunE: func(cmd *cobra.Command, args []string) error {
			var request *run.Request
			err := h.reading(func(args []string) error {
				// To repeat the command is to try again, and not to turn about.
				earlier, err := h.findAmong(args, func(info *record.Info) bool { return !info.Request.Check && info.Request.Undoes == "" && info.Launched })
				if err == nil {
					request, err = run.Undo(a.Operator, h.store, earlier, given, yes)
				}
				return err
			})(cmd, args)
			if err != nil {
				return err
			}
			return a.do(cmd.Context(), place, *request)
		},
	}
	place = placementFlags(cmd.Flags())
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	runFlags(all, &given)
	all.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(notForUndo, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "take it back without asking")
	cmd.Flags().StringVar(&given.ResultPath, "result", "", "write how the undo and each of its hosts ended to a `file`, as JSON")
	return cmd
}
