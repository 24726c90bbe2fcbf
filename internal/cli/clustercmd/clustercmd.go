// Package clustercmd is the command line of muster-cluster, which muster hands over to.
package clustercmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/interrupt"
	"github.com/muster/muster/internal/base/version"
	"github.com/muster/muster/internal/cluster"
	"github.com/muster/muster/internal/cluster/client"
	"github.com/muster/muster/internal/cluster/controller"
	"github.com/muster/muster/internal/output/terminal"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

type app struct {
	*run.Operator
	address string
	// started is true once the command line has been accepted.
	started bool
}

// Main runs a command line, whose first word is the program's name, and returns the exit code.
func Main(args []string) int {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if len(args) == 3 && args[1] == run.HandoverCommand {
		return int(takeOver(args[2]))
	}
	ctx, stop := interrupt.Context()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := &app{Operator: newOperator(ctx)}
	switch strings.Join(args[1:], " ") {
	case controller.ControlCommand:
		return int(a.Report(controller.Control(ctx, a.Operator)))
	case controller.RelayCommand:
		return int(a.Report(controller.Relay(ctx)))
	}
	root := a.root()
	root.SetArgs(args[1:])
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case errors.Is(err, context.Canceled):
		err = exit.Interrupted
	case err != nil && !a.started:
		err = exit.With(exit.Usage, fmt.Errorf("%s\nSee '%s --help'.", strings.TrimSpace(err.Error()), cmd.CommandPath()))
	}
	return int(a.Finish(err))
}

func newOperator(ctx context.Context) *run.Operator {
	return &run.Operator{Terminal: terminal.New(ctx, os.Stdin, os.Stdout, os.Stderr)}
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use: "cluster", Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "muster cluster"}, Version: version.Muster(),
		Short: "Be a worker of a cluster, or follow, cancel and schedule its runs", Long: "'muster playbook --cluster ADDRESS' starts a run on one.",
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRunE: func(*cobra.Command, []string) error {
			a.started = true
			return a.Configure("")
		},
	}
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.PersistentFlags().StringVar(&a.address, "cluster", "", "the `address` of the Temporal server (default MUSTER_CLUSTER)")
	root.AddCommand(keyCommand(), a.workerCommand(), a.workersCommand(), a.attachCommand(), a.cancelCommand(), a.schedulesCommand(), a.unscheduleCommand())
	return root
}

func connect(ctx context.Context, o *run.Operator, address string) (*client.Client, error) {
	servers, err := cluster.Connect(ctx, o.Config, address, slog.New(slog.DiscardHandler))
	return &client.Client{Operator: o, Servers: servers}, err
}

// asClient returns a command that needs the cluster's servers.
func (a *app) asClient(use, short string, do func(ctx context.Context, c *client.Client, operands []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(strings.Count(use, " ")),
		RunE: func(cmd *cobra.Command, operands []string) error {
			c, err := connect(cmd.Context(), a.Operator, a.address)
			if err != nil {
				return err
			}
			defer c.Close()
			return do(cmd.Context(), c, operands)
		},
	}
}
