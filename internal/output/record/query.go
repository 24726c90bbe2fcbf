package record

import (
	"cmp"
	"iter"
	"slices"

	"github.com/muster/muster/internal/output/runresult"
)

// Verdict is the state as the recap counts it.
func (d *Detail) Verdict() string { return d.State.Verdict(d.Ignored, d.Rescued) }

// Row is a cell with all that it refers to.
type Row struct {
	Host string `json:"host"`
	Play string `json:"play"`
	Task string `json:"task"`
	// TaskPlace is where the task is written.
	TaskPlace string  `json:"task_place,omitempty"`
	Seconds   float64 `json:"seconds"`
	*Detail
	// Machine is where the stage of a failure happens: host or controller.
	Machine string `json:"machine,omitempty"`
}

// Rows yields the cells of a whole journal, task by task.
func (j *Journal) Rows() iter.Seq[Row] {
	cells := slices.Clone(j.Cells)
	slices.SortFunc(cells, func(a, b Cell) int { return cmp.Or(a.Task-b.Task, a.Host-b.Host) })
	return func(yield func(Row) bool) {
		for _, c := range cells {
			task := &j.Tasks[c.Task]
			row := Row{
				Host: j.Hosts[c.Host], Play: j.Plays[task.Play].Name, Task: task.Name, TaskPlace: task.Place,
				Seconds: float64(c.Took) / 1e6, Detail: &j.Details[c.Detail],
			}
			if row.Stage != "" {
				row.Machine = row.Stage.Machine()
			}
			if !yield(row) {
				return
			}
		}
	}
}

// Retry returns the hosts that an ended run left unfinished. Of a run from before that was kept, it returns all but the
// successful targets, and but those that a run which succeeded had no work for.
func Retry(run *Info) []string {
	hosts, r := []string{}, run.Result
	if run.Request.Options != nil {
		for _, u := range r.Unfinished {
			hosts = append(hosts, u.Host)
		}
		return hosts
	}
	for _, t := range r.Targets {
		if t.Outcome != runresult.Successful && (t.Outcome != runresult.NotStarted || r.Status != runresult.StatusSucceeded) {
			hosts = append(hosts, t.Host)
		}
	}
	return hosts
}

// Difference is something that ended one way in a run and another way in a later one, for some hosts. A side is
// "absent" where that run has nothing for them.
type Difference struct {
	// Play and Task are empty where the difference is in the targets' outcomes.
	Play   string   `json:"play,omitempty"`
	Task   string   `json:"task,omitempty"`
	Before string   `json:"before"`
	After  string   `json:"after"`
	Hosts  []string `json:"hosts"`
}

// verdictOf is how something ended on a host. Tasks are matched by name, since lines move between runs, and nth tells
// apart those of one name.
type verdictOf struct {
	subject
	verdict string
}

type subject struct {
	play, task, host string
	nth              int
}

// CompareTargets returns the differences between the outcomes of two runs' targets.
func CompareTargets(before, after *runresult.RunResult) []Difference {
	verdicts := func(r *runresult.RunResult) (all []verdictOf) {
		for _, t := range r.Targets {
			all = append(all, verdictOf{subject{host: t.Host}, string(t.Outcome)})
		}
		return all
	}
	return compare(verdicts(before), verdicts(after))
}

// CompareTasks returns the differences between the verdicts of two runs' tasks.
func CompareTasks(before, after *Journal) []Difference {
	verdicts := func(j *Journal) (all []verdictOf) {
		seen := map[subject]int{}
		for row := range j.Rows() {
			first := subject{play: row.Play, task: row.Task, host: row.Host}
			all = append(all, verdictOf{subject{row.Play, row.Task, row.Host, seen[first]}, row.Verdict()})
			seen[first]++
		}
		return all
	}
	return compare(verdicts(before), verdicts(after))
}

func compare(before, after []verdictOf) []Difference {
	const absent = "absent"
	was := make(map[subject]string, len(before))
	for _, f := range before {
		was[f.subject] = f.verdict
	}
	differences, groups := []Difference{}, map[[2]verdictOf]int{}
	note := func(s subject, from, to string) {
		if delete(was, s); from == to {
			return
		}
		key := [2]verdictOf{{subject{play: s.play, task: s.task, nth: s.nth}, from}, {verdict: to}}
		i, known := groups[key]
		if !known {
			i, differences = len(differences), append(differences, Difference{Play: s.play, Task: s.task, Before: from, After: to})
			groups[key] = i
		}
		differences[i].Hosts = append(differences[i].Hosts, s.host)
	}
	for _, f := range after {
		note(f.subject, cmp.Or(was[f.subject], absent), f.verdict)
	}
	for _, f := range before {
		if _, left := was[f.subject]; left {
			note(f.subject, f.verdict, absent)
		}
	}
	return differences
}
