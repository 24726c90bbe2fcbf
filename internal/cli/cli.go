// Package cli turns a command line into a request, one file a command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/ipc"
	"github.com/muster/muster/internal/server/subprocess"
)

// command is a subcommand before it is built. Building all of them, with their flags, would be an eighth of the start-up.
type command struct {
	name string
	// ansibleName, if set, is the name under which the program is this command.
	ansibleName string
	build       func(*app) *cobra.Command
}

func commands() []command {
	return []command{
		{"playbook", "ansible-playbook", playbookCommand},
		{"adhoc", "ansible", adhocCommand},
		{"plan", "", planCommand},
		{"apply", "", applyCommand},
		{"resume", "", resumeCommand},
		{"check", "", checkCommand},
		{"compare", "", compareCommand},
		{"explain", "", explainCommand},
		{"inventory", "ansible-inventory", inventoryCommand},
		{"vault", "ansible-vault", vaultCommand},
		{"config", "ansible-config", configCommand},
		{"doc", "ansible-doc", docCommand},
		{"galaxy", "ansible-galaxy", galaxyCommand},
		{"pull", "ansible-pull", pullCommand},
		{"console", "ansible-console", consoleCommand},
		{"undo", "", undoCommand},
		{"runs", "", runsCommand},
		{"report", "", reportCommand},
		{"service", "", serviceCommand},
		{"serve", "", serveCommand},
		{"cluster", "", clusterCommand},
		{"link", "", linkCommand},
	}
}

// Main runs a command line, whose first word is the program's name, and returns the exit code.
func Main(args []string) (code int) {
	ctx, onlyVersion := context.Background(), len(args) == 2 && args[1] == "--version" // which front ends ask before each run
	if !onlyVersion {
		ctx = catchSignals()
	}
	a := &app{linked: linkedAs(args[0])}
	a.Operator = &run.Operator{Terminal: terminal.New(ctx, os.Stdin, os.Stdout, os.Stderr), AsAnsible: a.linked != nil}
	defer func() {
		if p := recover(); p != nil {
			a.Display.Error(fmt.Errorf("internal error: %v\nThis is a fault in muster. Please report it with this trace:\n%s", p, debug.Stack()))
			code = int(exit.Internal)
		}
	}()
	if onlyVersion {
		return int(a.Finish(a.showVersion()))
	}
	interrupt.On(ipc.StopSignal, a.StopAfterBatch)
	if len(args) == 2 && args[1] == ipc.Flag {
		return int(a.Report(subprocess.Main(ctx, a.Operator)))
	}
	root := a.root(args[1:])
	root.SetArgs(spelledOut(root, args[1:]))
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case !supervises(cmd) && (ctx.Err() != nil || errors.Is(err, context.Canceled)):
		err = exit.With(exit.Interrupted, errors.New("User interrupted execution"))
	case err != nil && !a.started:
		err = exit.With(exit.Usage, fmt.Errorf("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath()))
	}
	return int(a.Finish(err))
}

// catchSignals returns the context of the command. The handlers stay to the end of the process, since each signal takes
// a thread's round trip to let go.
func catchSignals() context.Context {
	ctx, stop := interrupt.Context()
	// A second signal ends the process at once, and a closed standard output does not end it at all.
	context.AfterFunc(ctx, stop)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return ctx
}

// linkedAs returns the command that one of Ansible's names stands for, or nil under any other name.
func linkedAs(program string) *command {
	for _, c := range commands() {
		if c.ansibleName == filepath.Base(program) {
			return &c
		}
	}
	return nil
}

// name is what the program calls itself.
func (a *app) name() string {
	if a.linked != nil {
		return a.linked.ansibleName
	}
	return "muster"
}

// tree builds as much of the commands as a command line can reach.
func (a *app) tree(args []string) *cobra.Command {
	if a.linked != nil {
		root := a.linked.build(a)
		root.Use, root.CompletionOptions.DisableDefaultCmd = a.name()+strings.TrimPrefix(root.Use, a.linked.name), true
		return root
	}
	root, wanted := &cobra.Command{Use: a.name(), Short: "Run Ansible playbooks, unchanged and fast"}, commands()
	if i := slices.IndexFunc(wanted, func(c command) bool { return len(args) > 0 && c.name == args[0] }); i >= 0 {
		wanted = wanted[i : i+1]
	}
	for _, c := range wanted {
		root.AddCommand(c.build(a))
	}
	return root
}

// root returns the command that the program's name stands for, ready to run.
func (a *app) root(args []string) *cobra.Command {
	root := a.tree(args)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetFlagErrorFunc(suggestFlag)
	root.PersistentFlags().CountVarP(&a.Display.Verbosity, "verbose", "v", "say more; up to three times for a trace of each stage")
	root.PersistentFlags().BoolVar(&a.wantsVersion, "version", false, "show the version and the configuration file in force")
	a.prepareCommands(root)
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		offerCompletions(root)
	}
	return root
}

// prepareCommands has each command read the settings first, and answer --version without its operands.
func (a *app) prepareCommands(cmd *cobra.Command) {
	checkOperands, body := cmd.Args, cmd.RunE
	if checkOperands == nil && cmd.HasSubCommands() {
		checkOperands = unknownCommand
	}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if a.wantsVersion || checkOperands == nil {
			return nil
		}
		return checkOperands(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !a.wantsVersion && body == nil {
			_ = cmd.Help() // it fails only where standard output does
			return errors.New("a command is required")
		}
		a.started = true
		if a.wantsVersion {
			return a.showVersion()
		}
		if !supervises(cmd) {
			if err := a.Configure(a.configFile); err != nil {
				return err
			}
		}
		return body(cmd, args)
	}
	for _, sub := range cmd.Commands() {
		a.prepareCommands(sub)
	}
}

func unknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("unknown command '%s'. %s", args[0], diag.DidYouMean(args[0], names))
}

func flagNames(cmd *cobra.Command) []string {
	var names []string
	add := func(f *pflag.Flag) { names = append(names, "--"+f.Name) }
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return names
}

func suggestFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return fmt.Errorf("%w. %s", err, diag.DidYouMean("--"+unknown.GetSpecifiedName(), flagNames(cmd)))
	}
	return err
}

// spelledOut completes the long flags that were cut short, as in --tag or --extra-var, which Ansible accepts where only
// one flag starts that way.
func spelledOut(root *cobra.Command, args []string) []string {
	cmd, _, _ := root.Find(args)
	names, spelled := flagNames(cmd), append([]string{}, args...)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		given, _, _ := strings.Cut(arg, "=")
		meant := map[pflag.Value]string{} // the names of one flag share its value
		for _, name := range names {
			if strings.HasPrefix(given, "--") && strings.HasPrefix(name, given) {
				meant[cmd.Flag(name[2:]).Value] = name
			}
		}
		for _, name := range meant {
			if len(meant) == 1 && cmd.Flag(given[2:]) == nil {
				spelled[i] = name + arg[len(given):]
			}
		}
	}
	return spelled
}
