package console

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

// The lines that muster adds to Ansible's. Each is indented, and starts with no word that Ansible's lines start with.

// How many names or reasons a line lists, and how many tasks a summary does, before it counts the rest.
const (
	maxListed = 8
	maxTasks  = 10
)

// note writes one added line under a result.
func (c *Console) note(color, text string) {
	if text != "" {
		c.Print(color, "    "+OneLine(text))
	}
}

// whyChanged gives the reasons of a change.
func whyChanged(r *event.Result) string {
	var reasons []string
	for _, change := range r.Changes {
		reasons = append(reasons, change.String())
	}
	switch {
	case r.NoLog:
		return ""
	case !taskresult.OnlyRan(r.Changes):
		return "why: " + Listed(reasons)
	case r.Evidence == taskresult.Claimed:
		return "why: it ran, and nothing was compared"
	}
	return "why: it ran"
}

func whereFailed(r *event.Result) string {
	f := r.Failure
	if f == nil || f.Stage == "" {
		return ""
	}
	text := fmt.Sprintf("stage: %s, on the %s", f.Stage, f.Stage.Machine())
	if pos := f.Pos.Or(r.Task.Pos); pos.Known() {
		text += ", at " + pos.Short()
	}
	return text
}

// summary says, under the recap, how much the run has shown.
func (c *Console) summary() {
	t, p := c.Tally, c.Palette
	c.Banner("EVIDENCE")
	c.Print("", fmt.Sprintf("  %d verified, %d judged, %d only claimed, %d without asking a host",
		t.Evidence[taskresult.Verified], t.Evidence[taskresult.Judged], t.Evidence[taskresult.Claimed], t.Evidence[taskresult.None]))
	uncontacted := t.Uncontacted()
	unverified := slices.DeleteFunc(t.Unverified(), func(host string) bool {
		_, said := slices.BinarySearch(uncontacted, host)
		return said
	})
	for _, line := range []struct {
		label string
		names []string
	}{{"never contacted", uncontacted}, {"nothing verified on", unverified}, {"no host matched the play", t.Unmatched}} {
		if len(line.names) > 0 {
			c.Print(p.Warn, "  "+line.label+": "+OneLine(Listed(line.names)))
		}
	}
	for _, line := range slices.Concat(t.Ignored.Lines("failure ignored: "), t.Rescued.Lines("failure rescued: ")) {
		c.Print(p.Warn, line)
	}
	c.Print("", "")
}

// Lines gives an indented line for each of the first few tasks.
func (f *Findings) Lines(label string) []string {
	var lines []string
	for _, finding := range f.List[:min(len(f.List), maxTasks)] {
		line := label + strconv.Quote(finding.Task.Title) + " on " + Listed(finding.Hosts)
		if pos := finding.Task.Pos; pos.Known() {
			line += " (" + pos.Short() + ")"
		}
		lines = append(lines, "  "+OneLine(line))
	}
	if rest := len(f.List) - maxTasks; rest > 0 {
		lines = append(lines, fmt.Sprintf("  %s%d more tasks", label, rest))
	}
	return lines
}

// Listed joins the first few of some names, and counts the rest.
func Listed(names []string) string {
	if rest := len(names) - maxListed; rest > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), rest)
	}
	return strings.Join(names, ", ")
}
