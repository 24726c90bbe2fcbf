package record

import (
	"encoding/json"
	"strconv"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/secret/mask"
	"github.com/muster/muster/internal/wire/taskresult"
)

// Journal is what happened in a run, or in a stretch of it. Its lists only grow, and refer to each other by their
// indexes in the whole run, so stretches are joined by appending.
type Journal struct {
	Texts
	Cells Cells `json:"cells"`
	// Position is where the next stretch starts.
	Position int64 `json:"position"`
}

// Texts is all of a journal that can hold text.
type Texts struct {
	// Hosts are those that plays selected or tasks were delegated to.
	Hosts []string `json:"hosts,omitempty"`
	// Contacted lists the hosts that a task reached.
	Contacted []int    `json:"contacted,omitempty"`
	Plays     []Play   `json:"plays,omitempty"`
	Tasks     []Task   `json:"tasks,omitempty"`
	Details   []Detail `json:"details,omitempty"`
}

func (j *Journal) append(part *Journal) {
	j.Hosts, j.Contacted = append(j.Hosts, part.Hosts...), append(j.Contacted, part.Contacted...)
	j.Plays, j.Tasks = append(j.Plays, part.Plays...), append(j.Tasks, part.Tasks...)
	j.Details, j.Cells = append(j.Details, part.Details...), append(j.Cells, part.Cells...)
}

// mask hides the secrets in all that a play, a variable or a host could have put into t, and reports whether that changed anything.
// Of the hosts' names, only those of strangers can be secrets.
func (t *Texts) mask(m mask.Masker, strangers map[string]bool) (changed bool) {
	hide := func(texts ...*string) {
		for _, text := range texts {
			safe := m.Text(*text)
			changed, *text = changed || safe != *text, safe
		}
	}
	for i, name := range t.Hosts {
		if strangers[name] {
			hide(&t.Hosts[i])
		}
	}
	for i := range t.Plays {
		hide(&t.Plays[i].Name)
	}
	for i := range t.Tasks {
		hide(&t.Tasks[i].Name)
	}
	for i := range t.Details {
		d := &t.Details[i]
		hide(&d.Condition, &d.Message, &d.Advice, &d.Stderr, &d.Diff, &d.Output)
		if strangers[d.Delegate] {
			hide(&d.Delegate)
		}
		for i := range d.Changes {
			hide(&d.Changes[i].What, &d.Changes[i].Before, &d.Changes[i].After)
		}
	}
	return changed
}

// Play is a play, with all its batches.
type Play struct {
	Name  string `json:"name"`
	Place string `json:"place,omitempty"`
	// NoHosts is true where its pattern matched none.
	NoHosts bool `json:"no_hosts,omitempty"`

	// written is the name with no template evaluated. It is not stored.
	written string
}

// Task is a task of a play. It has at most one cell for each host: a task that a host runs again is another Task.
type Task struct {
	Play    int    `json:"play"`
	Name    string `json:"name"`
	Action  string `json:"action,omitempty"`
	Place   string `json:"place,omitempty"`
	Handler bool   `json:"handler,omitempty"`
	Check   bool   `json:"check,omitempty"`

	// written is the name with no template evaluated. It is not stored.
	written string
}

// Detail is how a task ended. Cells that ended alike may share one.
type Detail struct {
	State   taskresult.State `json:"state"`
	Ignored bool             `json:"ignored,omitempty"`
	Rescued bool             `json:"rescued,omitempty"`
	// Stage is that of a failure.
	Stage diag.Stage `json:"stage,omitempty"`
	// NoLog is true where all that follows is withheld.
	NoLog bool `json:"no_log,omitempty"`

	Evidence  string               `json:"evidence,omitempty"`
	Acted     bool                 `json:"acted,omitempty"`
	Skip      taskresult.SkipCause `json:"skip,omitempty"`
	Condition string               `json:"condition,omitempty"`
	Delegate  string               `json:"delegate,omitempty"`
	// Message and Place are the cause of a failure and where it lies, and Advice a guess at what led to it.
	Message string `json:"message,omitempty"`
	Place   string `json:"place,omitempty"`
	Advice  string `json:"advice,omitempty"`
	// RC and Stderr, of which only the end is kept, are those of a command that failed.
	RC      *int64   `json:"rc,omitempty"`
	Stderr  string   `json:"stderr,omitempty"`
	Changes []Change `json:"changes,omitempty"`
	// Diff and Output are kept only on request. Output is JSON text, unless it was cut short.
	Diff   string `json:"diff,omitempty"`
	Output string `json:"output,omitempty"`
}

// Change is an [taskresult.Change] as it is stored.
type Change struct {
	What   string `json:"what"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Cell is one task on one host.
type Cell struct {
	Task, Host, Detail int
	// End counts microseconds from the start of the run, and Took is how many the task took.
	End, Took int64
}

// Cells is written as one flat array of five numbers a cell, since a large run has hundreds of thousands.
type Cells []Cell

// MarshalJSON implements [json.Marshaler].
func (cells Cells) MarshalJSON() ([]byte, error) { return []byte(cells.text()), nil }

func (cells Cells) text() string {
	text := make([]byte, 0, 32*len(cells))
	for _, c := range cells {
		for _, n := range [...]int64{int64(c.Task), int64(c.Host), int64(c.Detail), c.End, c.Took} {
			text = strconv.AppendInt(append(text, ','), n, 10)
		}
	}
	return "[" + string(text[min(1, len(text)):]) + "]"
}

// UnmarshalJSON implements [json.Unmarshaler].
func (cells *Cells) UnmarshalJSON(text []byte) error {
	var flat []int64
	err := json.Unmarshal(text, &flat)
	for *cells = nil; len(flat) >= 5; flat = flat[5:] {
		*cells = append(*cells, Cell{int(flat[0]), int(flat[1]), int(flat[2]), flat[3], flat[4]})
	}
	return err
}
