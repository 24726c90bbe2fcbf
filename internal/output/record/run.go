package record

import (
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
)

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
	// Files holds the stamps of the files that the run has used so far, and Ledger its entries.
	Files  map[string]string
	Ledger []unfinished.Entry
}

// Notes are what there is to say of a run's end beside its result.
type Notes struct {
	// Error is what ended the run, if no host did. Its secrets must be masked.
	Error string `json:"error,omitempty"`
	// Gates names those of --fail-on that failed the run.
	Gates []string `json:"gates,omitempty"`
	// Partial is true where some task results could not be written.
	Partial bool `json:"partial,omitempty"`
}

// Ending is how a run ended, without the list of its targets.
type Ending struct {
	Status        runresult.Status        `json:"status"`
	Stage         runresult.Phase         `json:"stage"`
	ExitCode      *int                    `json:"exit_code"`
	TargetSummary runresult.TargetSummary `json:"target_summary"`
	// Unfinished counts the hosts that did not reach their end.
	Unfinished int `json:"unfinished,omitempty"`
	Notes
	// Lost is true where the run's processes vanished, and another closed it.
	Lost bool `json:"lost,omitempty"`
}

func endingOf(r runresult.RunResult, notes Notes) *Ending {
	return &Ending{Status: r.Status, Stage: r.Stage, ExitCode: r.ExitCode, TargetSummary: r.TargetSummary, Unfinished: len(r.Unfinished), Notes: notes}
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
	ID string
	// Files are the stamps that [Run.Finish] keeps.
	Files map[string]string

	store   *Store
	seq     int64
	started time.Time
	lock    *os.File
}

// NewID returns an id for a run.
func NewID() string {
	id := make([]byte, 6)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// Begin adds a run. If its review has one already, it returns [ErrExecuted], and [Store.ByReview] finds that one.
func (s *Store) Begin(start Start) (*Run, error) {
	r, d := &Run{ID: start.ID, store: s, started: time.Now()}, survivesCrash
	if r.ID == "" {
		r.ID = NewID()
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
		inserted, err := tx.Exec("INSERT INTO runs (id, started, launched, request, targets, files) VALUES (?, ?, ?, ?, ?, ?)",
			r.ID, r.started.UnixMicro(), start.Launch, asJSON{start.Request}, asJSON{start.Targets}, asJSON{start.Files})
		if err != nil {
			return err
		}
		if r.seq, err = inserted.LastInsertId(); err == nil {
			r.lock, err = s.hold(r.seq) // before the row can be seen
		}
		if err == nil {
			err = r.enter(tx, start.Ledger)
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

// Amend replaces the run's request. With wipe, the earlier one held a secret.
func (r *Run) Amend(request Request, wipe bool) error {
	change := func(tx *sql.Tx) error {
		return changeOne(tx, ErrEnded, "UPDATE runs SET request = ? WHERE seq = ?", asJSON{request}, r.seq)
	}
	if wipe {
		return r.store.withPath(r.store.overwrite(change))
	}
	return r.store.withPath(r.store.write(survivesCrash, change))
}

func (r *Run) enter(tx *sql.Tx, entries []unfinished.Entry) (err error) {
	if len(entries) > 0 {
		_, err = tx.Exec("INSERT INTO ledger (run, entries) VALUES (?, ?)", r.seq, asJSON{entries})
	}
	return err
}

// StopWanted reports whether [Store.Stop] has been called for the run. A store that fails says no.
func (r *Run) StopWanted() (wanted bool) {
	return r.store.db.QueryRow("SELECT stop FROM runs WHERE seq = ?", r.seq).Scan(&wanted) == nil && wanted
}

// Stop tells a run to end after its current batch. It returns [ErrEnded] for one that is over.
func (s *Store) Stop(run *Info) error {
	return s.withPath(s.write(survivesCrash, func(tx *sql.Tx) error {
		return changeOne(tx, ErrEnded, "UPDATE runs SET stop = 1 WHERE seq = ? AND ended IS NULL", run.seq)
	}))
}

// Finish ends the run, and drops the oldest runs beyond the number to keep. The first to finish a run has the last
// word: others get [ErrEnded].
func (r *Run) Finish(res runresult.RunResult, notes Notes) error {
	s := r.store
	return s.withPath(s.write(survivesCrash, func(tx *sql.Tx) error {
		if _, err := tx.Exec("UPDATE runs SET files = ? WHERE seq = ? AND ended IS NULL", asJSON{r.Files}, r.seq); err != nil {
			return err
		}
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
	if _, err := tx.Exec("DELETE FROM ledger WHERE run = ?", seq); err != nil {
		return err
	}
	return changeOne(tx, ErrEnded, "UPDATE runs SET ended = ?, launched = ?, ending = ?, result = ? WHERE seq = ? AND ended IS NULL",
		time.Now().UnixMicro(), res.RemoteWorkMayHaveStarted, asJSON{ending}, asJSON{res}, seq)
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
