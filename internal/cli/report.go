package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/base/atomicfile"
	"github.com/muster/muster/internal/output/page"
)

func reportCommand(a *app) *cobra.Command {
	h := &history{app: a}
	var path string
	cmd := &cobra.Command{
		Use: "report [RUN]", Short: "Write a recorded run as one HTML page (default: the last)", Args: cobra.MaximumNArgs(1),
		RunE: h.reading(func(args []string) error { return h.report(args, path) }),
	}
	cmd.Flags().StringVarP(&path, "output", "o", "", "the `file` to write, or - for standard output (default muster-RUN.html)")
	return cmd
}

func (h *history) report(args []string, path string) error {
	run, err := h.find(args)
	if err != nil {
		return err
	}
	html, err := page.Report(h.store, run)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err = h.Stdout.Write(html)
		return err
	}
	path = cmp.Or(path, "muster-"+run.ID+".html")
	if err := atomicfile.ReplacePlain(path, html); err != nil {
		return err
	}
	h.Display.Print("", path)
	return nil
}
