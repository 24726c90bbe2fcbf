package clustercmd

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/cluster/client"
	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/run"
)

func keyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "key FILE", Short: "Make the key that the clients and workers of a new cluster share", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return exchange.WriteKey(args[0]) },
	}
}

func (a *app) workersCommand() *cobra.Command {
	return a.asClient("workers", "List the workers", func(ctx context.Context, c *client.Client, _ []string) error {
		workers, err := c.DB.Workers(ctx)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "WORKER\tZONES\tCONTROLS\tVERSION")
		for _, w := range workers {
			fmt.Fprintf(table, "%s\t%s\t%t\t%s\n", w.Name, strings.Join(w.Zones, ","), w.Controls, w.Version)
		}
		return table.Flush()
	})
}

func (a *app) attachCommand() *cobra.Command {
	var request run.Request
	cmd := a.asClient("attach RUN", "Show a run from its start, and end as it does; Ctrl-C only leaves it", func(ctx context.Context, c *client.Client, args []string) error {
		if err := request.ClearResult(a.Config); err != nil {
			return err
		}
		f, err := c.Attach(ctx, args[0])
		if err != nil {
			return err
		}
		defer f.Close()
		f.ResultPath = request.ResultPath
		return f.Follow(ctx)
	})
	cmd.Flags().StringVar(&request.ResultPath, "result", "", "write how the run and each of its hosts ended to a `file`, as JSON")
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	return a.asClient("cancel RUN", "Cancel a run, as Ctrl-C does", func(ctx context.Context, c *client.Client, args []string) error {
		f, err := c.Attach(ctx, args[0])
		if err != nil {
			return err
		}
		defer f.Close()
		return f.Cancel(ctx)
	})
}

func (a *app) schedulesCommand() *cobra.Command {
	return a.asClient("schedules", "List the schedules that 'muster playbook --schedule' has made", func(ctx context.Context, c *client.Client, _ []string) error {
		schedules, err := c.Schedules(ctx)
		if err != nil {
			return err
		}
		table := tabwriter.NewWriter(a.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "SCHEDULE\tNEXT RUN")
		for _, s := range schedules {
			next := "none"
			if !s.Next.IsZero() {
				next = s.Next.Local().Format(time.DateTime)
			}
			fmt.Fprintf(table, "%s\t%s\n", s.Name, next)
		}
		return table.Flush()
	})
}

func (a *app) unscheduleCommand() *cobra.Command {
	return a.asClient("unschedule NAME", "Remove a schedule", func(ctx context.Context, c *client.Client, args []string) error {
		return c.Unschedule(ctx, args[0])
	})
}
