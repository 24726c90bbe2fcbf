package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/record"
	"github.com/muster/muster/internal/run/exit"
)

// importRuns takes the URL from the settings alone, since any account can read a command line.
func (h *history) importRuns(cmd *cobra.Command, args []string) error {
	options := record.OptionsFrom(h.Config)
	local := record.Options{Path: options.Path}
	if len(args) > 0 {
		local.Path = args[0]
	}
	switch {
	case options.URL == "" || strings.Contains(local.Path, ":/"):
		return exit.Optionsf("Name the PostgreSQL database in MUSTER_RECORD_URL, or in record_url under [muster]. The operand is a SQLite file.")
	case !local.Exists():
		return exit.Optionsf("There is no record at %s.", local.Path)
	}
	from, err := record.Open(local)
	if err != nil {
		return err
	}
	defer from.Close()
	return h.reading(func([]string) error {
		n, err := h.store.Import(from)
		if err != nil {
			return err
		}
		return h.answer(n, func() string {
			text := fmt.Sprintf("Copied %s from %s to %s, which already had the other %d.", diag.Counted(n.Copied, "run"), from, h.store, n.Present)
			if n.Present == 0 {
				text = fmt.Sprintf("Copied %s from %s to %s.", diag.Counted(n.Copied, "run"), from, h.store)
			}
			if n.Open > 0 {
				text += fmt.Sprintf("\nLeft %s still going. Import again later.", diag.Counted(n.Open, "run"))
			}
			return text
		})
	})(cmd, args)
}
