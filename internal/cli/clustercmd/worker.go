package clustercmd

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/cluster"
	"github.com/muster/muster/internal/cluster/relay"
	"github.com/muster/muster/internal/cluster/worker"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

func (a *app) workerCommand() *cobra.Command {
	var o worker.Options
	cmd := &cobra.Command{
		Use: "worker", Short: "Take a cluster's work, with this account's ssh keys and vault passwords", Args: cobra.NoArgs,
		Long: "A worker logs in to the hosts of its zones, and controls runs. At a signal it finishes what is under way; at a second it ends at once.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Zones = slices.Compact(slices.Sorted(slices.Values(run.CommaSeparated(o.Zones)))); o.MaxRuns < 0 || o.Name == "" {
				return exit.Optionsf("A worker needs a --name, and a --max-runs of 0 or more.")
			} else if o.MaxRuns == 0 && len(o.Zones) == 0 {
				return exit.Optionsf("With --max-runs 0 and no zone, the worker would have nothing to do.")
			}
			if state := record.OptionsFrom(a.Config).Path; o.Dir == "" && state == "" {
				return exit.Optionsf("The worker has no folder. Give --dir, or set HOME.")
			} else if o.Dir == "" {
				o.Dir = filepath.Join(filepath.Dir(state), "workers", filepath.Base(o.Name))
			}
			o.OwnEnv = config.ClusterWorkerEnv.In(a.Config)
			o.Log = slog.New(slog.NewTextHandler(a.Stderr, nil))
			quieter := slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
			servers, err := cluster.Connect(cmd.Context(), a.Config, a.address, quieter)
			if err != nil {
				return err
			}
			defer servers.Close()
			return worker.Serve(cmd.Context(), servers, o)
		},
	}
	machine, _ := os.Hostname()
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Zones, "zone", []string{relay.DefaultZone}, "the `zones` whose hosts it reaches; empty for none")
	flags.IntVar(&o.MaxRuns, "max-runs", 4, "how many runs it controls at once, and as many more that ask for one of its zones; with 0 it only relays, and needs no vault password")
	flags.StringVar(&o.Name, "name", machine, "its `name` in messages")
	flags.StringVar(&o.Dir, "dir", "", "the `folder` for its copies of projects (default ~/.local/state/muster/workers/NAME)")
	return cmd
}
