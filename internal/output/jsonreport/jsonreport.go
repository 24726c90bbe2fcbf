// Package jsonreport writes results as JSON: a whole run as one document, or a file for each host.
package jsonreport

import (
	"fmt"
	"strings"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/output/console"
	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Document writes the whole run as one document when it ends, as the callback ansible.posix.json does.
type Document struct {
	*console.Display
	Indent      int
	CustomStats bool

	plays value.List
	// play and tasks belong to the play that is under way.
	play   *value.Dict
	tasks  *value.List
	byTask map[*event.TaskStart]*value.Dict
}

// Emit implements [event.Sink].
func (j *Document) Emit(e event.Event) {
	switch e := e.(type) {
	case *event.PlayStart:
		j.play, j.tasks, j.byTask = heading(e.Name, e.ID, e.Pos), &value.List{}, map[*event.TaskStart]*value.Dict{}
		j.plays.Items = append(j.plays.Items, value.DictOf("play", j.play, "tasks", j.tasks))
	case *event.TaskStart:
		j.byTask[e] = value.DictOf("task", heading(e.Title, e.ID, e.Pos), "hosts", &value.Dict{})
		j.tasks.Items = append(j.tasks.Items, j.byTask[e])
	case *event.Result:
		if e.Item == nil {
			j.result(e)
		}
	case *event.Warning:
		j.Warn(e.Warning)
	case *event.Stats:
		j.write(e)
	}
}

// ReadsValues implements [event.ValueReader].
func (*Document) ReadsValues() bool { return true }

func heading(name string, id int, pos diag.Pos) *value.Dict {
	return value.DictOf("name", name, "id", fmt.Sprintf("00000000-0000-0000-0000-%012x", id),
		"path", fmt.Sprintf("%s:%d", pos.File, pos.Line), "duration", value.DictOf("start", timestamp()))
}

func timestamp() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000000Z") }

func (j *Document) result(r *event.Result) {
	values := r.Values.Clone()
	values.Delete("failed")
	values.Update(value.DictOf("action", r.Task.Action, "_ansible_no_log", r.NoLog))
	if r.State == taskresult.Failed || r.State == taskresult.Skipped {
		values.Set(string(r.State), true)
	}
	task := j.byTask[r.Task]
	task.Dict("hosts").Set(r.Host, values)
	task.Dict("task").Dict("duration").Set("end", timestamp())
	j.play.Dict("duration").Set("end", timestamp())
}

func (j *Document) write(stats *event.Stats) {
	hosts, custom := &value.Dict{}, &value.Dict{}
	if j.CustomStats {
		custom.Update(stats.Custom)
	}
	for host, n := range stats.Hosts {
		hosts.Set(host, value.DictOf("ok", n.OK, "changed", n.Changed, "unreachable", n.Unreachable, "failures", n.Failures,
			"skipped", n.Skipped, "rescued", n.Rescued, "ignored", n.Ignored))
	}
	global := custom.Dict(event.WholeRun).Clone()
	custom.Delete(event.WholeRun)
	document := value.DictOf("plays", &j.plays, "stats", hosts, "custom_stats", custom, "global_custom_stats", global)
	j.Print("", value.JSON(document, value.JSONStyle{SortKeys: true, Multiline: j.Indent > 0, Indent: strings.Repeat(" ", max(j.Indent, 0))}))
}

// Tree writes each host's latest result to a file named after it.
type Tree struct {
	*console.Display
	Dir string
}

// Emit implements [event.Sink].
func (t *Tree) Emit(e event.Event) {
	r, ok := e.(*event.Result)
	if !ok || r.Item != nil || r.State == taskresult.Skipped {
		return
	}
	t.Save(t.Dir, r.Host, console.Format{}.Dump(console.Shown(r, t.Verbosity), false))
}

// ReadsValues implements [event.ValueReader].
func (*Tree) ReadsValues() bool { return true }
