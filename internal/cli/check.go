package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/cli/check"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/exit"
	"github.com/muster/muster/internal/run/review"
)

type checkFlags struct {
	run.Inputs
	tags, skipTags      []string
	json, sarif, strict bool
}

func checkCommand(a *app) *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check [PLAYBOOK or FOLDER]...",
		Short: "Find what in a project will fail, and list what runs natively and what needs Python",
		Long: "Check reads playbooks, with their roles, task files, variables and templates. It contacts no host, and needs no\n" +
			"vault password. Given a folder, it reads every playbook and role in it. It exits with 4 if it finds an error.",
		RunE: func(cmd *cobra.Command, paths []string) error { return a.check(cmd.Context(), &f, paths) },
	}
	flags := cmd.Flags()
	inputFlags(flags, &f.Inputs)
	flags.StringArrayVarP(&f.tags, "tags", "t", nil, "warn unless some task has each of these `tags`")
	flags.StringArrayVar(&f.skipTags, "skip-tags", nil, "the same, for the `tags` that a run would leave out")
	flags.BoolVar(&f.json, "json", false, "answer in JSON")
	flags.BoolVar(&f.sarif, "sarif", false, "answer in SARIF 2.1.0, for code scanning")
	flags.BoolVar(&f.strict, "strict", false, "exit with 4 for a warning too")
	return cmd
}

func (a *app) check(ctx context.Context, f *checkFlags, paths []string) error {
	if f.json && f.sarif {
		return exit.Usagef("Give --json or --sarif, not both.")
	}
	if len(paths) == 0 {
		paths = []string{"."}
	}
	content, err := check.Find(paths)
	if err != nil {
		return err
	}
	report := check.NewReport()
	a.HideWarnings, a.OnWarning, a.Display.VerboseToErr = true, report.Warn, true
	if err := a.readProject(ctx, f, content, report); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		report.Add(review.Structure, check.Error, err)
	}
	switch {
	case f.json:
		err = a.printJSON(report.JSON())
	case f.sarif:
		err = a.printJSON(report.SARIF())
	default:
		report.Print(a.Display)
	}
	if err == nil && (report.Count(check.Error) > 0 || f.strict && report.Count(check.Warning) > 0) {
		return exit.Parser
	}
	return err
}

func (a *app) readProject(ctx context.Context, f *checkFlags, content *check.Content, report *check.Report) error {
	request := run.Request{Purpose: run.ToInspect, Inputs: f.Inputs, Dirs: content.Dirs, Tags: []string{"all", "never"}}
	request.Vault.Optional = true
	hasInventory := len(request.Inventories) > 0 || config.Inventory.IsSet(a.Config)
	if !hasInventory {
		request.Inventories = []string{"localhost,"}
	}
	r := run.New(a.Operator, request)
	r.BeforeEngine = func(options *engine.Options) error {
		options.Sink = warningsTo{report}
		return nil
	}
	err := r.Open(ctx)
	if err == nil {
		hasInventory = hasInventory && len(r.Project.Vars.Inventory.Hosts()) > 0
		report.Read(r.Engine, content, hasInventory, run.CommaSeparated(slices.Concat(f.tags, f.skipTags)))
		report.Mask = r.Project.Vars.Files.Secrets.Masker(true).Text
	}
	return r.Close(ctx, err)
}

// warningsTo makes a finding of each warning.
type warningsTo struct{ report *check.Report }

func (w warningsTo) Emit(e event.Event) {
	if warning, ok := e.(*event.Warning); ok {
		w.report.Warn(warning.Warning)
	}
}
