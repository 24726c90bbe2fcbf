package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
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
		Use: "playbook PLAYBOOK...", Short: "Run playbooks",
		Args:   cobra.MinimumNArgs(1),
		PreRun: func(*cobra.Command, []string) { discardResult(f.resultPath) },
		RunE:   func(cmd *cobra.Command, paths []string) error { return a.gated(cmd.Context(), &f, paths) },
	}
	f.register(cmd.Flags())
	return cmd
}

func (f *playbookFlags) register(flags *pflag.FlagSet) {
	f.runFlags.register(flags)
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
	first := a.pass.tally
	if !gates.has(gateNotIdempotent) {
		return gates.judge(first, nil)
	}
	a.release()
	a.display.Banner("SECOND PASS")
	if err := a.playbook(ctx, f, paths); err != nil {
		return err
	}
	return gates.judge(first, a.pass.tally)
}

func (a *app) playbook(ctx context.Context, f *playbookFlags, paths []string) error {
	request := f.request("playbook", a.cfg)
	request.Playbooks = paths
	return a.accounted(ctx, request, f.listing(), f.resultPath, func(c *account) error { return a.runPlaybooks(ctx, c, f, paths) })
}

func (a *app) runPlaybooks(ctx context.Context, c *account, f *playbookFlags, paths []string) error {
	a.pass.inventoryOptional = !a.exact() && len(f.inventories) == 0 && !config.Inventory.IsSet(a.cfg)
	options, err := a.playbookOptions(ctx, f, paths)
	if err != nil {
		return err
	}
	if options.Sink, err = a.sinks(config.StdoutCallback.In(a.cfg), true, options); err != nil {
		return err
	}
	c.watch(options)
	run := engine.New(*options)
	playbooks, err := load(run, paths)
	if err != nil {
		return err
	}
	if a.pass.inventoryOptional && len(options.Vars.Inventory.Hosts()) == 0 && slices.ContainsFunc(playbooks, needsInventory) &&
		config.LocalhostWarning.In(a.cfg) {
		a.warn(diag.Warning{Msg: "No inventory was given, so only localhost is available, which does not match 'all'.", Hint: "Name one with -i."})
	}
	c.foresee(options.Vars.Inventory, playbooks...)
	if err := run.Preflight(playbooks...); err != nil {
		return err
	}
	if f.listing() {
		return a.list(run, playbooks, f)
	}
	summary, err := run.Run(ctx, playbooks...)
	if err != nil {
		return err
	}
	a.saveRetryFile(paths[len(paths)-1], summary)
	return verdict(summary)
}

func (a *app) playbookOptions(ctx context.Context, f *playbookFlags, paths []string) (*engine.Options, error) {
	tags := commaSeparated(slices.Concat(config.TagsRun.In(a.cfg), f.tags))
	skipTags := commaSeparated(slices.Concat(config.TagsSkip.In(a.cfg), f.skipTags))
	a.addPlaybookArguments(f, tags, skipTags)
	options, err := a.runOptions(ctx, &f.runFlags, paths, !f.listing())
	if err != nil {
		return nil, err
	}
	options.Tags, options.SkipTags = tags, skipTags
	if f.listTags && len(options.Tags) == 0 {
		options.Tags = []string{"all", "never"}
	}
	options.StartAt, options.Step = f.startAt, f.step
	options.ForceHandlers = options.ForceHandlers || f.forceHandlers
	return options, nil
}

// needsInventory reports whether a playbook has a play for other hosts than the controller.
func needsInventory(pb *playbook.Playbook) bool {
	return slices.ContainsFunc(pb.Plays, func(play *playbook.Play) bool {
		return slices.ContainsFunc(play.Keywords[playbook.Hosts].Items(), func(hosts playbook.Setting) bool { return !inventory.IsLocalName(hosts.Text()) })
	})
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
