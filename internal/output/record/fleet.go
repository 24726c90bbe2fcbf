package record

import (
	"cmp"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/internal/output/standing"
	"github.com/muster/muster/internal/wire/taskresult"
)

// How the hosts stand is kept beside the runs, a row for each, so that no question reads more than its answer. A run does
// not pay for that: whoever asks next takes in the runs that have ended since.

// HistoryLength is how many entries of a host's history are kept, beside the latest of each schedule.
const HistoryLength = 100

// sightingsAtOnce bounds the hosts' results of one transaction, for which runs that begin or end must wait.
const sightingsAtOnce = 10_000

// ErrNoHost says that the record knows nothing of a host.
var ErrNoHost = errors.New("no recorded run or plan has come to the host")

// Fleet returns every host that a run of playbooks or a scheduled plan has come to, those in trouble first.
func (s *Store) Fleet() ([]*standing.Host, error) {
	if err := s.CatchUp(); err != nil {
		return nil, err
	}
	hosts := []*standing.Host{}
	err := s.db.each(func(rows *sql.Rows) error {
		var h standing.Host
		err := rows.Scan(asJSON{&h})
		if h.Last != nil {
			hosts = append(hosts, &h)
		}
		return err
	}, "SELECT standing FROM hosts")
	standing.Sort(hosts)
	return hosts, s.named(err)
}

// Host returns how a host stands and its history, the newest first, or else [ErrNoHost].
func (s *Store) Host(name string) (*standing.Host, []standing.Entry, error) {
	if err := s.CatchUp(); err != nil {
		return nil, nil, err
	}
	var d standing.Dossier
	if err := s.db.row("SELECT standing FROM hosts WHERE name = ?", name).Scan(asJSON{&d}); errors.Is(err, sql.ErrNoRows) {
		return nil, nil, ErrNoHost
	} else if err != nil {
		return nil, nil, s.named(err)
	}
	history := d.Open
	err := s.db.each(func(rows *sql.Rows) error {
		history = append(history, standing.Entry{})
		return rows.Scan(asJSON{&history[len(history)-1]})
	}, "SELECT entry FROM history WHERE host = ?", name)
	slices.SortStableFunc(history, func(a, b standing.Entry) int { return b.At.Compare(a.At) })
	return &d.Host, history, s.named(err)
}

// Forget drops a host's standing and history, or returns [ErrNoHost]. Its runs stay.
func (s *Store) Forget(name string) error {
	if _, _, err := s.Host(name); err != nil {
		return err
	}
	return s.named(s.alone(func(tx session) error {
		return cmp.Or(tx.exec("DELETE FROM hosts WHERE name = ?", name), tx.exec("DELETE FROM history WHERE host = ?", name))
	}))
}

// Sight takes in what a schedule's plan has seen.
func (s *Store) Sight(plan *standing.Sighting) error {
	return s.reviseAll(func(f *standing.Fleet) { f.Take(plan) })
}

// Unwatch drops what the hosts owe to schedules that are gone.
func (s *Store) Unwatch(gone func(standing.Source) bool) error {
	return s.reviseAll(func(f *standing.Fleet) { f.Unwatch(gone, time.Now().UTC()) })
}

func (s *Store) reviseAll(change func(*standing.Fleet)) error {
	if err := s.CatchUp(); err != nil {
		return err
	}
	return s.named(s.alone(func(tx session) error {
		f := standing.NewFleet()
		if err := loadDossiers(tx, f, ""); err != nil {
			return err
		}
		change(f)
		return saveFleet(tx, f)
	}))
}

// CatchUp has the hosts take in the runs that have ended since the last call, by any process.
func (s *Store) CatchUp() error {
	if _, err := s.closeOrphans(); err != nil {
		return s.named(err)
	}
	for {
		batch, err := s.unsighted()
		if err != nil || len(batch) == 0 {
			return s.named(err)
		}
		if err := s.alone(func(tx session) error { return takeRuns(tx, batch) }); err != nil {
			return s.named(err)
		}
	}
}

// sightedRun is a run as it had ended at some time.
type sightedRun struct {
	seq, ended int64
	*standing.Sighting
}

// unsighted reads the next runs that the hosts have not taken in.
func (s *Store) unsighted() (batch []sightedRun, err error) {
	err = s.db.each(func(rows *sql.Rows) error {
		batch = append(batch, sightedRun{})
		return rows.Scan(&batch[len(batch)-1].seq, &batch[len(batch)-1].ended)
	}, "SELECT seq, ended FROM runs WHERE NOT sighted AND ended IS NOT NULL ORDER BY ended LIMIT 100")
	size := 0
	for i := 0; i < len(batch) && err == nil; i++ {
		if batch[i].Sighting, err = s.sighting(batch[i].seq, time.UnixMicro(batch[i].ended).UTC()); err == nil {
			if size += len(batch[i].Hosts); size >= sightingsAtOnce {
				batch = batch[:i+1]
			}
		}
	}
	return batch, err
}

func (s *Store) sighting(seq int64, ended time.Time) (*standing.Sighting, error) {
	found, err := selectRuns(s.db, true, "WHERE seq = ?", seq)
	if err != nil || len(found) == 0 { // it has been dropped meanwhile
		return &standing.Sighting{}, err
	}
	run, r := found[0], found[0].Request
	o := standing.Occasion{Kind: standing.Run, At: ended, What: r.Subject(), Run: run.ID, By: cmp.Or(r.ApprovedBy, r.User)}
	switch {
	case r.Command == "adhoc":
		o.Kind = standing.Adhoc
	case r.Check:
		o.Kind = standing.Check
	case r.Schedule != "":
		o.Source, o.By = standing.Source{Project: r.Project, Schedule: r.Schedule}, r.ApprovedBy
	}
	sighting := standing.NewSighting(o, run.Result.Targets, run.Result.Unfinished)
	if sum := run.Result.TargetSummary; sum.Failed+sum.Unreachable == 0 {
		return sighting, nil
	}
	j, err := s.Journal(run, 0)
	if err != nil {
		return nil, err
	}
	for _, c := range j.Cells {
		if d := &j.Details[c.Detail]; (d.State == taskresult.Failed || d.State == taskresult.Unreachable) && !d.Ignored {
			sighting.Fail(j.Hosts[c.Host], j.Tasks[c.Task].Name, d.Message)
		}
	}
	return sighting, nil
}

func takeRuns(tx session, batch []sightedRun) error {
	f, names := standing.NewFleet(), map[string]bool{}
	for _, run := range batch {
		for name := range run.Hosts {
			names[name] = true
		}
	}
	for some := range slices.Chunk(slices.Collect(maps.Keys(names)), rowsAtOnce) {
		args := make([]any, len(some))
		for i, name := range some {
			args[i] = name
		}
		if err := loadDossiers(tx, f, "WHERE name IN ("+strings.Repeat(", ?", len(some))[2:]+")", args...); err != nil {
			return err
		}
	}
	for _, run := range batch {
		// Another process may have come first, and a run that was taken for lost may have ended anew.
		err := tx.changeOne(ErrNotFound, "UPDATE runs SET sighted = TRUE WHERE seq = ? AND ended = ? AND NOT sighted", run.seq, run.ended)
		if err == nil {
			f.Take(run.Sighting)
		} else if !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return saveFleet(tx, f)
}

func loadDossiers(tx session, f *standing.Fleet, clause string, args ...any) error {
	return tx.each(func(rows *sql.Rows) error {
		var d standing.Dossier
		err := rows.Scan(asJSON{&d})
		f.Dossiers[d.Name] = &d
		return err
	}, "SELECT standing FROM hosts "+clause, args...)
}

func saveFleet(tx session, f *standing.Fleet) error {
	var hosts, history [][]any
	for _, name := range slices.Sorted(maps.Keys(f.Touched)) {
		hosts = append(hosts, []any{name, asJSON{f.Dossiers[name]}})
	}
	for _, c := range f.Closed {
		if c.Number >= f.Dossiers[c.Host].Closed-HistoryLength { // or else its slot has been taken again already
			history = append(history, []any{c.Host, c.Number % HistoryLength, asJSON{c.Entry}})
		}
	}
	err := tx.insert("INSERT INTO hosts (name, standing)", hosts, "ON CONFLICT (name) DO UPDATE SET standing = excluded.standing")
	if err == nil {
		err = tx.insert("INSERT INTO history (host, slot, entry)", history, "ON CONFLICT (host, slot) DO UPDATE SET entry = excluded.entry")
	}
	if err != nil {
		return err
	}
	return addNews(tx, f.News)
}
