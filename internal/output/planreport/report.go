// Package planreport shows a plan, grouped by change and not by host: as text, JSON, Markdown and a page.
package planreport

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/muster/muster/internal/base/diag"
)

// Schema names the JSON form of a [Report].
const Schema = "muster_plan_report_v1"

// Kind is how much a plan knows of a task on a host.
type Kind string

// The kinds, in the order in which they are shown.
const (
	Fails   Kind = "fails"   // it is certain to fail
	Certain Kind = "certain" // it makes these changes
	Likely  Kind = "likely"  // it would make these, perhaps none, if nothing unknown comes between
	Unknown Kind = "unknown" // it is known only when applied
)

// Outcome is what a task comes to on a host.
type Outcome struct {
	Kind Kind `json:"kind"`
	// Reason is why it fails, or why it is not certain. Excused says that the failure will be ignored.
	Reason  string   `json:"reason,omitempty"`
	Excused bool     `json:"ignored,omitempty"`
	Changes []string `json:"changes,omitempty"`
	Diff    string   `json:"diff,omitempty"`
}

// Group is the hosts on which a task has one outcome.
type Group struct {
	Outcome
	Hosts []string `json:"hosts"`
}

// Task is one task or handler, with its outcomes, the most common first.
type Task struct {
	Name    string   `json:"name"`
	File    string   `json:"file"`
	Line    int      `json:"line"`
	Handler bool     `json:"handler,omitempty"`
	Groups  []*Group `json:"groups"`
}

// Totals count tasks, once for each host.
type Totals struct {
	Hosts   int `json:"hosts"`
	Certain int `json:"certain"`
	Likely  int `json:"likely"`
	Unknown int `json:"unknown"`
	// Failures leaves out those that are ignored.
	Failures int `json:"failures"`
	// Affected is how many hosts have any of these.
	Affected int `json:"affected_hosts"`
}

// Report is a plan. What is certain to change nothing is not in it.
type Report struct {
	Schema string   `json:"schema"`
	Hosts  []string `json:"hosts"`
	Tasks  []*Task  `json:"tasks"`
	Totals Totals   `json:"totals"`
	// Ran names the tasks that were really run, on their author's word that they only read.
	Ran []string `json:"ran,omitempty"`

	tasks    map[string]*Task
	groups   map[string]*Group
	affected map[string]bool
}

// New starts the report on a plan for some hosts.
func New(hosts []string) *Report {
	return &Report{Schema: Schema, Hosts: hosts, Tasks: []*Task{}, tasks: map[string]*Task{}, groups: map[string]*Group{}, affected: map[string]bool{}}
}

// Add takes the outcome of a task on a host that has come to it for the turn-th time.
func (r *Report) Add(task Task, turn int, host string, o Outcome) {
	key := fmt.Sprintf("%q %d %q %d", task.File, task.Line, task.Name, turn)
	if r.tasks[key] == nil {
		r.tasks[key], r.Tasks = &task, append(r.Tasks, &task)
	}
	same := fmt.Sprintf("%s %#v", key, o)
	if r.groups[same] == nil {
		r.groups[same] = &Group{Outcome: o}
		r.tasks[key].Groups = append(r.tasks[key].Groups, r.groups[same])
	}
	if r.groups[same].Hosts = append(r.groups[same].Hosts, host); !o.Excused || len(o.Changes) > 0 {
		r.affected[host] = true
	}
	switch o.Kind {
	case Certain:
		r.Totals.Certain++
	case Likely:
		r.Totals.Likely++
	case Unknown:
		r.Totals.Unknown++
	case Fails:
		if !o.Excused {
			r.Totals.Failures++
		} else if len(o.Changes) > 0 {
			r.Totals.Certain++
		}
	}
}

// Finish puts the report in order.
func (r *Report) Finish() {
	r.Totals.Hosts, r.Totals.Affected = len(r.Hosts), len(r.affected)
	for _, task := range r.Tasks {
		for _, g := range task.Groups {
			slices.Sort(g.Hosts)
		}
		slices.SortFunc(task.Groups, func(a, b *Group) int {
			return cmp.Or(len(b.Hosts)-len(a.Hosts), strings.Compare(a.Hosts[0], b.Hosts[0]))
		})
	}
}

// Empty reports whether applying the plan is certain to change nothing.
func (r *Report) Empty() bool { return r.Totals.Certain+r.Totals.Likely+r.Totals.Unknown == 0 }

// Summary is the report in one line.
func (r *Report) Summary() string {
	if len(r.Ran) > 0 {
		return fmt.Sprintf("%s To find that out, %s marked as only reading ran: %s.", r.totals(), diag.Counted(len(r.Ran), "task"), strings.Join(r.Ran, "; "))
	}
	return r.totals()
}

func (r *Report) totals() string {
	t := r.Totals
	if r.Empty() && t.Failures == 0 {
		return "No changes, on " + diag.Counted(t.Hosts, "host") + "."
	}
	parts := []string{diag.Counted(t.Certain, "certain change")}
	if t.Likely+t.Unknown > 0 {
		parts = append(parts, diag.Counted(t.Likely+t.Unknown, "step")+" known only when applied")
	}
	if t.Failures > 0 {
		parts = append(parts, diag.Counted(t.Failures, "failure"))
	}
	return fmt.Sprintf("Plan: %s, on %d of %s.", strings.Join(parts, ", "), t.Affected, diag.Counted(t.Hosts, "host"))
}

// maxNamed is how many hosts are named in a line.
const maxNamed = 4

// Heading says which hosts the group has, and how much is known of it.
func (g *Group) Heading() string {
	where := "on " + strings.Join(g.Hosts, ", ")
	if len(g.Hosts) > maxNamed {
		where = "on " + diag.Counted(len(g.Hosts), "host")
	}
	switch {
	case g.Kind == Certain:
		return "~ " + where
	case g.Kind == Fails && g.Excused:
		return "! " + where + ", fails, which is ignored: " + g.Reason
	case g.Kind == Fails:
		return "! " + where + ", fails: " + g.Reason
	case g.Kind == Likely && len(g.Changes) > 0:
		return "? " + where + ", known only when applied: " + g.Reason + ". As things stand:"
	}
	return "? " + where + ", known only when applied: " + g.Reason
}

// Title is the task's name, with a mark if it is a handler.
func (t *Task) Title() string {
	if t.Handler {
		return "handler: " + t.Name
	}
	return t.Name
}

// Place is the task's file and line, from the working folder.
func (t *Task) Place() string {
	dir, _ := os.Getwd() // without one the path stays whole
	return fmt.Sprintf("%s:%d", strings.TrimPrefix(t.File, dir+"/"), t.Line)
}
