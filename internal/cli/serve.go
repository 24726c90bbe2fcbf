package cli

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/pathexpand"
	"github.com/muster/muster/internal/output/page"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/server/httpapi"
	"github.com/muster/muster/internal/server/watch"
	"github.com/muster/muster/internal/server/webhook"
)

// serveFlags are those that the server does not take as they are.
type serveFlags struct {
	schedules string
	approvers []string
	check     bool
}

func serveCommand(a *app) *cobra.Command {
	var o httpapi.Options
	var f serveFlags
	cmd := &cobra.Command{
		Use: "serve PROJECT", Short: "Offer a project's playbooks and the fleet's pages over HTTP, and run its schedules",
		Long: "Whoever has the API token can run the playbooks in the folder PROJECT on its inventories.\n" +
			"Whoever has the records token can read every run's record, and an approver's can also apply a plan that waits.\n" +
			"A token file that does not exist is made.",
		Args: cobra.ExactArgs(1), Annotations: asSupervisor(),
		RunE: func(cmd *cobra.Command, args []string) error { return a.serve(cmd.Context(), o, f, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Address, "listen", "127.0.0.1:8640", "the `address` to listen on; any but loopback needs TLS")
	flags.StringVar(&o.CertFile, "tls-cert", "", "the `file` of the server's certificate, in PEM")
	flags.StringVar(&o.KeyFile, "tls-key", "", "the `file` of its key")
	flags.StringVar(&o.APITokenFile, "api-token-file", "", "the `file` of the API token (default api.token, beside the run records)")
	flags.StringVar(&o.RecordsTokenFile, "records-token-file", "", "the `file` of the records token (default records.token, there too)")
	flags.StringArrayVarP(&o.Inventories, "inventory", "i", nil, "a `path` in the project that a request may name as an inventory (default those of its settings)")
	flags.IntVar(&o.MaxRuns, "max-runs", 4, "how many runs, how many plans and how many schedules may be under way at once")
	flags.StringVar(&f.schedules, "schedules", "", "the `file` of the schedules and the webhook")
	flags.BoolVar(&f.check, "check", false, "only check the schedules, and list their next times")
	flags.StringArrayVar(&f.approvers, "approver", nil, "`NAME[=FILE]` of someone who may apply plans from the page (default NAME.approver.token, beside the run records)")
	return cmd
}

func (a *app) serve(ctx context.Context, o httpapi.Options, f serveFlags, project string) error {
	if o.MaxRuns < 1 {
		return exit.Optionsf("--max-runs must be at least 1.")
	}
	dir, err := pathexpand.Existing(project)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return exit.Optionsf("The project %s is not a folder.", project)
	}
	cfg, err := config.Load(os.Environ(), dir)
	if err != nil {
		return exit.With(exit.Options, err)
	}
	var file *watch.File
	if f.schedules != "" {
		if file, err = watch.Load(f.schedules, dir); err != nil {
			return exit.With(exit.Options, err)
		}
	}
	if f.check {
		return a.listSchedules(file)
	}
	records := record.OptionsFrom(cfg)
	if records.Path == "" {
		return exit.Optionsf("There is no folder for the server's tokens and plans. Set HOME, XDG_STATE_HOME or MUSTER_RECORD_PATH.")
	}
	state := filepath.Dir(records.Path)
	if o.ApproverFiles, err = approverFiles(f.approvers, state); err != nil {
		return err
	}
	if o.Store, err = record.Open(records); err != nil {
		return fmt.Errorf("The service does nothing without its run records: %w", err)
	}
	defer o.Store.Close()
	o.APITokenFile = cmp.Or(o.APITokenFile, filepath.Join(state, "api.token"))
	o.RecordsTokenFile = cmp.Or(o.RecordsTokenFile, filepath.Join(state, "records.token"))
	o.DefaultInventories, o.Service.Dir, o.Log = config.Inventory.In(cfg), dir, log.New(a.Stderr, "", log.LstdFlags)
	o.Service.Binary, _ = os.Executable() // or else the one on PATH
	var hook *webhook.Sender
	if file != nil {
		if hook, err = takeSchedules(&o, file, records.Path); err != nil {
			return err
		}
		defer o.Watcher.Close()
	}
	return a.listen(ctx, o, hook)
}

// takeSchedules gives the options their watcher, and returns the file's webhook, if it has one.
func takeSchedules(o *httpapi.Options, file *watch.File, recordPath string) (hook *webhook.Sender, err error) {
	if file.WebhookURL != "" { // first, so that it hears of the schedules that have gone
		secret := cmp.Or(file.WebhookSecretFile, filepath.Join(filepath.Dir(recordPath), "webhook.secret"))
		o.Private = append(o.Private, secret)
		if hook, err = webhook.New(webhook.Options{URL: file.WebhookURL, SecretFile: secret, Name: o.Service.Dir, Store: o.Store, Log: o.Log}); err != nil {
			return nil, err
		}
	}
	o.Watcher, err = watch.New(watch.Options{
		Project: o.Service.Dir, Schedules: file.Schedules, Runner: watch.ServiceRunner{Service: new(o.Service)},
		Store: o.Store, StateDir: recordPath + "-schedules", MaxTurns: o.MaxRuns, Log: o.Log,
	})
	return hook, err
}

// listen serves until ctx ends, and then waits for the schedules to stop.
func (a *app) listen(ctx context.Context, o httpapi.Options, hook *webhook.Sender) error {
	var schedules func() []standing.Schedule
	if o.Watcher != nil {
		schedules = o.Watcher.Standing
	}
	pages := http.NewServeMux()
	pages.Handle("/", page.Handler(o.Store, schedules))
	pages.Handle("GET /metrics", watch.MetricsHandler(o.Store, o.Watcher, hook))
	o.Pages = pages
	server, err := httpapi.Listen(ctx, o)
	if err != nil {
		return err
	}
	lines := [][]string{{"API token:", o.APITokenFile}, {"Records token:", o.RecordsTokenFile}}
	for _, name := range slices.Sorted(maps.Keys(o.ApproverFiles)) {
		lines = append(lines, []string{"Token of " + name + ":", o.ApproverFiles[name]})
	}
	if hook != nil {
		lines = append(lines, []string{"Webhook secret:", hook.SecretFile})
	}
	a.Display.Print("", "Listening on "+server.URL+"\n"+strings.TrimSuffix(table(lines), "\n"))
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if o.Watcher != nil {
		background.Go(func() { o.Watcher.Run(ctx) })
	}
	if hook != nil {
		background.Go(func() { hook.Run(ctx) })
	}
	return server.Serve()
}

func approverFiles(given []string, state string) (map[string]string, error) {
	files := map[string]string{}
	for _, text := range given {
		name, file, _ := strings.Cut(text, "=")
		odd := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@", r)
		}
		if name == "" || strings.ContainsFunc(name, odd) {
			return nil, exit.Optionsf("An approver's name has letters, digits and . _ - @, unlike %q.", name)
		} else if files[name] != "" {
			return nil, exit.Optionsf("The approver %s is given twice.", name)
		}
		files[name] = cmp.Or(file, filepath.Join(state, name+".approver.token"))
	}
	return files, nil
}

func (a *app) listSchedules(file *watch.File) error {
	if file == nil {
		return exit.Optionsf("--check needs --schedules.")
	}
	lines := [][]string{{"SCHEDULE", "MODE", "WHEN", "NEXT", "REQUEST"}}
	for _, s := range file.Schedules {
		request := strings.Join(append([]string{s.Request.Playbook}, watch.Flags(s.Request)...), " ")
		lines = append(lines, []string{s.Name, string(s.Mode), s.When(), s.Next(time.Now()).Format("Mon 2006-01-02 15:04 MST"), request})
	}
	a.Display.Print("", strings.TrimSuffix(table(lines), "\n"))
	return nil
}
