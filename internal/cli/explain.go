package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cli/explain"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
)

type explainFlags struct {
	runFlags
	dir               string
	json, showSecrets bool
}

func explainCommand(a *app) *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain HOST VARIABLE [PLAYBOOK]",
		Short: "Show where a variable gets its value, and the values that lose",
		Long: "Explain lists each definition of a host's variable with its file, line and level of precedence. It contacts no host.\n" +
			"With a playbook it also covers the plays that select the host, their roles and their tasks.\n" +
			"It exits with 1 if nothing defines the variable.",
		Args: cobra.RangeArgs(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.explain(cmd.Context(), &f, args[0], args[1], args[2:])
		},
	}
	flags := cmd.Flags()
	f.projectFlags.register(flags)
	flags.StringVar(&f.dir, "playbook-dir", "", "the `folder` that stands in for a playbook's")
	flags.BoolVar(&f.json, "json", false, "answer in JSON")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "show what comes from a vault")
	return cmd
}

func (a *app) explain(ctx context.Context, f *explainFlags, host, name string, paths []string) error {
	options, err := a.runOptions(ctx, &f.runFlags, paths, false)
	if err != nil {
		return err
	}
	if hosts := options.Vars.Inventory; hosts.Host(host) == nil {
		return diag.Errorf(diag.Selection, diag.Pos{}, "The inventory has no host '%s'.", host).
			WithHint(diag.DidYouMean(host, inventory.Names(hosts.Hosts())))
	}
	options.Sink = &console.Minimal{Display: a.display}
	run := engine.New(*options)
	answer := &explain.Answer{Host: host, Variable: name}
	plays, err := a.playsOf(run, host, paths, f.dir)
	if err != nil {
		return err
	}
	for _, play := range plays {
		found, err := run.Explain(play, host, name)
		if err != nil {
			return err
		}
		answer.Add(play, found, explain.NewSecrecy(options.Files, f.showSecrets))
	}
	if f.json {
		err = answer.WriteJSON(a.stdout)
	} else {
		a.display.Print("", answer.Text())
	}
	if err == nil && !answer.Defined() {
		return exitError
	}
	return err
}

// playsOf returns the plays that select a host or, without a playbook, an empty one.
func (a *app) playsOf(run *engine.Engine, host string, paths []string, dir string) ([]*playbook.Play, error) {
	if len(paths) == 0 {
		dir, err := filepath.Abs(cmp.Or(dir, config.PlaybookDir.In(a.cfg), "."))
		if err != nil {
			return nil, err
		}
		play, err := run.Loader().Play(value.DictOf("hosts", inventory.All), dir)
		return []*playbook.Play{play}, err
	}
	playbooks, err := load(run, paths)
	if err != nil {
		return nil, err
	}
	var plays []*playbook.Play
	for _, play := range playbooks[0].Plays {
		plan, err := run.Plan(play)
		if err != nil {
			return nil, err
		}
		if slices.Contains(plan.Hosts, host) {
			plays = append(plays, play)
		}
	}
	if plays == nil {
		return nil, diag.Errorf(diag.Selection, diag.Pos{}, "No play of %s selects the host '%s'.", paths[0], host).
			WithHint("Leave the playbook out to see what the inventory gives it.")
	}
	return plays, nil
}
