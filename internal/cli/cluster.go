package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

func clusterCommand(*app) *cobra.Command {
	return &cobra.Command{
		Use: "cluster", Short: "Be a worker of a cluster, or follow, cancel and schedule its runs",
		DisableFlagParsing: true, Annotations: asSupervisor(),
		RunE: func(_ *cobra.Command, args []string) error { return run.ExecCluster(args...) },
	}
}

// placement says where a run is to be: here, or on a cluster.
type placement struct {
	flag    *pflag.Flag
	address string
	detach  bool
	// schedule and cron ask for runs to come, in place of one now.
	schedule, cron string
}

func placementFlags(flags *pflag.FlagSet) *placement {
	p := &placement{}
	flags.StringVar(&p.address, "cluster", "", "run on the workers of the Temporal server at this `address`; empty for this machine")
	flags.BoolVar(&p.detach, "detach", false, "print the id of the run on the cluster, and do not wait for it")
	p.flag = flags.Lookup("cluster")
	return p
}

// cluster returns the address of the cluster, or nothing for this machine.
func (p *placement) cluster(cfg *config.Config) string {
	if p.flag.Changed {
		return p.address
	}
	return config.Cluster.In(cfg)
}

// do carries out a request where it is to be.
func (a *app) do(ctx context.Context, p *placement, request run.Request) error {
	switch address := p.cluster(a.Config); {
	case (p.schedule == "") != (p.cron == ""):
		return exit.Optionsf("--schedule and --cron go together: a name, and when to run.")
	case address != "" && request.Warm != "":
		return exit.Optionsf("--warm keeps the logins of this machine, and a cluster's end with their run.")
	case address != "":
		return a.HandOver(run.Handover{Address: address, Detach: p.detach, Schedule: p.schedule, Cron: p.cron, Request: &request})
	case p.detach || p.schedule != "":
		return exit.Optionsf("--detach and --schedule need a cluster, which --cluster names.")
	}
	return run.New(a.Operator, request).Do(ctx)
}
