package compare

import (
	"path/filepath"
	"slices"

	"github.com/muster/muster/internal/secret/mask"
)

// formatVersion goes up when a key of the JSON is removed or changes its meaning.
const formatVersion = 1

// Report is the outcome of a comparison. It holds no secret.
type Report struct {
	Version int `json:"version"`
	Sides
	Hosts int `json:"hosts"`
	// Compared counts the results that both sides have: one for each task, host and item.
	Compared    int        `json:"compared"`
	Differences []*Finding `json:"differences"`
	SetApart    []*Finding `json:"set_apart"`
	NotCompared []*Gap     `json:"not_compared"`
	// Callbacks are the user's callback plugins, which neither side ran.
	Callbacks []string `json:"callbacks_left_out"`

	repeats int
	// chancy is true if a random choice went into a task that differs.
	chancy bool
}

// Sides are the two runs.
type Sides struct {
	Ansible Side `json:"ansible"`
	Muster  Side `json:"muster"`
}

// Side is one run as a whole.
type Side struct {
	Version string  `json:"version"`
	Seconds float64 `json:"seconds"`
	// Stopped is the error that ended it early.
	Stopped string `json:"stopped,omitempty"`
}

// Place names a task.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Task string `json:"task"`
}

// Kind is what the sides disagree on.
type Kind string

// The kinds of finding.
const (
	KindState     Kind = "state"
	KindArguments Kind = "arguments"
	KindDiff      Kind = "diff"
	KindItems     Kind = "items"
	KindTasks     Kind = "tasks"
)

// Finding is one disagreement, with the hosts on which it is the same.
type Finding struct {
	Place
	Kind Kind `json:"kind"`
	// Item counts from 1 through a loop.
	Item    int    `json:"item,omitempty"`
	Label   string `json:"label,omitempty"`
	Field   string `json:"field,omitempty"`
	Ansible string `json:"ansible"`
	Muster  string `json:"muster"`
	// Hidden says why those two are empty: "no_log" or "secret".
	Hidden string   `json:"hidden,omitempty"`
	Hosts  []string `json:"hosts"`
	// Reason says why it is set apart, and Page where the manual lists it.
	Reason string `json:"reason,omitempty"`
	Page   string `json:"page,omitempty"`

	order int
}

// Cause is why something was not compared.
type Cause string

// The causes of a gap.
const (
	GapCheckMode   Cause = "check_mode"  // only the arguments were compared
	GapRanOnce     Cause = "ran_once"    // likewise
	GapDiff        Cause = "diff"        // all but the diff was
	GapFailed      Cause = "failed"      // the host's later tasks were not
	GapUnreachable Cause = "unreachable" // nor was this one
)

// Gap is a task of which something was not compared.
type Gap struct {
	Place
	Cause   Cause    `json:"cause"`
	Results int      `json:"results"`
	Hosts   []string `json:"hosts"`

	module string
}

// Differs reports whether the sides disagree.
func (r *Report) Differs() bool {
	return len(r.Differences) > 0 || (r.Ansible.Stopped == "") != (r.Muster.Stopped == "")
}

// Unreachable reports whether there is a host that neither side could reach.
func (r *Report) Unreachable() bool {
	return slices.ContainsFunc(r.NotCompared, func(g *Gap) bool { return g.Cause == GapUnreachable })
}

// WantsRepeat reports whether another run of muster may show that a difference is only chance. A choice between two
// values needs many runs to show both.
func (r *Report) WantsRepeat() bool {
	const usual, forChoices = 2, 10
	return len(r.Differences) > 0 && (r.repeats < usual || r.chancy && r.repeats < forChoices)
}

// detail is a finding without its place and hosts.
type detail struct {
	kind                                  Kind
	item                                  int
	label, field, ansible, muster, hidden string
	excuse
}

type findingKey struct {
	Place
	detail
}

type gapKey struct {
	Place
	Cause
}

func (b *builder) find(host string, t *task, d detail) {
	key := findingKey{b.placeOf(t), d}
	f := b.folded[key]
	if f == nil {
		f = &Finding{
			Place: key.Place, Kind: d.kind, Item: d.item, Label: d.label, Field: d.field, Ansible: d.ansible, Muster: d.muster,
			Hidden: d.hidden, Reason: d.reason, Page: d.page, order: t.order,
		}
		if b.folded[key] = f; d.reason == "" {
			b.Differences = append(b.Differences, f)
		} else {
			b.SetApart = append(b.SetApart, f)
		}
	}
	f.Hosts = withHost(f.Hosts, host)
}

func (b *builder) gap(host string, t *task, cause Cause) {
	key := gapKey{b.placeOf(t), cause}
	if b.gaps[key] == nil {
		b.gaps[key] = &Gap{Place: key.Place, Cause: cause, module: t.module}
		b.NotCompared = append(b.NotCompared, b.gaps[key])
	}
	g := b.gaps[key]
	g.Results, g.Hosts = g.Results+1, withHost(g.Hosts, host)
}

// withHost relies on the hosts being compared one after another.
func withHost(hosts []string, host string) []string {
	if len(hosts) > 0 && hosts[len(hosts)-1] == host {
		return hosts
	}
	return append(hosts, host)
}

func (b *builder) placeOf(t *task) Place {
	file := t.pos.File
	if relative, err := filepath.Rel(b.Dir, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return Place{file, t.pos.Line, b.masker(false).Text(t.name)}
}

func (b *builder) masker(near bool) mask.Masker {
	if b.ShowSecrets {
		return mask.Masker{}
	}
	return b.Secrets.Masker(near)
}
