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
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/run"
	"github.com/muster/muster/internal/run/exit"
)

func checkCommand(a *app) *cobra.Command {
	request := run.Request{Purpose: run.ToInspect}
	cmd := &cobra.Command{
		Use:   "check [PLAYBOOK or FOLDER]...",
		Short: "List what in a project runs natively, what needs Python, and what cannot run",
		Long: "Check reads playbooks, with their roles, task files, variables and templates, and contacts no host.\n" +
			"Given a folder, it reads every playbook and role in it. It exits with 4 if something cannot run.",
		RunE: func(cmd *cobra.Command, paths []string) error { return a.check(cmd.Context(), request, paths) },
	}
	inputFlags(cmd.Flags(), &request.Inputs)
	return cmd
}

func (a *app) check(ctx context.Context, request run.Request, paths []string) error {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	if len(request.Inventories) == 0 && !config.Inventory.IsSet(a.Config) {
		request.Inventories = []string{"localhost,"}
	}
	content, err := check.Find(paths)
	if err != nil {
		return err
	}
	request.Dirs = content.Dirs
	r := run.New(a.Operator, request)
	if err := r.Open(ctx); err != nil {
		return r.Close(ctx, err)
	}
	return r.Close(ctx, a.showFindings(content, check.Read(r.Engine, content)))
}

func (a *app) showFindings(content *check.Content, found *check.Findings) error {
	a.Display.Print("", fmt.Sprintf("Read %d playbooks, %d roles and %d tasks.", len(content.Playbooks), found.Roles, found.Tasks))
	a.showUses("Runs natively", found.Native, false)
	a.showUses("Needs the Python bridge", found.Bridged, true)
	if len(found.Problems) == 0 {
		a.Display.Print(a.Display.Palette.OK, "\nNothing was found that cannot run.")
		return nil
	}
	a.Display.Print(a.Display.Palette.Error, fmt.Sprintf("\nCannot run (%d):", len(found.Problems)))
	for _, problem := range found.Problems {
		a.Display.Print("", strings.TrimRight(fmt.Sprintf("  %s: %v %s", problem.Pos, problem, problem.Hint), " "))
	}
	return exit.Parser
}

// showUses lists names by their kind, with how often each is used and, if asked, where.
func (a *app) showUses(heading string, uses map[check.Name][]diag.Pos, withPlaces bool) {
	if len(uses) == 0 {
		return
	}
	a.Display.Print(a.Display.Palette.Included, fmt.Sprintf("\n%s (%d):", heading, len(uses)))
	for _, name := range slices.SortedFunc(maps.Keys(uses), func(a, b check.Name) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	}) {
		places := uses[name]
		line := fmt.Sprintf("  %-7s %-36s %4d×  %s", name.Kind, name.Name, len(places), places[0])
		for _, pos := range places[1:] {
			if withPlaces || a.Display.Verbosity > 0 {
				line += fmt.Sprintf("\n%54s%s", "", pos)
			}
		}
		a.Display.Print("", line)
	}
}
