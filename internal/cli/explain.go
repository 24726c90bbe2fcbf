package cli

import (
	"cmp"
	"context"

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
		Use:   "explain HOST|GROUP VARIABLE [PLAYBOOK]",
		Short: "Show where a variable gets its value, and the values that lose",
		Long: "Explain lists each definition of a host's variable with its file, line and level of precedence. It contacts no host.\n" +
			"With a playbook it also covers the plays that select the host, their roles and their tasks.\n" +
			"The variable may have keys, as in users[0].name. For a group, the hosts that agree are shown together.\n" +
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

func (a *app) explain(ctx context.Context, f *explainFlags, subject, variable string, paths []string) (err error) {
	name, keys, err := explain.SplitKeys(variable)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	if f.json {
		a.Display.VerboseToErr = true
	}
	request := run.Request{Purpose: run.ToInspect, Playbooks: paths, Inputs: f.Inputs}
	if len(paths) == 0 && f.dir != "" {
		request.Dirs = []string{f.dir}
	}
	r := run.New(a.Operator, request)
	defer func() { err = r.Close(ctx, err) }()
	if err := r.Open(ctx); err != nil {
		return err
	}
	hosts, err := hostsOf(r.Project.Vars.Inventory, subject)
	if err != nil {
		return err
	}
	plays, err := playsOf(r, hosts, paths)
	if err != nil {
		return err
	}
	var answers []*explain.Answer
	for _, host := range hosts {
		answer := &explain.Answer{Host: host, Variable: variable}
		for _, play := range plays[host] {
			found, err := r.Engine.Explain(play, host, name, keys)
			if err != nil {
				return err
			}
			answer.Add(play, found, name, keys, explain.NewSecrecy(r.Project.Vars.Files, f.showSecrets))
		}
		if answer.Plays != nil {
			answers = append(answers, answer)
		}
	}
	switch {
	case answers == nil:
		return diag.Errorf(diag.Selection, diag.Pos{}, "No play of %s selects '%s'.", paths[0], subject).
			WithHint("Leave the playbook out to see what the inventory gives it.")
	case hosts[0] == subject:
		return a.showExplanation(answers[0], f.json)
	}
	return a.showExplanation(explain.Fold(subject, variable, answers), f.json)
}

type explanation interface {
	Text() string
	Defined() bool
}

func (a *app) showExplanation(answer explanation, asJSON bool) error {
	if !asJSON {
		a.Display.Print("", answer.Text())
	} else if err := a.printJSON(answer); err != nil {
		return err
	}
	if !answer.Defined() {
		return exit.Failure
	}
	return nil
}

// hostsOf returns the host of a name, or else the hosts of that group which the limit leaves.
func hostsOf(inv *inventory.Inventory, name string) ([]string, error) {
	if inv.Host(name) != nil {
		return []string{name}, nil
	} else if inv.Group(name) == nil {
		return nil, diag.Errorf(diag.Selection, diag.Pos{}, "The inventory has no host or group '%s'.", name).
			WithHint(cmp.Or(diag.DidYouMean(name, inv.HostNames()), diag.DidYouMean(name, inv.GroupNames())))
	}
	hosts, err := inv.Select([]string{name})
	if err == nil && len(hosts) == 0 {
		err = diag.Errorf(diag.Selection, diag.Pos{}, "The group '%s' has no hosts.", name)
	}
	return inventory.Names(hosts), err
}

// playsOf returns, by host, the plays that select it or, without a playbook, an empty one.
func playsOf(r *run.Run, hosts, paths []string) (map[string][]*playbook.Play, error) {
	plays := map[string][]*playbook.Play{}
	if len(paths) == 0 {
		play, err := r.Play(value.DictOf("hosts", inventory.All))
		for _, host := range hosts {
			plays[host] = []*playbook.Play{play}
		}
		return plays, err
	}
	if err := r.Load(); err != nil {
		return nil, err
	}
	for _, play := range r.Playbooks[0].Plays {
		outline, err := r.Engine.Outline(play)
		if err != nil {
			return nil, err
		}
		for _, host := range outline.Hosts {
			plays[host] = append(plays[host], play)
		}
	}
	return plays, nil
}
