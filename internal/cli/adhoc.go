package cli

import (
	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/run"
)

func adhocCommand(a *app) *cobra.Command {
	var adhoc run.Adhoc
	var dir string
	request := run.Request{Adhoc: &adhoc}
	cmd := &cobra.Command{
		Use: "adhoc PATTERN", Short: "Run one module on the hosts that match a pattern",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if adhoc.Pattern = args[0]; dir != "" {
				request.Dirs = []string{dir}
			}
			return run.New(a.Operator, request).Do(cmd.Context())
		},
	}
	flags := cmd.Flags()
	runFlags(flags, &request)
	flags.StringVarP(&adhoc.Module, "module-name", "m", "", "the `module` to run (default command)")
	flags.StringVarP(&adhoc.Args, "args", "a", "", "its `arguments`, as key=value or JSON")
	flags.IntVarP(&adhoc.Background, "background", "B", 0, "run it in the background, for at most this many `seconds`")
	flags.IntVarP(&adhoc.Poll, "poll", "P", 15, "report on it every so many `seconds`; 0 leaves it running")
	flags.IntVar(&adhoc.Timeout, "task-timeout", 0, "fail it after this many `seconds`")
	flags.StringVar(&dir, "playbook-dir", "", "the `folder` that stands in for a playbook's")
	flags.BoolVarP(&adhoc.OneLine, "one-line", "o", false, "show each result on one line")
	flags.StringVarP(&adhoc.Tree, "tree", "t", "", "also write each host's result to a file in this `folder`")
	return cmd
}
