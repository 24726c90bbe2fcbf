package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/run/pull"
)

func pullCommand(a *app) *cobra.Command {
	var f pull.Request
	// passed are the flags that belong to the playbook command.
	var passed []*pflag.Flag
	cmd := &cobra.Command{
		Use: "pull -U URL [PLAYBOOK...]", Short: "Fetch a repository, and run its playbook on this machine",
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, playbooks []string) error {
			f.Playbook.Playbooks, f.Arguments = playbooks, spell(passed)
			return pull.Do(cmd.Context(), a.Operator, &f)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.URL, "url", "U", "", "the repository's `URL`")
	flags.StringVarP(&f.Revision, "checkout", "C", "", "the branch, tag or `commit`")
	flags.StringVarP(&f.Dir, "directory", "d", "", "the `folder` of the checkout (default ~/.ansible/pull/HOSTNAME)")
	flags.StringVarP(&f.Module, "module-name", "m", "git", "the `module` that checks it out: git or subversion")
	flags.IntVarP(&f.Sleep, "sleep", "s", 0, "first wait for a random time, of up to so many `seconds`")
	flags.BoolVarP(&f.OnlyIfChanged, "only-if-changed", "o", false, "run only if the repository has changed")
	flags.BoolVarP(&f.Force, "force", "f", false, "run even if it could not be updated")
	flags.BoolVar(&f.Purge, "purge", false, "remove the checkout afterwards")
	flags.BoolVar(&f.Full, "full", false, "fetch its whole history")
	flags.BoolVar(&f.Clean, "clean", false, "discard changes to its files")
	flags.BoolVar(&f.AcceptHostKey, "accept-host-key", false, "accept the server's SSH key if it is not known")
	flags.BoolVar(&f.VerifyCommit, "verify-commit", false, "check the commit's GPG signature")
	flags.BoolVar(&f.TrackSubmodules, "track-subs", false, "move submodules to the tips of their branches")
	playbook := pflag.NewFlagSet("", pflag.ContinueOnError)
	playbookFlags(playbook, &f.Playbook)
	playbook.VisitAll(func(flag *pflag.Flag) {
		if flags.ShorthandLookup(flag.Shorthand) != nil {
			flag.Shorthand = ""
		}
		if flags.AddFlag(flag); !flag.Hidden {
			passed = append(passed, flag)
		}
	})
	return cmd
}

// spell writes out again those of the flags that were given.
func spell(flags []*pflag.Flag) (args []string) {
	for _, flag := range flags {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		} else if values[0] == flag.DefValue {
			continue
		}
		for _, text := range values {
			args = append(args, "--"+flag.Name+"="+text)
		}
	}
	return args
}
