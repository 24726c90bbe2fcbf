package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cli/explain"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

type explainFlags struct {
	run.Inputs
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
	inputFlags(flags, &f.Inputs)
	flags.StringVar(&f.dir, "playbook-dir", "", "the `folder` that stands in for a playbook's")
	flags.BoolVar(&f.json, "json", false, "answer in JSON")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "show what comes from a vault")
	return cmd
}

func (a *app) explain(ctx context.Context, f *explainFlags, host, name string, paths []string) (err error) {
	request := run.Request{Purpose: run.ToInspect, Playbooks: paths, Inputs: f.Inputs}
	if len(paths) == 0 && f.dir != "" {
		request.Dirs = []string{f.dir}
	}
	r := run.New(a.Operator, request)
	defer func() { err = r.Close(ctx, err) }()
	if err := r.Open(ctx); err != nil {
		return err
	}
	if hosts := r.Project.Vars.Inventory; hosts.Host(host) == nil {
		return diag.Errorf(diag.Selection, diag.Pos{}, "The inventory has no host '%s'.", host).
			WithHint(diag.DidYouMean(host, inventory.Names(hosts.Hosts())))
	}
	answer := &explain.Answer{Host: host, Variable: name}
	plays, err := playsOf(r, host, paths)
	if err != nil {
		return err
	}
	for _, play := range plays {
		found, err := r.Engine.Explain(play, host, name)
		if err != nil {
			return err
		}
		answer.Add(play, found, explain.NewSecrecy(r.Project.Vars.Files, f.showSecrets))
	}
	if f.json {
		err = answer.WriteJSON(a.Stdout)
	} else {
		a.Display.Print("", answer.Text())
	}
	if err == nil && !answer.Defined() {
		return exit.Failure
	}
	return err
}

// playsOf returns the plays that select a host or, without a playbook, an empty one.
func playsOf(r *run.Run, host string, paths []string) ([]*playbook.Play, error) {
	if len(paths) == 0 {
		play, err := r.Play(value.DictOf("hosts", inventory.All))
		return []*playbook.Play{play}, err
	}
	if err := r.Load(); err != nil {
		return nil, err
	}
	var plays []*playbook.Play
	for _, play := range r.Playbooks[0].Plays {
		plan, err := r.Engine.Plan(play)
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
