package record

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode"

	"github.com/muster/muster/internal/output/runresult"
)

// Info is a run without its journal.
type Info struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	// Ended is nil while the run is open, and for a lost one, since nobody saw it end.
	Ended *time.Time `json:"ended"`
	// Launched is true once remote work may have started.
	Launched bool    `json:"remote_work_may_have_started"`
	Request  Request `json:"request"`
	// Ending is nil while the run is open.
	Ending *Ending `json:"ending"`
	// Targets and Result are left out of a list. Result is nil while the run is open.
	Targets []string             `json:"targets,omitempty"`
	Result  *runresult.RunResult `json:"result,omitempty"`

	seq int64
}

// List returns the latest runs, the newest first. A negative limit is none.
func (s *Store) List(limit int) ([]*Info, error) {
	most := int64(limit)
	if limit < 0 {
		most = math.MaxInt64
	}
	return s.read(false, "ORDER BY "+s.newestFirst()+" LIMIT ?", most)
}

// Latest returns the newest run that is accepted, or [ErrNotFound]. It is offered each without its targets and result.
func (s *Store) Latest(accept func(*Info) bool) (*Info, error) {
	for limit := 64; ; limit *= 8 { // a team's store may hold very many, and the one that is wanted is mostly recent
		some, err := s.List(limit)
		if i := slices.IndexFunc(some, accept); err == nil && i >= 0 {
			return s.Get(some[i].ID)
		} else if err != nil || len(some) < limit {
			return nil, cmp.Or(err, ErrNotFound)
		}
	}
}

// Files returns the stamps of the files that an unfinished run used, by path.
func (s *Store) Files(run *Info) (files map[string]string, err error) {
	err = s.db.row("SELECT files FROM runs WHERE seq = ?", run.seq).Scan(asJSON{&files})
	return files, s.named(err)
}

// Get returns the run whose id is the given one, or is the only one to start with it. Without one it returns
// [ErrNotFound].
func (s *Store) Get(id string) (*Info, error) {
	infos, err := s.read(true, "WHERE id >= ? AND id < ? ORDER BY id LIMIT 2", id, id+string(unicode.MaxRune))
	switch {
	case err != nil:
		return nil, err
	case len(infos) == 0 || id == "":
		return nil, fmt.Errorf("%w: %s", ErrNotFound, id)
	case len(infos) > 1 && infos[0].ID != id:
		return nil, fmt.Errorf("%w: %s could be %s or %s", ErrNotFound, id, infos[0].ID, infos[1].ID)
	}
	return infos[0], nil
}

// ByReview returns the run that executed a review. It returns [ErrNotFound] if none did, and [ErrExpired] if that
// run is no longer kept.
func (s *Store) ByReview(review string) (*Info, error) {
	var id string
	switch err := s.db.row("SELECT run FROM reviews WHERE id = ?", review).Scan(&id); {
	case errors.Is(err, sql.ErrNoRows):
		return nil, ErrNotFound
	case err != nil:
		return nil, s.named(err)
	}
	switch infos, err := s.read(true, "WHERE id = ?", id); {
	case err != nil:
		return nil, err
	case len(infos) == 0:
		return nil, ErrExpired
	default:
		return infos[0], nil
	}
}

// read is [selectRuns], in which no run that has lost its processes is still open.
func (s *Store) read(whole bool, clause string, args ...any) ([]*Info, error) {
	orphans, err := s.closeOrphans()
	if err != nil {
		return nil, s.named(err)
	}
	infos, err := selectRuns(s.db, whole, clause, args...)
	for _, info := range infos {
		if info.Ending == nil && orphans[info.seq] {
			info.lose(s.db)
		}
		if !whole {
			info.Targets, info.Result = nil, nil
		}
	}
	return infos, s.named(err)
}

// selectRuns reads the runs that a clause selects. Unless whole is set, it spares the long columns of those that ended.
func selectRuns(q session, whole bool, clause string, args ...any) (infos []*Info, err error) {
	long := "CASE WHEN ended IS NULL THEN targets END, NULL"
	if whole {
		long = "targets, result"
	}
	err = q.each(func(rows *sql.Rows) error {
		var i Info
		var started int64
		var ended *int64
		err := rows.Scan(&i.seq, &i.ID, &started, &ended, &i.Launched, asJSON{&i.Request}, asJSON{&i.Ending}, asJSON{&i.Targets}, asJSON{&i.Result})
		if i.Started = time.UnixMicro(started).UTC(); ended != nil && i.Ending != nil && !i.Ending.Lost {
			i.Ended = new(time.UnixMicro(*ended).UTC())
		}
		infos = append(infos, &i)
		return err
	}, "SELECT seq, id, started, ended, launched, request, ending, "+long+" FROM runs "+clause, args...)
	return infos, err
}

// Journal returns what a run has written after a position, which starts at zero. Read the run's [Info] first: the
// journal of a run that had ended by then is whole. Its texts may have been replaced at the end, so read it all again then.
func (s *Store) Journal(run *Info, after int64) (*Journal, error) {
	j, err := readJournal(s.db, run.seq, after)
	return j, s.named(err)
}

func readJournal(q session, run, after int64) (*Journal, error) {
	j := &Journal{Position: after}
	return j, q.each(func(rows *sql.Rows) error {
		var part Journal
		err := rows.Scan(&j.Position, asJSON{&part.Texts}, asJSON{&part.Cells})
		j.append(&part)
		return err
	}, "SELECT seq, texts, cells FROM journal WHERE run = ? AND seq > ? ORDER BY seq", run, after)
}
