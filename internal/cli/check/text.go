package check

import (
	"fmt"
	"strings"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
)

// Print shows the findings, then what the project uses, and last the counts.
func (r *Report) Print(d *console.Display) {
	colors := map[Level]string{Error: d.Palette.Error, Warning: d.Palette.Warn}
	for _, f := range r.Findings() {
		line := fmt.Sprintf("%s: %s [%s]", f.Level, strings.ReplaceAll(f.Message, "\n", "\n    "), f.Rule)
		if f.File != "" {
			line = f.String() + ": " + line
		}
		if d.Print(colors[f.Level], line); f.Hint != "" {
			d.Print("", "    "+strings.ReplaceAll(f.Hint, "\n", "\n    "))
		}
	}
	if len(r.findings) > 0 {
		d.Print("", "")
	}
	printUses(d, "Needs the Python bridge", r.uses(r.Bridged), true)
	printUses(d, "Runs natively", r.uses(r.Native), d.Verbosity > 0)
	d.Print("", fmt.Sprintf("Read %d playbooks, %d roles and %d tasks.", r.Playbooks, r.Roles, r.Tasks))
	if len(r.Sealed) > 0 {
		d.Print("", "Not read, for want of a vault password: "+console.Listed(r.sealed()))
	}
	switch errors, warnings := r.Count(Error), r.Count(Warning); {
	case errors > 0:
		d.Print(d.Palette.Error, diag.Counted(errors, "error")+" and "+diag.Counted(warnings, "warning")+".")
	case warnings > 0:
		d.Print(d.Palette.Warn, "No errors, and "+diag.Counted(warnings, "warning")+".")
	default:
		d.Print(d.Palette.OK, "Nothing was found that cannot run.")
	}
}

// printUses lists names by their kind, with how often each is used. Without places, a kind takes one line.
func printUses(d *console.Display, heading string, uses []Use, withPlaces bool) {
	if len(uses) == 0 {
		return
	}
	d.Print(d.Palette.Included, fmt.Sprintf("%s (%d):", heading, len(uses)))
	var text strings.Builder
	for i, use := range uses {
		switch {
		case withPlaces:
			fmt.Fprintf(&text, "\n  %-7s %-36s %4d×  %s", use.Kind, use.Name, len(use.Places), use.Places[0])
			for _, place := range use.Places[1:] {
				if d.Verbosity > 0 {
					fmt.Fprintf(&text, "\n%54s%s", "", place)
				}
			}
		case i == 0 || uses[i-1].Kind != use.Kind:
			fmt.Fprintf(&text, "\n  %-7s %s", use.Kind, use.Name)
		default:
			text.WriteString(", " + use.Name)
		}
	}
	d.Print("", text.String()[1:])
	d.Print("", "")
}
