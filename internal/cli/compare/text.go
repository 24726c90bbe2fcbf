package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
)

// Show prints the report. Under -v it has what was set apart in full, and each task that was not compared.
func (r *Report) Show(d *console.Display) {
	if len(r.Differences) > 0 {
		d.Banner("DIFFERENCES")
		showFindings(d, d.Palette.Error, r.Differences)
	}
	if len(r.SetApart) > 0 {
		if d.Banner("SET APART"); d.Verbosity > 0 {
			showFindings(d, d.Palette.Skip, r.SetApart)
		} else {
			r.showReasons(d)
		}
	}
	if len(r.NotCompared)+len(r.Callbacks) > 0 {
		d.Banner("NOT COMPARED")
		if r.showGaps(d); len(r.Callbacks) > 0 {
			d.Print("", "callbacks that neither side ran: "+console.OneLine(strings.Join(r.Callbacks, ", ")))
		}
	}
	d.Banner("COMPARISON")
	for _, side := range []struct {
		name string
		Side
	}{{"ansible-core", r.Ansible}, {"muster", r.Muster}} {
		if d.Print("", fmt.Sprintf("%s %s: %.2f s", side.name, side.Version, side.Seconds)); side.Stopped != "" {
			d.Print(d.Palette.Error, "  stopped early: "+console.OneLine(side.Stopped))
		}
	}
	color, verdict := d.Palette.Error, diag.Counted(len(r.Differences), "difference")
	switch {
	case !r.Differs():
		color, verdict = d.Palette.OK, "no difference"
	case len(r.Differences) == 0:
		verdict = "only one side came to its end"
	}
	d.Print(color, fmt.Sprintf("%s on %s compared: %s", diag.Counted(r.Compared, "result"), diag.Counted(r.Hosts, "host"), verdict))
}

func (p Place) String() string {
	return console.OneLine(fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Task))
}

func showFindings(d *console.Display, color string, findings []*Finding) {
	for i, f := range findings {
		if i == 0 || f.Place != findings[i-1].Place {
			d.Print(color, f.String())
		}
		what := strings.TrimSpace(string(f.Kind) + " " + f.Field)
		if f.Item > 0 {
			what += fmt.Sprintf(", item %d", f.Item)
		}
		if f.Label != "" {
			what += " (" + f.Label + ")"
		}
		if what += ", on " + console.Listed(f.Hosts); f.Reason != "" {
			what += ": " + f.why()
		}
		d.Print("", "  "+console.OneLine(what))
		if f.Hidden != "" {
			d.Print("", "    both values are hidden: "+f.Hidden)
			continue
		}
		const under = "\n             "
		d.Print(d.Palette.DiffRemove, "    ansible: "+strings.ReplaceAll(f.Ansible, "\n", under))
		d.Print(d.Palette.DiffAdd, "    muster:  "+strings.ReplaceAll(f.Muster, "\n", under))
	}
}

func (f *Finding) why() string {
	if f.Page == "" {
		return f.Reason
	}
	return f.Reason + " (" + f.Page + ")"
}

func (r *Report) showReasons(d *console.Display) {
	counts := map[string]int{}
	for _, f := range r.SetApart {
		counts[f.why()]++
	}
	for _, why := range commonestFirst(counts) {
		d.Print("", fmt.Sprintf("%d × %s", counts[why], why))
	}
	d.Print("", "-v shows each.")
}

func (r *Report) showGaps(d *console.Display) {
	for _, kind := range []struct {
		cause Cause
		text  string
		// always is true of the gaps whose tasks are named without -v.
		always bool
	}{
		{GapCheckMode, "skipped by check mode, of which only the arguments were compared", false},
		{GapRanOnce, "under check_mode: false, which Ansible ran for real. muster took its answers, and saw the hosts as they were afterwards", true},
		{GapDiff, "without a diff to compare: under no_log or diff: false, binary or large", false},
		{GapFailed, "failed on both sides, so the later tasks of those hosts did not run", true},
		{GapUnreachable, "on hosts that neither side reached", true},
	} {
		gaps := slices.DeleteFunc(slices.Clone(r.NotCompared), func(g *Gap) bool { return g.Cause != kind.cause })
		total, modules := 0, map[string]int{}
		for _, g := range gaps {
			total, modules[g.module] = total+g.Results, modules[g.module]+g.Results
		}
		if total == 0 {
			continue
		}
		d.Print("", diag.Counted(total, "result")+" "+kind.text+":")
		if !kind.always && d.Verbosity == 0 {
			names := commonestFirst(modules)
			for i, name := range names {
				names[i] = fmt.Sprintf("%d %s", modules[name], name)
			}
			d.Print("", "  "+console.OneLine(strings.Join(names, ", ")))
			continue
		}
		for _, g := range gaps {
			d.Print("", "  "+g.String()+", on "+console.OneLine(console.Listed(g.Hosts)))
		}
	}
}

func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}
