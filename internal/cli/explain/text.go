package explain

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/output/console"
)

// Text lays the answer out for people.
func (a *Answer) Text() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, play := range a.Plays {
		heading := a.Variable + " on " + a.hosts()
		if play.File != "" {
			heading += ", in the play " + play.label()
		}
		for i, scope := range play.Scopes {
			if i > 0 {
				heading = "but in the task " + scope.Tasks[0].label()
				if more := len(scope.Tasks) - 1; more > 0 {
					heading += fmt.Sprintf(" and %d more", more)
				}
			}
			fmt.Fprintf(table, "%s: %s\n", heading, scope.verdict())
			for j, d := range scope.Definitions {
				d.writeRow(table, []string{"wins", "loses"}[min(j, 1)])
			}
		}
		if len(play.Later) > 0 {
			fmt.Fprintln(table, "the run may also set it:")
		}
		for _, d := range play.Later {
			d.writeRow(table, "later")
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	return strings.TrimSpace(text.String() + a.Hint)
}

func (a *Answer) hosts() string {
	if len(a.Hosts) > 1 {
		return fmt.Sprintf("%d hosts (%s)", len(a.Hosts), console.Listed(a.Hosts))
	}
	return a.Host + strings.Join(a.Hosts, "")
}

func (s Scope) verdict() string {
	switch {
	case len(s.Definitions) == 0:
		return "not defined before the run"
	case s.Missing:
		return "the variable has no such key"
	case s.Error != "":
		return "cannot be evaluated before the run: " + s.Error
	}
	return string(s.Value)
}

func (p Place) label() string {
	return strings.TrimSpace(fmt.Sprintf("%s (%s)", p.Name, where(p.File, p.Line)))
}

func (d Definition) writeRow(table *tabwriter.Writer, verb string) {
	kind := d.Kind
	if d.Group != "" && !strings.HasSuffix(kind, "/"+d.Group) {
		kind += " of " + d.Group
	}
	if d.Missing {
		d.Value = []byte("(no such key)")
	}
	fmt.Fprintf(table, "  %s\t%2d %s\t%s\t%s\n", verb, d.Level, kind, cmp.Or(where(d.File, d.Line), "-"), d.Value)
}

// where shortens the path of a file under the working folder.
func where(file string, line int) string {
	if dir, err := os.Getwd(); err == nil {
		file = strings.TrimPrefix(file, dir+string(filepath.Separator))
	}
	return diag.Pos{File: file, Line: line}.String()
}
