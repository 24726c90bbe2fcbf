package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/diag"
	"github.com/muster/muster/internal/engine"
	"github.com/muster/muster/internal/playbook"
	"github.com/muster/muster/internal/value"
)

type playbookFlags struct {
	runFlags
	tags, skipTags, failOn           []string
	startAt, resultPath              string
	step, forceHandlers              bool
	syntaxCheck, listTasks, listTags bool
}

func playbookCommand(a *app) *cobra.Command {
	var f playbookFlags
	cmd := &cobra.Command{
		Use: "playbook PLAYBOOK...", Short: "Run playbooks", Annotations: asAnsible("ansible-playbook"),
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error { return a.gated(cmd.Context(), &f, paths) },
	}
	flags := cmd.Flags()
	f.register(flags)
	flags.StringArrayVarP(&f.tags, "tags", "t", nil, "run only the tasks with these `tags`")
	flags.StringArrayVar(&f.skipTags, "skip-tags", nil, "leave out the tasks with these `tags`")
	flags.StringVar(&f.startAt, "start-at-task", "", "start at the first task of this `name`")
	flags.BoolVar(&f.step, "step", false, "ask before each task")
	flags.BoolVar(&f.forceHandlers, "force-handlers", false, "run handlers even on the hosts that have failed")
	flags.StringArrayVar(&f.failOn, "fail-on", nil, "fail a run that no host failed at these `gates`: drift, not-idempotent, unverified, no-hosts")
	flags.StringVar(&f.resultPath, "result", "", "write how the run and each of its hosts ended to a `file`, as JSON")
	flags.BoolVar(&f.syntaxCheck, "syntax-check", false, "read the playbooks, and run nothing")
	flags.BoolVar(&f.listTasks, "list-tasks", false, "list the tasks that would run, and run nothing")
	flags.BoolVar(&f.listTags, "list-tags", false, "list their tags, and run nothing")
	return cmd
}

func (f *playbookFlags) listing() bool {
	return f.syntaxCheck || f.listHosts || f.listTasks || f.listTags
}

// gated runs playbooks, twice if a gate needs that, and holds the outcome against the gates.
func (a *app) gated(ctx context.Context, f *playbookFlags, paths []string) error {
	gates, err := newGates(f.failOn, f.check)
	if err != nil {
		return err
	}
	if err := a.playbook(ctx, f, paths); err != nil || f.listing() {
		return err
	}
	first := a.tally
	if !gates.has(gateNotIdempotent) {
		return gates.judge(first, nil)
	}
	a.release()
	a.again = true
	a.display.Banner("SECOND PASS")
	if err := a.playbook(ctx, f, paths); err != nil {
		return err
	}
	return gates.judge(first, a.tally)
}

func (a *app) playbook(ctx context.Context, f *playbookFlags, paths []string) error {
	request := f.request("playbook", a.cfg)
	request.Playbooks = paths
	return a.accounted(ctx, request, f.listing(), f.resultPath, func(c *account) error { return a.runPlaybooks(ctx, c, f, paths) })
}

func (a *app) runPlaybooks(ctx context.Context, c *account, f *playbookFlags, paths []string) error {
	listing := f.listing()
	options, err := a.runOptions(ctx, &f.runFlags, paths, !listing)
	if err != nil {
		return err
	}
	options.Tags = commaSeparated(append(slices.Clone(config.TagsRun.In(a.cfg)), f.tags...))
	if f.listTags && len(options.Tags) == 0 {
		options.Tags = []string{"all", "never"}
	}
	options.SkipTags = commaSeparated(append(slices.Clone(config.TagsSkip.In(a.cfg)), f.skipTags...))
	options.StartAt, options.Step = f.startAt, f.step
	options.ForceHandlers = options.ForceHandlers || f.forceHandlers
	if options.Sink, err = a.sinks(config.StdoutCallback.In(a.cfg), true, options); err != nil {
		return err
	}
	c.watch(options)
	run := engine.New(*options)
	playbooks, err := load(run, paths)
	if err != nil {
		return err
	}
	c.foresee(options.Vars.Inventory, playbooks...)
	if err := run.Preflight(playbooks...); err != nil {
		return err
	}
	if listing {
		return a.list(run, playbooks, f)
	}
	summary, err := run.Run(ctx, playbooks...)
	if err != nil {
		return err
	}
	a.saveRetryFile(paths[len(paths)-1], summary)
	return verdict(summary)
}

func load(run *engine.Engine, paths []string) ([]*playbook.Playbook, error) {
	playbooks := make([]*playbook.Playbook, len(paths))
	for i, path := range paths {
		var err error
		if playbooks[i], err = run.Loader().Load(path); err != nil {
			return nil, diag.Locate(err, diag.Playbook, diag.Pos{})
		}
	}
	return playbooks, nil
}

// verdict returns the exit code of a run that came to its end.
func verdict(summary engine.Summary) error {
	switch {
	case len(summary.Unreachable) > 0:
		return exitUnreachable
	case len(summary.Failed) > 0:
		return exitHostFailed
	}
	return nil
}

func (a *app) saveRetryFile(playbookPath string, summary engine.Summary) {
	hosts := slices.Concat(summary.Failed, summary.Unreachable)
	if len(hosts) == 0 || !config.RetryFilesEnabled.In(a.cfg) {
		return
	}
	slices.Sort(hosts)
	path := strings.TrimSuffix(playbookPath, filepath.Ext(playbookPath)) + ".retry"
	if dir := config.RetryFilesSavePath.In(a.cfg); dir != "" {
		path = filepath.Join(dir, filepath.Base(path))
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Join(hosts, "\n")+"\n"), 0o666)
	}
	if err != nil {
		a.warn(diag.Warning{Msg: "Could not create the retry file: " + err.Error()})
		return
	}
	a.display.Print("", "\tto retry, use: --limit @"+path)
}

// list answers --syntax-check, --list-hosts, --list-tasks and --list-tags.
func (a *app) list(run *engine.Engine, playbooks []*playbook.Playbook, f *playbookFlags) error {
	for _, pb := range playbooks {
		a.display.Print("", "\nplaybook: "+pb.Path)
		for i, play := range pb.Plays {
			if !f.listHosts && !f.listTasks && !f.listTags {
				break
			}
			text, err := listPlay(run, play, i+1, f)
			if err != nil {
				return err
			}
			a.display.Print("", text)
		}
	}
	return nil
}

func listPlay(run *engine.Engine, play *playbook.Play, number int, f *playbookFlags) (string, error) {
	plan, err := run.Plan(play)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "\n  play #%d (%s): %s\tTAGS: [%s]\n", number, strings.Join(plan.Patterns, ","), plan.Name, strings.Join(plan.Tags, ","))
	if f.listHosts {
		fmt.Fprintf(&text, "    pattern: %s\n    hosts (%d):\n", value.Repr(value.Of(plan.Patterns)), len(plan.Hosts))
		for _, host := range plan.Hosts {
			text.WriteString("      " + host + "\n")
		}
	}
	if f.listTasks {
		text.WriteString("    tasks:\n")
	}
	var all []string
	err = run.Review(play, func(t *engine.Reviewed) {
		if !t.Selected || t.Included || t.Handler || t.Recovery {
			return
		}
		if all = append(all, t.Tags...); f.listTasks {
			title := t.Task.Action
			if t.Name() != "" {
				title = t.Title(t.Name())
			}
			fmt.Fprintf(&text, "      %s\tTAGS: [%s]\n", title, strings.Join(t.Tags, ", "))
		}
	})
	if f.listTags {
		slices.Sort(all)
		fmt.Fprintf(&text, "      TASK TAGS: [%s]\n", strings.Join(slices.Compact(all), ", "))
	}
	return text.String(), err
}
