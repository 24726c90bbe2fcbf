package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cli/compare"
	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

// notComparable are the flags of playbook that have no meaning in a comparison.
var notComparable = []string{"step", "live", "lock", "undoable", "undo-on-failure", "confirm-within", "fail-on", "result", "syntax-check", "list-hosts", "list-tasks", "list-tags"}

// comparison is the command compare at work.
type comparison struct {
	*app
	request           run.Request
	json, showSecrets bool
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
			c.request.Playbooks = paths
			return c.run(cmd.Context(), cmd.Flags())
		},
	}
	playbookFlags(cmd.Flags(), &c.request)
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
	report, err := compare.Do(ctx, c.Operator, c.request, c.ansibleArguments(flags), c.showSecrets)
	if err != nil {
		return err
	}
	return c.show(report)
}

func (c *comparison) checkFlags(flags *pflag.FlagSet) error {
	for _, name := range notComparable {
		if flags.Changed(name) {
			return exit.Optionsf("--%s has no meaning in a comparison. Use it with 'muster playbook'.", name)
		}
	}
	files := slices.Concat(c.request.Playbooks, c.request.Inventories)
	for _, text := range append(slices.Clip(c.request.ExtraVars), c.request.Limit) {
		if file, ok := strings.CutPrefix(text, "@"); ok {
			files = append(files, file)
		}
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && (info.Mode()&os.ModeNamedPipe != 0 || file == "/dev/stdin") {
			return exit.Optionsf("%s can be read only once, and both sides need it. Save it to a file.", file)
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
			args = append(args, "-"+strings.Repeat("v", c.Display.Verbosity))
		case flag.Value.Type() == "bool":
			args = append(args, "--"+name)
		default:
			args = append(args, "--"+name+"="+flag.Value.String())
		}
	}
	return slices.Concat(args, []string{"--"}, c.request.Playbooks)
}

// show shows the report. Agreement on nothing is no success.
func (c *comparison) show(report *compare.Report) error {
	if !c.json {
		report.Show(c.Display)
	} else if err := c.printJSON(report); err != nil {
		return err
	}
	release := fmt.Sprintf("%d.%d", version.AnsibleMajor, version.AnsibleMinor)
	switch {
	case report.Differs():
		if !c.json && !strings.HasPrefix(report.Ansible.Version, release+".") {
			c.Display.Print("", "muster has the rules of ansible-core "+release+", so a difference may be one between the releases.")
		}
		return exit.Different
	case report.Unreachable():
		return exit.Unreachable
	case report.Muster.Stopped != "":
		return errors.New("An error stopped both sides, so the comparison is not complete.")
	case report.Compared == 0:
		return errors.New("No task ran on any host, so nothing was compared.")
	}
	return nil
}
