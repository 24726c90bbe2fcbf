package cli

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/output/page"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/server/httpapi"
)

func serveCommand(a *app) *cobra.Command {
	var o httpapi.Options
	cmd := &cobra.Command{
		Use: "serve PROJECT", Short: "Offer a project's playbooks, and the run records, over HTTP",
		Long: "Whoever has the API token can run the playbooks in the folder PROJECT on its inventories.\n" +
			"Whoever has the records token can read every run's record. A token file that does not exist is made.",
		Args: cobra.ExactArgs(1), Annotations: asSupervisor(),
		RunE: func(cmd *cobra.Command, args []string) error { return a.serve(cmd.Context(), o, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Address, "listen", "127.0.0.1:8640", "the `address` to listen on; any but loopback needs TLS")
	flags.StringVar(&o.CertFile, "tls-cert", "", "the `file` of the server's certificate, in PEM")
	flags.StringVar(&o.KeyFile, "tls-key", "", "the `file` of its key")
	flags.StringVar(&o.APITokenFile, "api-token-file", "", "the `file` of the API token (default api.token, beside the run records)")
	flags.StringVar(&o.RecordsTokenFile, "records-token-file", "", "the `file` of the records token (default records.token, there too)")
	flags.StringArrayVarP(&o.Inventories, "inventory", "i", nil, "a `path` in the project that a request may name as an inventory (default those of its settings)")
	flags.IntVar(&o.MaxRuns, "max-runs", 4, "how many runs, and how many plans, may be under way at once")
	return cmd
}

func (a *app) serve(ctx context.Context, o httpapi.Options, project string) error {
	if o.MaxRuns < 1 {
		return exit.Optionsf("--max-runs must be at least 1.")
	}
	dir, err := filepath.Abs(project)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return exit.Optionsf("The project %s is not a folder.", project)
	}
	cfg, err := config.Load(os.Environ(), dir)
	if err != nil {
		return exit.With(exit.Options, err)
	}
	o.DefaultInventories = config.Inventory.In(cfg)
	records := record.OptionsFrom(cfg)
	if o.Store, err = record.Open(records); err != nil {
		return fmt.Errorf("The service does nothing without its run records: %w", err)
	}
	defer o.Store.Close()
	o.APITokenFile = cmp.Or(o.APITokenFile, filepath.Join(filepath.Dir(records.Path), "api.token"))
	o.RecordsTokenFile = cmp.Or(o.RecordsTokenFile, filepath.Join(filepath.Dir(records.Path), "records.token"))
	o.Service.Dir, o.Pages, o.Log = dir, page.Handler(o.Store), log.New(a.Stderr, "", log.LstdFlags)
	o.Service.Binary, _ = os.Executable() // or else the one on PATH
	server, err := httpapi.Listen(ctx, o)
	if err != nil {
		return err
	}
	a.Display.Print("", fmt.Sprintf("Listening on %s\nAPI token:     %s\nRecords token: %s", server.URL, o.APITokenFile, o.RecordsTokenFile))
	return server.Serve()
}
