package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/cli/check"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run/engine"
)

func checkCommand(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "check [PLAYBOOK or FOLDER]...",
		Short: "List what in a project runs natively, what needs Python, and what cannot run",
		Long: "Check reads playbooks, with their roles, task files, variables and templates, and contacts no host.\n" +
			"Given a folder, it reads every playbook and role in it. It exits with 4 if something cannot run.",
		RunE: func(cmd *cobra.Command, paths []string) error { return a.check(cmd.Context(), &f, paths) },
	}
	f.projectFlags.register(cmd.Flags())
	return cmd
}

func (a *app) check(ctx context.Context, f *runFlags, paths []string) error {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	if len(f.inventories) == 0 && !config.Inventory.IsSet(a.cfg) {
		f.inventories = []string{"localhost,"}
	}
	content, err := check.Find(paths)
	if err != nil {
		return err
	}
	options, err := a.runOptions(ctx, f, content.Anchors(), false)
	if err != nil {
		return err
	}
	options.Sink = &console.Minimal{Display: a.display}
	found := check.Read(engine.New(*options), content)
	a.display.Print("", fmt.Sprintf("Read %d playbooks, %d roles and %d tasks.", len(content.Playbooks), found.Roles, found.Tasks))
	a.showUses("Runs natively", found.Native, false)
	a.showUses("Needs the Python bridge", found.Bridged, true)
	if len(found.Problems) == 0 {
		a.display.Print(a.display.Palette.OK, "\nNothing was found that cannot run.")
		return nil
	}
	a.display.Print(a.display.Palette.Error, fmt.Sprintf("\nCannot run (%d):", len(found.Problems)))
	for _, problem := range found.Problems {
		a.display.Print("", strings.TrimRight(fmt.Sprintf("  %s: %v %s", problem.Pos, problem, problem.Hint), " "))
	}
	return exitParser
}

// showUses lists names by their kind, with how often each is used and, if asked, where.
func (a *app) showUses(heading string, uses map[check.Name][]diag.Pos, withPlaces bool) {
	if len(uses) == 0 {
		return
	}
	a.display.Print(a.display.Palette.Included, fmt.Sprintf("\n%s (%d):", heading, len(uses)))
	for _, name := range slices.SortedFunc(maps.Keys(uses), func(a, b check.Name) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	}) {
		places := uses[name]
		line := fmt.Sprintf("  %-7s %-36s %4d×  %s", name.Kind, name.Name, len(places), places[0])
		for _, pos := range places[1:] {
			if withPlaces || a.verbosity > 0 {
				line += fmt.Sprintf("\n%54s%s", "", pos)
			}
		}
		a.display.Print("", line)
	}
}
