// Package standing works out how each host of a fleet stands: its last outcome, whether it is failing or has drifted, in
// what, and since when. It takes in what runs and schedules' plans have seen, and stores nothing: the record does that.
package standing

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/output/runresult"
)

// Host is how one host stands.
type Host struct {
	Name string `json:"host"`
	// Last is the latest run of playbooks or scheduled plan that came to the host. It is nil where only others have.
	Last *Entry `json:"last,omitempty"`
	// FailingSince is zero unless the latest outcome that was certain is a failure, or some schedule's is.
	FailingSince time.Time `json:"failing_since,omitzero"`
	// DriftedSince is zero unless some schedule has found drift.
	DriftedSince time.Time `json:"drifted_since,omitzero"`
	Watches      []*Watch  `json:"schedules,omitempty"`
}

// Failing reports whether the host is.
func (h *Host) Failing() bool { return !h.FailingSince.IsZero() }

// Drifted reports whether the host has.
func (h *Host) Drifted() bool { return !h.DriftedSince.IsZero() }

// DriftedTasks counts the tasks in which it has, over all schedules.
func (h *Host) DriftedTasks() (n int) {
	for _, w := range h.Watches {
		n += len(w.Drift) + w.MoreDrift
	}
	return n
}

// Compared reports whether a schedule has ever compared the host with a whole playbook. If not, nobody knows its drift.
func (h *Host) Compared() bool {
	return slices.ContainsFunc(h.Watches, func(w *Watch) bool { return !w.Compared.IsZero() })
}

// Source names a schedule. Its zero value stands for all runs that belong to none.
type Source struct {
	// Project is the folder that the schedule's server was given.
	Project  string `json:"project,omitempty"`
	Schedule string `json:"schedule,omitempty"`
}

// Watch is what one schedule knows of a host.
type Watch struct {
	Source
	// Failure is that of its latest certain outcome, if that was one.
	Failure *Failure `json:"failure,omitempty"`
	// Compared is when a plan last came to its end on the host, and Uncompared how many tasks that plan could not compare.
	Compared   time.Time `json:"compared,omitzero"`
	Uncompared int       `json:"uncompared_tasks,omitempty"`
	// Drift has the first tasks that would change something, and MoreDrift counts the others.
	Drift     []Drift `json:"drift,omitempty"`
	MoreDrift int     `json:"more_drift,omitempty"`
}

// Failure is why a host failed, or could not be reached.
type Failure struct {
	Task    string `json:"task,omitempty"`
	Message string `json:"message,omitempty"`
}

// Drift is a task that would change a host.
type Drift struct {
	Task    string   `json:"task"`
	Place   string   `json:"place,omitempty"`
	Changes []string `json:"changes,omitempty"`
	// Since is when a plan first found it.
	Since time.Time `json:"since"`
}

// Kind is what came to a host.
type Kind string

// The kinds. A check and an ad-hoc command are in a host's history, and leave its standing alone: their failure is as
// often an answer as a fault.
const (
	Plan  Kind = "plan"
	Run   Kind = "run"
	Check Kind = "check"
	Adhoc Kind = "adhoc"
)

// Occasion is a run or a plan.
type Occasion struct {
	Kind Kind      `json:"kind"`
	At   time.Time `json:"at"`
	Source
	// What names the playbooks, or the command.
	What string `json:"what"`
	Run  string `json:"run,omitempty"`
	// By is who approved or started a run.
	By string `json:"by,omitempty"`
}

// Entry is what an occasion came to on a host. In a history, it stands for a row of those that were alike and changed nothing.
type Entry struct {
	Occasion
	Outcome runresult.Outcome `json:"outcome"`
	Failure *Failure          `json:"failure,omitempty"`
	// Changed counts the tasks that changed something, or in a plan would. Tasks names the first of a plan's.
	Changed int      `json:"changed,omitempty"`
	Tasks   []string `json:"tasks,omitempty"`
	// Earlier counts the others of the row, which began at First.
	Earlier int       `json:"earlier,omitempty"`
	First   time.Time `json:"first,omitzero"`
}

// Totals count a fleet's hosts. One may be both failing and drifted.
type Totals struct {
	Hosts   int `json:"hosts"`
	Failing int `json:"failing"`
	Drifted int `json:"drifted"`
	// InOrder are neither, by a plan's word. Unwatched are neither, and no plan has compared them.
	InOrder   int `json:"in_order"`
	Unwatched int `json:"unwatched"`
}

// Count adds a fleet up.
func Count(hosts []*Host) Totals {
	t := Totals{Hosts: len(hosts)}
	for _, h := range hosts {
		if h.Failing() {
			t.Failing++
		}
		switch {
		case h.Drifted():
			t.Drifted++
		case h.Failing():
		case h.Compared():
			t.InOrder++
		default:
			t.Unwatched++
		}
	}
	return t
}

// Sort puts the failing hosts first, then those that have drifted, each by name.
func Sort(hosts []*Host) {
	rank := func(h *Host) int { return slices.Index([]bool{h.Failing(), h.Drifted(), true}, true) }
	slices.SortFunc(hosts, func(a, b *Host) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Name, b.Name)) })
}
