package standing

import "time"

// Schedule is how a schedule stands, for the page and the metrics.
type Schedule struct {
	Name     string `json:"name"`
	Mode     string `json:"mode"`
	Playbook string `json:"playbook"`
	// When is its cron expression and time zone.
	When string    `json:"when"`
	Next time.Time `json:"next,omitzero"`
	// BusySince is zero unless it is planning or applying.
	BusySince time.Time `json:"busy_since,omitzero"`
	Last      *Turn     `json:"last,omitempty"`
	// Waiting is the id of its plan that waits to be applied, if there is one.
	Waiting string `json:"waiting,omitempty"`
}

// Turn is how one of a schedule's turns ended.
type Turn struct {
	At time.Time `json:"at"`
	// Error is why it could not do its work. The failure of a host is none.
	Error   string `json:"error,omitempty"`
	Summary string `json:"summary,omitempty"`
	Run     string `json:"run,omitempty"`
}
