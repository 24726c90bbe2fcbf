package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cli/compare"
	"github.com/muster/muster/internal/host/module"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/project/playbook"
	"github.com/muster/muster/internal/run/engine"
)

// exitDifferent follows the gates' codes.
const exitDifferent exitCode = 14

// notComparable are the flags of playbook that have no meaning in a comparison.
var notComparable = []string{"step", "live", "fail-on", "result", "syntax-check", "list-hosts", "list-tasks", "list-tags"}

// comparison is the command compare at work.
type comparison struct {
	*app
	flags             playbookFlags
	json, showSecrets bool
	paths             []string
	// prompts is nil where there is no operator.
	prompts *compare.Prompts
}

func compareCommand(a *app) *cobra.Command {
	c := &comparison{app: a}
	cmd := &cobra.Command{
		Use:   "compare PLAYBOOK...",
		Short: "Run playbooks in check mode with Ansible and with muster, and list where they disagree",
		Long: "Compare runs your own Ansible and then muster, both with --check --diff, and lists each task and host whose state,\n" +
			"arguments or diff disagree. A task with check_mode: false runs once, under Ansible.\n" +
			"It exits with 14 if there is a difference.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			c.paths = paths
			return c.run(cmd.Context(), cmd.Flags())
		},
	}
	c.flags.register(cmd.Flags())
	cmd.Flags().BoolVar(&c.json, "json", false, "answer in JSON")
	cmd.Flags().BoolVar(&c.showSecrets, "show-secrets", false, "show the values that differ even where a secret went into them, except under no_log")
	for _, name := range notComparable {
		cmd.Flag(name).Hidden = true
	}
	return cmd
}

func (c *comparison) run(ctx context.Context, flags *pflag.FlagSet) error {
	if err := c.checkFlags(flags); err != nil {
		return err
	}
	c.flags.check, c.flags.diff = true, true
	c.display.VerboseToErr = true
	if c.interactive() {
		c.prompts = &compare.Prompts{Ask: c.ask}
	}
	environment := os.Environ() // before a plugin adds to it
	if err := c.connectionPasswords(ctx, &c.flags.runFlags); err != nil {
		return err
	}
	ring, err := c.keyring(ctx, &c.flags.vaultFlags)
	if err != nil {
		return err
	}
	// What muster refuses, it does before Ansible has touched a host.
	ours, err := c.prepare(ctx)
	if err != nil {
		return err
	}
	both := compare.Comparison{Secrets: &ours.Files.Secrets, ShowSecrets: c.showSecrets}
	if both.Dir, err = filepath.EvalSymlinks(fullPath(".")); err != nil {
		return err
	}
	if c.prompts != nil {
		c.prompts.Secrets = both.Secrets
	}
	defer c.display.SetStatus("")
	theirs := compare.Ansible{
		Python: c.pass.bridge.Interpreter(), Arguments: c.ansibleArguments(flags), Env: environment,
		Vault: ring.Secrets, Password: c.flags.connection.Password, BecomePassword: c.flags.connection.BecomePassword,
		Prompts: c.prompts, Secrets: both.Secrets, Progress: func(n int) { c.status(fmt.Sprintf("Ansible is running: %d results", n)) },
	}
	c.status("Ansible is starting")
	if both.Ansible, err = theirs.Run(ctx); err != nil {
		return err
	}
	c.status("muster is running")
	both.Muster = ours.run(ctx, both.Ansible)
	report := both.Report()
	for report.WantsRepeat() && ctx.Err() == nil {
		c.status("muster is running again, to find what differs on every run")
		c.release()
		again, err := c.prepare(ctx)
		if err != nil {
			return err
		}
		_ = module.Sleep(ctx, time.Until(both.Muster.Began.Add(both.Muster.Took+time.Second))) // so that the clock has moved
		both.Repeats = append(both.Repeats, again.run(ctx, both.Ansible))
		report = both.Report()
	}
	if c.status(""); ctx.Err() != nil {
		return ctx.Err()
	}
	return c.conclude(report)
}

func (c *comparison) checkFlags(flags *pflag.FlagSet) error {
	for _, name := range notComparable {
		if flags.Changed(name) {
			return optionsErrorf("--%s has no meaning in a comparison. Use it with 'muster playbook'.", name)
		}
	}
	files := slices.Concat(c.paths, c.flags.inventories)
	for _, text := range append(slices.Clip(c.flags.extraVars), c.flags.limit) {
		if file, ok := strings.CutPrefix(text, "@"); ok {
			files = append(files, file)
		}
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && (info.Mode()&os.ModeNamedPipe != 0 || file == "/dev/stdin") {
			return optionsErrorf("%s can be read only once, and both sides need it. Save it to a file.", file)
		}
	}
	return nil
}

// ansibleArguments returns the command line for Ansible, without the flags for passwords, which it gets from muster.
func (c *comparison) ansibleArguments(flags *pflag.FlagSet) []string {
	var args []string
	for _, name := range []string{
		"inventory", "limit", "extra-vars", "flush-cache", "tags", "skip-tags", "start-at-task", "force-handlers", "forks", "module-path",
		"connection", "user", "timeout", "private-key", "ssh-common-args", "ssh-extra-args", "scp-extra-args", "sftp-extra-args",
		"become", "become-method", "become-user", "verbose",
	} {
		flag := flags.Lookup(name)
		switch list, isList := flag.Value.(pflag.SliceValue); {
		case flag.Value.String() == flag.DefValue:
		case isList:
			args = append(args, jinja.Map(list.GetSlice(), func(text string) string { return "--" + name + "=" + text })...)
		case name == "verbose":
			args = append(args, "-"+strings.Repeat("v", c.verbosity))
		case flag.Value.Type() == "bool":
			args = append(args, "--"+name)
		default:
			args = append(args, "--"+name+"="+flag.Value.String())
		}
	}
	return slices.Concat(args, []string{"--"}, c.paths)
}

// rehearsal is a run of muster's that is ready to start.
type rehearsal struct {
	*engine.Engine
	playbooks   []*playbook.Playbook
	watcher     *compare.Watcher
	preparation time.Duration
}

func (c *comparison) prepare(ctx context.Context) (*rehearsal, error) {
	began, flags := time.Now(), c.flags
	flags.flushCache = false // that would remove the user's files
	options, err := c.playbookOptions(ctx, &flags, c.paths)
	if err != nil {
		return nil, err
	}
	m := options.Vars
	if m.Cache.Freeze(); c.flags.flushCache {
		for _, name := range append(inventory.Names(m.Inventory.Hosts()), "localhost") {
			m.ClearFacts(m.Host(name))
		}
	}
	r := &rehearsal{watcher: compare.Watch(options, c.prompts, c.warn)}
	r.Engine = engine.New(*options)
	if r.playbooks, err = load(r.Engine, c.paths); err != nil {
		return nil, err
	}
	err = r.Preflight(r.playbooks...)
	r.preparation = time.Since(began)
	return r, err
}

func (r *rehearsal) run(ctx context.Context, ansible *compare.Run) *compare.Run {
	r.watcher.Follow(ansible)
	_, err := r.Run(ctx, r.playbooks...)
	return r.watcher.End(err, r.preparation)
}

func (c *comparison) status(text string) {
	if c.watched() && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb" {
		c.display.SetStatus(text)
	}
}

// conclude shows the report. Agreement on nothing is no success.
func (c *comparison) conclude(report *compare.Report) error {
	if !c.json {
		report.Show(c.display)
	} else if err := c.printJSON(report); err != nil {
		return err
	}
	release := fmt.Sprintf("%d.%d", version.AnsibleMajor, version.AnsibleMinor)
	switch {
	case report.Differs():
		if !c.json && !strings.HasPrefix(report.Ansible.Version, release+".") {
			c.display.Print("", "muster has the rules of ansible-core "+release+", so a difference may be one between the releases.")
		}
		return exitDifferent
	case report.Unreachable():
		return exitUnreachable
	case report.Muster.Stopped != "":
		return errors.New("An error stopped both sides, so the comparison is not complete.")
	case report.Compared == 0:
		return errors.New("No task ran on any host, so nothing was compared.")
	}
	return nil
}
