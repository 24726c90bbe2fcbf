package record

import (
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/muster/muster/internal/output/runresult"
)

// Request is what a run was asked to do. It leaves out the variables, which may hold secrets that nothing marks.
type Request struct {
	// Command is playbook, adhoc or service.
	Command   string   `json:"command"`
	Playbooks []string `json:"playbooks,omitempty"`
	// Module and Pattern are those of an ad-hoc command.
	Module      string   `json:"module,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	Dir         string   `json:"dir,omitempty"`
	Inventories []string `json:"inventories,omitempty"`
	Limit       string   `json:"limit,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	SkipTags    []string `json:"skip_tags,omitempty"`
	Check       bool     `json:"check,omitempty"`
}

// Subject names what was run: the playbooks, or an ad-hoc command's module and pattern.
func (r Request) Subject() string {
	if r.Module != "" {
		return r.Module + " on " + r.Pattern
	}
	return strings.Join(r.Playbooks, " ")
}

// Start describes a run that is to begin.
type Start struct {
	// ID is made up where it is empty.
	ID string
	// Review, if set, is the id of a review that no other run may execute.
	Review  string
	Request Request
	Targets []string
	// Launch puts on the disk that remote work may have started. No host may be contacted before that has succeeded.
	Launch bool
}

// Notes are what there is to say of a run's end beside its result.
type Notes struct {
	// Error is what ended the run, if no host did. Its secrets must be masked.
	Error string `json:"error,omitempty"`
	// Partial is true where some task results could not be written.
	Partial bool `json:"partial,omitempty"`
}

// Ending is how a run ended, without the list of its targets.
type Ending struct {
	Status        runresult.Status        `json:"status"`
	Stage         runresult.Phase         `json:"stage"`
	ExitCode      *int                    `json:"exit_code"`
	TargetSummary runresult.TargetSummary `json:"target_summary"`
	Notes
	// Lost is true where the run's processes vanished, and another closed it.
	Lost bool `json:"lost,omitempty"`
}

func endingOf(r runresult.RunResult, notes Notes) *Ending {
	return &Ending{Status: r.Status, Stage: r.Stage, ExitCode: r.ExitCode, TargetSummary: r.TargetSummary, Notes: notes}
}

// The errors that callers tell apart.
var (
	ErrExecuted = errors.New("the review has been executed already")
	ErrEnded    = errors.New("the run has ended already")
	ErrNotFound = errors.New("no such run")
	ErrExpired  = errors.New("the review's run is no longer kept")
)

// Run is a run that is being written. It counts as alive until every Run for it has been closed.
type Run struct {
	ID      string
	store   *Store
	seq     int64
	started time.Time
	lock    *os.File
}

// Begin adds a run. If its review has one already, it returns [ErrExecuted], and [Store.ByReview] finds that one.
func (s *Store) Begin(start Start) (*Run, error) {
	r, d := &Run{ID: start.ID, store: s, started: time.Now()}, survivesCrash
	if r.ID == "" {
		id := make([]byte, 6)
		rand.Read(id)
		r.ID = hex.EncodeToString(id)
	}
	if start.Launch {
		d = survivesPowerLoss
	}
	err := s.write(d, func(tx *sql.Tx) error {
		if start.Review != "" {
			if err := changeOne(tx, ErrExecuted, "INSERT OR IGNORE INTO reviews VALUES (?, ?)", start.Review, r.ID); err != nil {
				return err
			}
		}
		inserted, err := tx.Exec("INSERT INTO runs (id, started, launched, request, targets) VALUES (?, ?, ?, ?, ?)",
			r.ID, r.started.UnixMicro(), start.Launch, asJSON{start.Request}, asJSON{start.Targets})
		if err != nil {
			return err
		}
		if r.seq, err = inserted.LastInsertId(); err == nil {
			r.lock, err = s.hold(r.seq) // before the row can be seen
		}
		return err
	})
	if err != nil {
		r.Close()
		return nil, s.withPath(err)
	}
	return r, nil
}

// Retarget replaces the run's targets, and waits for the disk as a launch does.
func (r *Run) Retarget(targets []string) error {
	return r.store.withPath(r.store.write(survivesPowerLoss, func(tx *sql.Tx) error {
		return changeOne(tx, ErrEnded, "UPDATE runs SET targets = ? WHERE seq = ? AND ended IS NULL", asJSON{targets}, r.seq)
	}))
}

// Finish ends the run, and drops the oldest runs beyond the number to keep. The first to finish a run has the last
// word: others get [ErrEnded].
func (r *Run) Finish(res runresult.RunResult, notes Notes) error {
	s := r.store
	return s.withPath(s.write(survivesCrash, func(tx *sql.Tx) error {
		if err := end(tx, r.seq, endingOf(res, notes), &res); err != nil || s.options.Keep <= 0 {
			return err
		}
		// The run that has just ended stays too, however many began after it.
		_, err := tx.Exec("DELETE FROM runs WHERE seq <= (SELECT max(seq) FROM runs) - ? AND ended IS NOT NULL AND seq != ?",
			s.options.Keep, r.seq)
		return err
	}))
}

func end(tx *sql.Tx, seq int64, ending *Ending, res *runresult.RunResult) error {
	return changeOne(tx, ErrEnded, "UPDATE runs SET ended = ?, ending = ?, result = ? WHERE seq = ? AND ended IS NULL",
		time.Now().UnixMicro(), asJSON{ending}, asJSON{res}, seq)
}

// Close lets go of the run. If it is still open and no other process holds it, the next reader closes it as lost.
func (r *Run) Close() { r.lock.Close() }

// changeOne runs a statement, and returns ifNone where it changed no row.
func changeOne(tx *sql.Tx, ifNone error, statement string, args ...any) error {
	changed, err := tx.Exec(statement, args...)
	if err != nil {
		return err
	}
	if n, err := changed.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return ifNone
}

// asJSON passes a value to a column, or a column to a pointer, as JSON text.
type asJSON struct{ v any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.v)
	return string(text), err
}

func (j asJSON) Scan(column any) error {
	if text, ok := column.(string); ok {
		return json.Unmarshal([]byte(text), j.v)
	}
	return nil // NULL
}
