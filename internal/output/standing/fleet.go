package standing

import (
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/output/runresult"
)

// Fleet is some hosts' dossiers while they are brought up to date, and all that comes of it.
type Fleet struct {
	Dossiers map[string]*Dossier
	// Touched names those that have changed.
	Touched map[string]bool
	Closed  []Closed
	News    []News
}

// Closed is an entry of a host's history that will not change again. Number counts them, for each host.
type Closed struct {
	Host   string
	Number int
	Entry
}

// NewFleet returns one without dossiers.
func NewFleet() *Fleet { return &Fleet{Dossiers: map[string]*Dossier{}, Touched: map[string]bool{}} }

// Take takes in a sighting. The fleet must have the dossiers that exist of its hosts, and for a plan all: a schedule stops
// watching the hosts that its plan no longer has.
func (f *Fleet) Take(s *Sighting) {
	turns := map[Event][]Concerned{}
	for _, name := range slices.Sorted(maps.Keys(s.Hosts)) {
		if s.Hosts[name].Outcome == runresult.NotStarted {
			continue
		}
		if f.Dossiers[name] == nil {
			f.Dossiers[name] = &Dossier{Host: Host{Name: name}}
		}
		d := f.Dossiers[name]
		was := d.Host
		if closed := d.take(s.Occasion, s.Hosts[name]); closed != nil {
			f.Closed = append(f.Closed, Closed{name, d.Closed, *closed})
			d.Closed++
		}
		f.note(turns, &was, d)
	}
	if s.Kind == Plan {
		f.unwatch(turns, s.At, func(host string, source Source) bool { return source == s.Source && s.Hosts[host] == nil })
	}
	f.announce(turns, s.Occasion)
}

// Unwatch drops all that some schedules know. The fleet must have all dossiers.
func (f *Fleet) Unwatch(gone func(Source) bool, at time.Time) {
	turns := map[Event][]Concerned{}
	f.unwatch(turns, at, func(_ string, source Source) bool { return gone(source) })
	f.announce(turns, Occasion{At: at})
}

func (f *Fleet) unwatch(turns map[Event][]Concerned, at time.Time, gone func(string, Source) bool) {
	for _, name := range slices.Sorted(maps.Keys(f.Dossiers)) {
		d := f.Dossiers[name]
		if was := d.Host; d.unwatch(func(source Source) bool { return gone(name, source) }, at) {
			f.note(turns, &was, d)
		}
	}
}

// note marks a dossier as changed, and adds the turns that its host has taken.
func (f *Fleet) note(turns map[Event][]Concerned, was *Host, d *Dossier) {
	f.Touched[d.Name] = true
	for event, turned := range map[Event]bool{
		FailingStarted: d.Failing() && !was.Failing(), FailingStopped: was.Failing() && !d.Failing(),
		DriftStarted: d.Drifted() && !was.Drifted(), DriftStopped: was.Drifted() && !d.Drifted(),
	} {
		if !turned {
			continue
		}
		c := Concerned{Host: d.Name, DriftedTasks: d.DriftedTasks()}
		if d.Last != nil {
			c.Outcome = d.Last.Outcome
		}
		turns[event] = append(turns[event], c)
	}
}

func (f *Fleet) announce(turns map[Event][]Concerned, o Occasion) {
	for _, event := range slices.Sorted(maps.Keys(turns)) {
		for hosts := range slices.Chunk(turns[event], maxConcerned) {
			f.News = append(f.News, NewNews(event, o.At, About{Schedule: o.Schedule, Run: o.Run, Hosts: hosts}))
		}
	}
}

// Event is a turn that a host or a schedule has taken.
type Event string

// The events.
const (
	FailingStarted         Event = "host.failing.started"
	FailingStopped         Event = "host.failing.stopped"
	DriftStarted           Event = "host.drift.started"
	DriftStopped           Event = "host.drift.stopped"
	ScheduleFailingStarted Event = "schedule.failing.started"
	ScheduleFailingStopped Event = "schedule.failing.stopped"
)

// NewsSchema names the JSON form of [News].
const NewsSchema = "muster_webhook_v1"

// maxConcerned is how many hosts one item of news names.
const maxConcerned = 500

// News is an event, as a webhook gets it. It has names of hosts and schedules, ids and counts, and so no secret.
type News struct {
	Schema string    `json:"schema"`
	ID     string    `json:"id"`
	Type   Event     `json:"type"`
	At     time.Time `json:"timestamp"`
	Data   About     `json:"data"`
}

// About is whom news concerns, and what brought it.
type About struct {
	Schedule string      `json:"schedule,omitempty"`
	Run      string      `json:"run,omitempty"`
	Hosts    []Concerned `json:"hosts,omitempty"`
}

// Concerned is a host after a turn. It has no outcome once nothing watches it.
type Concerned struct {
	Host         string            `json:"host"`
	Outcome      runresult.Outcome `json:"outcome,omitempty"`
	DriftedTasks int               `json:"drifted_tasks"`
}

// NewNews gives an event its id.
func NewNews(event Event, at time.Time, about About) News {
	return News{NewsSchema, "msg_" + strings.ToLower(rand.Text()), event, at.UTC(), about}
}
