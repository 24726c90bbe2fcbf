package record

import (
	"database/sql"
	"errors"
	"slices"
	"strings"
)

// Imported counts the runs of a store that [Store.Import] has read.
type Imported struct {
	Copied int `json:"copied"`
	// Present were there already, and Open are still going, so they were left.
	Present int `json:"present"`
	Open    int `json:"open"`
}

// Import copies into a shared store each ended run of a machine's store that it lacks, in a transaction of its own. So it
// can be interrupted and repeated, and be called for many machines.
func (s *Store) Import(from *Store) (n Imported, err error) {
	if !s.Shared() || from.Shared() {
		return n, errors.New("runs are imported from SQLite into PostgreSQL")
	}
	runs, err := from.List(-1)
	if err != nil {
		return n, err
	}
	// The reviews go first, so that none can be executed again whatever comes of the rest.
	if err := errors.Join(s.importRows(s.db, from, "reviews", "id, run"), s.importRows(s.db, from, "notes", "name, revision, note")); err != nil {
		return n, err
	}
	sighted, err := s.importFleet(from)
	if err != nil {
		return n, err
	}
	for _, run := range slices.Backward(runs) {
		if run.Ending == nil {
			n.Open++
			continue
		}
		switch err := s.importRun(from, run.ID, sighted); {
		case err == nil:
			n.Copied++
		case errors.Is(err, errPresent):
			n.Present++
		case !errors.Is(err, ErrNotFound): // which is a run that has been dropped since it was listed
			return n, err
		}
	}
	return n, nil
}

var errPresent = errors.New("the run is there already")

// importFleet copies what is known of the hosts, unless the team knows of some. The runs then tell it what they can.
func (s *Store) importFleet(from *Store) (copied bool, err error) {
	if err := from.CatchUp(); err != nil {
		return false, err
	}
	err = s.alone(func(tx session) error {
		if err := tx.row("SELECT NOT EXISTS (SELECT FROM hosts)").Scan(&copied); err != nil || !copied {
			return err
		}
		return errors.Join(s.importRows(tx, from, "hosts", "name, standing"), s.importRows(tx, from, "history", "host, slot, entry"))
	})
	return copied, err
}

// importRows copies those rows of a table whose keys are not there.
func (s *Store) importRows(to session, from *Store, table, columns string) error {
	var batch [][]any
	flush := func() error {
		defer func() { batch = nil }()
		return to.insert("INSERT INTO "+table+" ("+columns+")", batch, "ON CONFLICT DO NOTHING")
	}
	width := strings.Count(columns, ",") + 1
	err := from.db.each(func(rows *sql.Rows) error {
		values, into := make([]any, width), make([]any, width)
		for i := range values {
			into[i] = &values[i]
		}
		batch = append(batch, values)
		if err := rows.Scan(into...); err != nil || len(batch) < rowsAtOnce {
			return err
		}
		return flush()
	}, "SELECT "+columns+" FROM "+table)
	if err == nil {
		err = flush()
	}
	return s.named(err)
}

func (s *Store) importRun(from *Store, id string, sighted bool) error {
	run, err := from.Get(id)
	if err != nil {
		return err
	}
	files, errFiles := from.Files(run)
	routes, errRoutes := from.Routes(run)
	journal, errJournal := from.Journal(run, 0)
	if err := errors.Join(errFiles, errRoutes, errJournal); err != nil {
		return err
	}
	if run.Ending.Lost || run.Ending.Partial { // it may never have come to mask the secrets that it learnt late
		run.Request, journal.Texts = run.Request.outline(), journal.outline(strangersIn(journal, run.Targets))
	}
	ended := run.Started
	if run.Ended != nil {
		ended = *run.Ended
	}
	return s.named(s.write(survivesCrash, func(tx session) error {
		var seq int64
		err := tx.row(`INSERT INTO runs (id, started, ended, launched, request, ending, targets, result, files, sighted)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING seq`, run.ID, run.Started.UnixMicro(), ended.UnixMicro(),
			run.Launched, asJSON{run.Request}, asJSON{run.Ending}, asJSON{run.Targets}, asJSON{run.Result}, asJSON{files}, sighted).Scan(&seq)
		if errors.Is(err, sql.ErrNoRows) {
			return errPresent
		} else if err != nil {
			return err
		}
		if err := remember(tx, seq, routes); err != nil {
			return err
		}
		return s.addStretch(tx, &Run{seq: seq}, 1, journal.Texts, journal.Cells.text())
	}))
}

// strangersIn returns the hosts and delegates of a journal that are not targets.
func strangersIn(j *Journal, targets []string) map[string]bool {
	strangers := map[string]bool{}
	for _, name := range j.Hosts {
		strangers[name] = true
	}
	for _, d := range j.Details {
		strangers[d.Delegate] = d.Delegate != ""
	}
	for _, name := range targets {
		delete(strangers, name)
	}
	return strangers
}
