package record

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/muster/muster/internal/output/runresult"
)

// A cluster's run may outlive its controller, so no lock says whether it is alive. It stays open until a controller finishes
// it or the cluster abandons it, and only its latest controller can add to its journal.

// longestClusterRun is how long a run stays open whose cluster has forgotten it.
const longestClusterRun = 61 * 24 * time.Hour

// takeOver makes r the open run that has its id, and reports whether there is one.
func (r *Run) takeOver(tx session) (bool, error) {
	var started int64
	err := tx.row("UPDATE runs SET controller = ? WHERE id = ? AND ended IS NULL AND controller BETWEEN 1 AND ? RETURNING seq, started",
		r.controller, r.ID, r.controller).Scan(&r.seq, &started)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	r.started = time.UnixMicro(started)
	r.earlier, err = readJournal(tx, r.seq, 0)
	return true, err
}

// follow has the builder's stretches come after those of a journal.
func (b *builder) follow(j *Journal) {
	b.plays, b.tasks, b.details = len(j.Plays), len(j.Tasks), len(j.Details)
	for i, name := range j.Hosts {
		if b.knows(name) { // the outline has one name for all strangers
			name = fmt.Sprint(name, "\x00", i)
		}
		b.hosts[name] = i
	}
	for _, host := range j.Contacted {
		b.contacted[host] = true
	}
}

// Abandon ends a cluster's run that has no controller any more, unless it has ended. It returns the result that stands,
// or [ErrNotFound]. The result that it is given need have no targets, if none has started.
func (s *Store) Abandon(id string, result runresult.RunResult, why string) (*runresult.RunResult, error) {
	info, err := s.Get(id)
	if err != nil || info.Result != nil {
		return cmp.Or(info, &Info{}).Result, err
	}
	if len(result.Targets) == 0 {
		result = runresult.NotLaunched(info.Targets, result.Status)
	}
	ending := endingOf(result, Notes{Error: why, Partial: true})
	ending.Lost = result.ExitCode == nil
	err = s.alone(func(tx session) error { return end(tx, info.seq, ending, &result) })
	if errors.Is(err, ErrEnded) {
		return s.Abandon(id, result, why)
	}
	return &result, s.named(err)
}
