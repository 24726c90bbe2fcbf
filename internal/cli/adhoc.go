package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

func adhocCommand(a *app) *cobra.Command {
	var adhoc run.Adhoc
	var dir string
	var place *placement
	var grouped, asJSON bool
	request := run.Request{Adhoc: &adhoc}
	cmd := &cobra.Command{
		Use: "adhoc PATTERN", Short: "Run one module on the hosts that match a pattern",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if adhoc.Pattern = args[0]; dir != "" {
				request.Dirs = []string{dir}
			}
			switch {
			case !grouped && !asJSON:
				return a.do(cmd.Context(), place, request)
			case place.cluster(a.Config) != "" || place.detach:
				return exit.Optionsf("--group and --json need a run on this machine, which --cluster='' asks for.")
			}
			return a.gatherAnswers(cmd.Context(), request, grouped, asJSON)
		},
	}
	flags := cmd.Flags()
	runFlags(flags, &request)
	place = placementFlags(flags)
	flags.StringVarP(&adhoc.Module, "module-name", "m", "", "the `module` to run (default command)")
	flags.StringVarP(&adhoc.Args, "args", "a", "", "its `arguments`, as key=value or JSON")
	flags.IntVarP(&adhoc.Background, "background", "B", 0, "run it in the background, for at most this many `seconds`")
	flags.IntVarP(&adhoc.Poll, "poll", "P", 15, "report on it every so many `seconds`; 0 leaves it running")
	flags.IntVar(&adhoc.Timeout, "task-timeout", 0, "fail it after this many `seconds`")
	flags.StringVar(&dir, "playbook-dir", "", "the `folder` that stands in for a playbook's")
	flags.BoolVarP(&adhoc.OneLine, "one-line", "o", false, "show each result on one line")
	flags.StringVarP(&adhoc.Tree, "tree", "t", "", "also write each host's result to a file in this `folder`")
	flags.BoolVar(&grouped, "group", false, "show each answer once, with the hosts that gave it")
	flags.BoolVar(&asJSON, "json", false, "answer in JSON")
	return cmd
}

// gatherAnswers runs a command, and shows the answers when it has ended, in whatever way.
func (a *app) gatherAnswers(ctx context.Context, request run.Request, grouped, asJSON bool) error {
	if request.List.Hosts {
		return exit.Optionsf("--list-hosts runs nothing, so it has no answers for --group or --json.")
	}
	if asJSON {
		a.Display.Out = a.Display.Err // standard output is for the document alone
	}
	answers := &console.Answers{}
	r := run.New(a.Operator, request)
	r.Stdout = func(options console.Options) event.Sink {
		answers.Minimal = console.Minimal{Display: a.Display, Options: options, OneLine: request.Adhoc.OneLine}
		return answers
	}
	err := r.Do(ctx)
	switch {
	case !answers.Started():
	case !asJSON:
		answers.PrintGroups()
	default:
		document := answers.ByHost
		if grouped {
			document = answers.ByGroup
		}
		text, _ := encode(document(), true) // JSON cannot fail
		_, _ = fmt.Fprintln(a.Stdout, text) // the stream itself reports what is lost
	}
	return err
}
