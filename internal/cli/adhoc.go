package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
)

type adhocFlags struct {
	runFlags
	module, args, dir, tree       string
	background, poll, taskTimeout int
	oneLine                       bool
	// oneOf names hosts, of which the first that the inventory has takes the place of the pattern.
	oneOf []string
}

func adhocCommand(a *app) *cobra.Command {
	var f adhocFlags
	cmd := &cobra.Command{
		Use: "adhoc PATTERN", Short: "Run one module on the hosts that match a pattern",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.adhoc(cmd.Context(), &f, args[0]) },
	}
	flags := cmd.Flags()
	f.register(flags)
	flags.StringVarP(&f.module, "module-name", "m", "", "the `module` to run (default command)")
	flags.StringVarP(&f.args, "args", "a", "", "its `arguments`, as key=value or JSON")
	flags.IntVarP(&f.background, "background", "B", 0, "run it in the background, for at most this many `seconds`")
	flags.IntVarP(&f.poll, "poll", "P", 15, "report on it every so many `seconds`; 0 leaves it running")
	flags.IntVar(&f.taskTimeout, "task-timeout", 0, "fail it after this many `seconds`")
	flags.StringVar(&f.dir, "playbook-dir", "", "the `folder` that stands in for a playbook's")
	flags.BoolVarP(&f.oneLine, "one-line", "o", false, "show each result on one line")
	flags.StringVarP(&f.tree, "tree", "t", "", "also write each host's result to a file in this `folder`")
	return cmd
}

func (a *app) adhoc(ctx context.Context, f *adhocFlags, pattern string) error {
	request := f.request("adhoc", a.cfg)
	request.Module, request.Pattern = cmp.Or(f.module, config.ModuleName.In(a.cfg)), pattern
	return a.accounted(ctx, request, f.listHosts, "", func(c *account) error { return a.runModule(ctx, c, f, pattern) })
}

func (a *app) runModule(ctx context.Context, c *account, f *adhocFlags, pattern string) error {
	dir, err := filepath.Abs(cmp.Or(f.dir, config.PlaybookDir.In(a.cfg), "."))
	if err != nil {
		return err
	}
	// Plugins and collections are loaded from that folder only if the user has named it.
	var anchors []string
	if f.dir != "" || config.PlaybookDir.IsSet(a.cfg) {
		anchors = []string{filepath.Join(dir, "adhoc")}
	}
	options, err := a.runOptions(ctx, &f.runFlags, anchors, !f.listHosts)
	if err != nil {
		return err
	}
	for _, host := range options.Vars.Inventory.Hosts() {
		if slices.Contains(f.oneOf, host.Name) {
			pattern = host.Name
			break
		}
	}
	options.TaskTimeout = cmp.Or(f.taskTimeout, options.TaskTimeout)
	if options.Sink, err = a.adhocSinks(f, options); err != nil {
		return err
	}
	c.watch(options)
	run := engine.New(*options)
	source := value.DictOf("name", "Ansible Ad-Hoc", "hosts", value.Trusted(pattern, diag.Pos{}), "gather_facts", false)
	if !f.listHosts {
		task, err := a.adhocTask(f, options)
		if err != nil {
			return err
		}
		source.Set("tasks", []any{task})
	}
	play, err := run.Loader().Play(source, dir)
	if err != nil {
		return err
	}
	plan, err := run.Plan(play)
	if err != nil {
		return err
	}
	if len(plan.Hosts) == 0 {
		a.warn(diag.Warning{Msg: "No hosts matched, nothing to do"})
	}
	if f.listHosts {
		a.display.Print("", strings.Join(append([]string{fmt.Sprintf("  hosts (%d):", len(plan.Hosts))}, plan.Hosts...), "\n    "))
		return nil
	}
	summary, err := run.Run(ctx, &playbook.Playbook{Path: "__adhoc_playbook__", Plays: []*playbook.Play{play}})
	if err != nil {
		return err
	}
	return verdict(summary)
}

// adhocTask returns the task as it would be written in a playbook.
func (a *app) adhocTask(f *adhocFlags, options *engine.Options) (*value.Dict, error) {
	module, text := cmp.Or(f.module, config.ModuleName.In(a.cfg)), cmp.Or(f.args, config.ModuleArgs.In(a.cfg))
	if text == "" && playbook.TakesCommand(module) {
		return nil, optionsErrorf("No argument passed to %s module", module)
	}
	var args any
	var err error
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "{{") {
		args, err = options.Files.Parse(text, "<CLI option '-a'>")
	} else {
		args, err = keyValues(text, playbook.TakesCommand(module))
	}
	task := value.DictOf("action", value.DictOf("module", value.Trusted(module, diag.Pos{}), "args", args))
	if f.background > 0 {
		task.Update(value.DictOf("async", f.background, "poll", f.poll))
	}
	return task, err
}

func (a *app) adhocSinks(f *adhocFlags, options *engine.Options) (event.Sink, error) {
	name, plugins := "minimal", config.LoadCallbackPlugins.In(a.cfg)
	if f.oneLine {
		name = "oneline"
	} else if plugins && config.StdoutCallback.In(a.cfg) != "default" {
		name = config.StdoutCallback.In(a.cfg)
	}
	sink, err := a.sinks(name, plugins, options)
	if f.tree != "" {
		sink = event.Sinks{sink, &console.Tree{Display: a.display, Dir: f.tree}}
	}
	return sink, err
}
