package standing

import (
	"fmt"
	"slices"

	"github.com/muster/muster/internal/base/shorten"
	"github.com/muster/muster/internal/output/planreport"
	"github.com/muster/muster/internal/output/runresult"
)

// The most that is kept of a host: tasks of one schedule's drift, changes of each, tasks named in an entry, and bytes of a text.
const maxDrift, maxChanges, maxNamed, maxText = 50, 5, 5, 300

// Sighting is what an occasion has seen of its targets. Its texts must be masked.
type Sighting struct {
	Occasion
	Hosts map[string]*Seen
}

// Seen is what was seen of one host.
type Seen struct {
	Outcome runresult.Outcome
	Failure *Failure
	// Finished says that it came to the playbook's end.
	Finished bool
	// Changed is as in an [Entry].
	Changed int

	// Drift and Uncompared are a plan's. Pending says that the plan is about to be applied, and so its outcome is not yet the host's.
	Drift      []Drift
	Uncompared int
	Pending    bool
}

// NewSighting starts from how an occasion ended.
func NewSighting(o Occasion, targets []runresult.Target, unfinished []runresult.Unfinished) *Sighting {
	o.What = clip(o.What)
	s := &Sighting{o, make(map[string]*Seen, len(targets))}
	for _, t := range targets {
		s.Hosts[t.Host] = &Seen{Outcome: t.Outcome, Finished: t.Outcome == runresult.Successful}
		if o.Kind != Plan {
			s.Hosts[t.Host].Changed = t.Counts.Changed
		}
	}
	for _, u := range unfinished {
		if seen := s.Hosts[u.Host]; seen != nil {
			seen.Finished = false
		}
	}
	return s
}

func (s *Seen) failed() bool {
	return s.Outcome == runresult.Failed || s.Outcome == runresult.Unreachable
}

// Fail gives a host that failed its reason. The last one counts, since an earlier one may have been rescued.
func (s *Sighting) Fail(host, task, message string) {
	if seen := s.Hosts[host]; seen != nil && seen.failed() {
		seen.Failure = &Failure{clip(task), clip(message)}
	}
}

// AddReport takes in a plan's report. A task has drifted if it was compared and differs as things stand. One that could not
// be compared has not, nor has a handler, which only follows from the others.
func (s *Sighting) AddReport(report *planreport.Report) {
	for _, task := range report.Tasks {
		for _, g := range task.Groups {
			fails := g.Kind == planreport.Fails && !g.Excused
			differs := !fails && (g.Kind == planreport.Certain || g.Kind != planreport.Unknown && len(g.Changes) > 0)
			drift := Drift{Task: clip(task.Name), Place: clip(fmt.Sprintf("%s:%d", task.File, task.Line)), Changes: clipAll(g.Changes), Since: s.At}
			for _, host := range g.Hosts {
				switch seen := s.Hosts[host]; {
				case fails:
					s.Fail(host, task.Name, g.Reason)
				case seen == nil, task.Handler:
				case differs:
					if seen.Changed++; len(seen.Drift) < maxDrift {
						seen.Drift = append(seen.Drift, drift)
					}
				case g.Kind == planreport.Unknown:
					seen.Uncompared++
				}
			}
		}
	}
}

func clipAll(changes []string) []string {
	kept := slices.Clone(changes[:min(len(changes), maxChanges)])
	for i := range kept {
		kept[i] = clip(kept[i])
	}
	if more := len(changes) - len(kept); more > 0 {
		kept = append(kept, fmt.Sprintf("and %d more", more))
	}
	return kept
}

func clip(text string) string { return shorten.To(text, maxText, "…") }
