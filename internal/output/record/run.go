package record

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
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
	// Controller numbers, from 1, those that a cluster's run has had. A later one takes the run over, if it is open.
	Controller int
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

// Run is a run that is being written. It counts as alive until it is closed, or its process ends.
type Run struct {
	ID string
	// Files are the stamps that [Run.Finish] keeps.
	Files map[string]string
	// Request, if set, is the request without any of the secrets that the run has come to know. [Run.Finish] keeps it in a
	// store that is [Store.Shared], which until then has only its outline.
	Request *Request

	store   *Store
	seq     int64
	started time.Time
	// targets are those that it began with.
	targets []string
	// controller is as in [Start], and earlier the journal of those before it, or nil.
	controller int
	earlier    *Journal
	// release lets go of the run, and finished says that it has been given its end.
	release  func(finished bool)
	finished bool
}

// NewID returns an id for a run.
func NewID() string {
	id := make([]byte, 6)
	rand.Read(id)
	return hex.EncodeToString(id)
}

// Begin adds a run. If its review has one already, it returns [ErrExecuted], and [Store.ByReview] finds that one.
func (s *Store) Begin(start Start) (*Run, error) {
	r, d := &Run{ID: start.ID, store: s, started: time.Now(), targets: start.Targets, controller: start.Controller}, survivesCrash
	if r.ID == "" {
		r.ID = NewID()
	}
	if start.Launch {
		d = survivesPowerLoss
	}
	err := s.write(d, func(tx session) error {
		if r.controller > 1 {
			if found, err := r.takeOver(tx); found || err != nil {
				return err
			}
		}
		if start.Review != "" {
			if err := tx.changeOne(ErrExecuted, "INSERT INTO reviews VALUES (?, ?) ON CONFLICT DO NOTHING", start.Review, r.ID); err != nil {
				return err
			}
		}
		err := tx.row("INSERT INTO runs (id, started, launched, request, targets, files) VALUES (?, ?, ?, ?, ?, ?) RETURNING seq",
			r.ID, r.started.UnixMicro(), start.Launch, asJSON{s.whileOpen(start.Request)}, asJSON{start.Targets}, asJSON{start.Files}).Scan(&r.seq)
		if err == nil {
			r.release, err = s.hold(tx, r) // before the row can be seen
		}
		if err == nil {
			err = r.enter(tx, start.Ledger)
		}
		return err
	})
	if err != nil {
		r.finished = true
		r.Close()
		return nil, s.named(err)
	}
	return r, nil
}

// Void keeps a review from ever being executed. It returns [ErrExecuted] if that is too late.
func (s *Store) Void(review string) error {
	return s.named(s.write(survivesPowerLoss, func(tx session) error {
		return tx.changeOne(ErrExecuted, "INSERT INTO reviews VALUES (?, '') ON CONFLICT DO NOTHING", review)
	}))
}

// Retarget replaces the run's targets, and waits for the disk as a launch does.
func (r *Run) Retarget(targets []string) error {
	return r.store.named(r.store.write(survivesPowerLoss, func(tx session) error {
		return tx.changeOne(ErrEnded, "UPDATE runs SET targets = ? WHERE seq = ? AND ended IS NULL", asJSON{targets}, r.seq)
	}))
}

// Amend replaces the run's request. With wipe, the earlier one held a secret.
func (r *Run) Amend(request Request, wipe bool) error {
	change := func(tx session) error {
		return tx.changeOne(ErrEnded, "UPDATE runs SET request = ? WHERE seq = ?", asJSON{r.store.whileOpen(request)}, r.seq)
	}
	if wipe {
		return r.store.named(r.store.overwrite(change))
	}
	return r.store.named(r.store.write(survivesCrash, change))
}

func (r *Run) enter(tx session, entries []unfinished.Entry) (err error) {
	if len(entries) > 0 {
		err = tx.exec("INSERT INTO ledger (run, entries) VALUES (?, ?)", r.seq, asJSON{entries})
	}
	return err
}

// StopWanted reports whether [Store.Stop] has been called for the run. A store that fails says no.
func (r *Run) StopWanted() (wanted bool) {
	return r.store.db.row("SELECT stop FROM runs WHERE seq = ?", r.seq).Scan(&wanted) == nil && wanted
}

// Stop tells a run to end after its current batch. It returns [ErrEnded] for one that is over.
func (s *Store) Stop(run *Info) error {
	return s.named(s.write(survivesCrash, func(tx session) error {
		return tx.changeOne(ErrEnded, "UPDATE runs SET stop = TRUE WHERE seq = ? AND ended IS NULL", run.seq)
	}))
}

// Finish ends the run, and drops the oldest runs beyond the number to keep. The first to finish a run has the last
// word: others get [ErrEnded].
func (r *Run) Finish(res runresult.RunResult, notes Notes) error {
	s := r.store
	r.finished = true
	return s.named(s.alone(func(tx session) error {
		err := s.reclaim(tx, r.seq)
		if err == nil {
			err = tx.exec("UPDATE runs SET files = ? WHERE seq = ? AND ended IS NULL", asJSON{r.Files}, r.seq)
		}
		if err == nil && s.Shared() && r.Request != nil {
			err = tx.exec("UPDATE runs SET request = ? WHERE seq = ? AND ended IS NULL", asJSON{r.Request}, r.seq)
		}
		if err == nil {
			err = end(tx, r.seq, endingOf(res, notes), &res)
		}
		if err != nil || s.options.Keep <= 0 {
			return err
		}
		// The run that has just ended stays too, however many began after it.
		return tx.exec("DELETE FROM runs WHERE "+s.pastKeep()+" AND ended IS NOT NULL AND seq != ?", s.options.Keep, r.seq)
	}))
}

func end(tx session, seq int64, ending *Ending, res *runresult.RunResult) error {
	if err := tx.exec("DELETE FROM ledger WHERE run = ?", seq); err != nil {
		return err
	}
	return tx.changeOne(ErrEnded, "UPDATE runs SET ended = ?, launched = ?, ending = ?, result = ? WHERE seq = ? AND ended IS NULL",
		time.Now().UnixMicro(), res.RemoteWorkMayHaveStarted, asJSON{ending}, asJSON{res}, seq)
}

// Close lets go of the run. If it is still open, the next reader closes it as lost.
func (r *Run) Close() {
	if r.release != nil {
		r.release(r.finished)
		r.release = nil
	}
}
