package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/inventory"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

type inventoryFlags struct {
	run.Inputs
	list, graph, vars, export, yaml, toml bool
	host, output, playbookDir             string
}

func inventoryCommand(a *app) *cobra.Command {
	var f inventoryFlags
	cmd := &cobra.Command{
		Use: "inventory [GROUP]", Short: "Show the hosts, groups and their variables",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inventory(cmd.Context(), &f, append(args, inventory.All)[0])
		},
	}
	flags := cmd.Flags()
	inputFlags(flags, &f.Inputs)
	flags.BoolVar(&f.list, "list", false, "show everything, as an inventory script would")
	flags.StringVar(&f.host, "host", "", "show the variables of one `host`")
	flags.BoolVar(&f.graph, "graph", false, "draw the tree of GROUP, or of all")
	flags.BoolVar(&f.vars, "vars", false, "add the variables to that tree")
	flags.BoolVar(&f.export, "export", false, "keep each variable with the group that sets it")
	flags.BoolVarP(&f.yaml, "yaml", "y", false, "write YAML, not JSON")
	flags.BoolVar(&f.toml, "toml", false, "write TOML, not JSON")
	flags.StringVar(&f.output, "output", "", "write to a `file`")
	flags.StringVar(&f.playbookDir, "playbook-dir", "", "also read the group_vars and host_vars in this `folder`")
	return cmd
}

func (a *app) inventory(ctx context.Context, f *inventoryFlags, group string) error {
	switch hasHost := f.host != ""; {
	case !f.list && !f.graph && !hasHost:
		return exit.Optionsf("No action selected, at least one of --host, --graph or --list needs to be specified.")
	case f.list && f.graph || hasHost && (f.list || f.graph):
		return exit.Optionsf("Conflicting options used, only one of --host, --graph or --list can be used at the same time.")
	}
	dir := cmp.Or(f.playbookDir, config.PlaybookDir.In(a.Config))
	var project run.Project
	defer project.Close()
	err := project.Open(ctx, a.Operator, f.Inputs, filepath.SplitList(dir))
	if err != nil {
		return err
	}
	m := project.Vars
	listing := inventory.Listing{Inventory: m.Inventory, Export: f.export || config.InventoryExport.In(a.Config)}
	if dir != "" || !listing.Export {
		if listing.PlaybookDir, err = filepath.Abs(dir); err != nil {
			return err
		}
	}
	listing.Above = func(host string) []*value.Dict { return []*value.Dict{m.Host(host).Facts(), m.Extra()} }
	format := inventory.JSON
	if f.yaml {
		format = inventory.YAML
	} else if f.toml {
		format = inventory.TOML
	}
	var text string
	switch {
	case f.list:
		text, err = listing.List(format)
	case f.graph && m.Inventory.Group(group) == nil:
		err = exit.Optionsf("Pattern must be valid group name when using --graph")
	case f.graph:
		text, err = listing.Graph(m.Inventory.Group(group), f.vars)
	default:
		text, err = hostListing(listing, f.host, format)
	}
	switch {
	case err != nil:
	case f.output != "":
		err = os.WriteFile(f.output, []byte(text), 0o666)
	default:
		a.Display.Print("", text)
	}
	return err
}

func hostListing(listing inventory.Listing, pattern string, format inventory.Format) (string, error) {
	hosts, err := listing.Inventory.Match([]string{pattern})
	if err != nil {
		return "", err
	}
	if len(hosts) != 1 {
		return "", exit.Optionsf("You must pass a single valid host to --host parameter")
	}
	return listing.Host(hosts[0], format)
}
