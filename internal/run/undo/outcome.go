package undo

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/muster/muster/internal/host/journal"
	"github.com/muster/muster/internal/output/console"
)

// Outcome is what becomes of a host.
type Outcome struct {
	// Done and Left name what is taken back or done again, and what is not. A name may be a secret of the run, which
	// only that run could mask, so they are for the operator and never for the record.
	Done, Left []string
	// Restored counts things. Conflicts are those that have changed since or can no longer be had, and Failures the rest.
	Restored, Conflicts, Failures int
	// Connection is the kind by which the host was asked, if it was.
	Connection string
	// Err is why the host as a whole was not dealt with.
	Err error
}

// Outcomes has them by host.
type Outcomes map[string]*Outcome

func (all Outcomes) of(host string) *Outcome {
	if all[host] == nil {
		all[host] = &Outcome{}
	}
	return all[host]
}

// add tells of each thing once, by its earliest step, and folds what is in a folder that goes or comes back as a whole.
func (o *Outcome) add(where string, items []*journal.Item) {
	net, stuck := map[string]*journal.Item{}, map[string]bool{}
	for _, i := range items {
		switch i.Verdict {
		case journal.Restore:
			if earlier := net[i.Subject]; earlier == nil || !strings.Contains(i.Do, "attributes") {
				net[i.Subject] = i
			}
		case journal.Conflict, journal.Failed, journal.Lost:
			if !stuck[i.Subject] || i.Subject == "" {
				stuck[i.Subject] = true
				o.addLeft(where, i)
			}
		}
	}
	inside, folded := map[*journal.Item]int{}, map[*journal.Item]bool{}
	for subject, i := range net {
		top := i
		for dir := path.Dir(subject); net[dir] != nil && !stuck[dir] && net[dir].Do == i.Do && i.Do != "restore" && dir != top.Subject; dir = path.Dir(dir) {
			top = net[dir]
		}
		if top != i && !stuck[subject] {
			inside[top], folded[i] = inside[top]+1, true
		}
	}
	for _, i := range items {
		restored := net[i.Subject] == i && !stuck[i.Subject]
		if restored {
			o.Restored++
		}
		if line := where + console.Printable(console.OneLine(i.String())); i.Verdict == journal.Repeat {
			o.Done = append(o.Done, "then "+line)
		} else if restored && inside[i] > 0 {
			o.Done = append(o.Done, fmt.Sprintf("%s, and %d in it", line, inside[i]))
		} else if restored && !folded[i] {
			o.Done = append(o.Done, line)
		}
	}
}

func (o *Outcome) addLeft(where string, i *journal.Item) {
	label := map[journal.Verdict]string{journal.Conflict: "conflict: ", journal.Failed: "failed: ", journal.Lost: "cannot take back "}[i.Verdict]
	if line := where + label + console.Printable(console.OneLine(i.String())); i.Subject != "" || !slices.Contains(o.Left, line) {
		o.Left = append(o.Left, line)
	}
	if i.Verdict == journal.Failed {
		o.Failures++
	} else if i.Subject != "" {
		o.Conflicts++
	}
}

// Text shows some lines of each outcome, once for all the hosts that have the same.
func (all Outcomes) Text(lines func(*Outcome) []string) string {
	var texts []string
	hosts := map[string][]string{}
	for _, host := range slices.Sorted(maps.Keys(all)) {
		if text := strings.Join(lines(all[host]), "\n  "); text != "" {
			if hosts[text] = append(hosts[text], host); len(hosts[text]) == 1 {
				texts = append(texts, text)
			}
		}
	}
	for i, text := range texts {
		texts[i] = strings.Join(hosts[text], ", ") + ":\n  " + text
	}
	return strings.Join(texts, "\n")
}
