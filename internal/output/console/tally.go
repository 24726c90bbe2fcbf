package console

import (
	"maps"
	"slices"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Tally is a sink that keeps what a recap leaves out. The zero Tally is ready for use.
type Tally struct {
	// Evidence counts the tasks that ended ok or changed, on all hosts, by how much each proves.
	Evidence [taskresult.Verified + 1]int
	// Changed, Ignored and Rescued list tasks in the order of their first such result.
	Changed, Ignored, Rescued Findings
	// Unmatched names the plays whose pattern selected no host.
	Unmatched []string

	targeted, contacted, verified map[string]bool
	play                          string
}

// Finding is a task with the hosts on which it ended in a certain way.
type Finding struct {
	Task  *event.TaskStart
	Hosts []string
}

// Findings has one entry for each task.
type Findings struct {
	List   []*Finding
	byTask map[int]*Finding
}

func (f *Findings) add(r *event.Result) {
	if f.byTask == nil {
		f.byTask = map[int]*Finding{}
	}
	finding := f.byTask[r.Task.ID]
	if finding == nil {
		finding = &Finding{Task: r.Task}
		f.byTask[r.Task.ID], f.List = finding, append(f.List, finding)
	}
	finding.Hosts = append(finding.Hosts, r.Host)
}

// Emit implements [event.Sink].
func (t *Tally) Emit(e event.Event) {
	if t.targeted == nil {
		t.targeted, t.contacted, t.verified = map[string]bool{}, map[string]bool{}, map[string]bool{}
	}
	switch e := e.(type) {
	case *event.PlayStart:
		t.play = e.Name
		if len(e.Hosts) > 0 && len(e.Selected) > 0 && e.Hosts[0] != e.Selected[0] {
			break // the first batch has told of all
		}
		for _, host := range e.Selected {
			t.targeted[host] = true
		}
	case *event.NoHostsMatched:
		t.Unmatched = append(t.Unmatched, t.play)
	case *event.Result:
		t.result(e)
	}
}

func (t *Tally) result(r *event.Result) {
	succeeded := r.State == taskresult.OK || r.State == taskresult.Changed
	if machine := r.Machine(); !r.Looped { // the items of a loop may each have run elsewhere
		if r.Connection != "" && r.State != taskresult.Unreachable {
			t.contacted[machine] = true
		}
		if succeeded && r.Evidence == taskresult.Verified {
			t.verified[machine] = true
		}
	}
	switch {
	case r.Item != nil:
	case r.Ignored:
		t.Ignored.add(r)
	case r.Rescued:
		t.Rescued.add(r)
	case succeeded:
		t.Evidence[r.Evidence]++
	}
	// The recap counts an ignored failure as a change too.
	if r.Item == nil && (r.State == taskresult.Changed || r.Ignored && r.Values.At("changed") == true) {
		t.Changed.add(r)
	}
}

// Uncontacted lists the hosts that a play selected and on which nothing ran.
func (t *Tally) Uncontacted() []string {
	return t.hosts(func(host string) bool { return !t.contacted[host] })
}

// Unverified lists the hosts that a play selected and on which no state was compared with its declaration.
func (t *Tally) Unverified() []string {
	return t.hosts(func(host string) bool { return !t.verified[host] })
}

func (t *Tally) hosts(keep func(host string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.targeted)), func(host string) bool { return !keep(host) })
}
