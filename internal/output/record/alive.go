package record

import (
	"database/sql"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
)

// closeOrphans ends the open runs that are not alive, and returns them. Where the store cannot be written they stay
// open in it, and whoever reads one of them must end it for itself.
func (s *Store) closeOrphans() (orphans map[int64]bool, err error) {
	if orphans, err = s.orphans(); err != nil || len(orphans) == 0 {
		return nil, err
	}
	_ = s.alone(func(tx session) error {
		for seq := range orphans {
			// It is read again, since it may have ended or launched just before it was found to be gone.
			infos, err := selectRuns(tx, true, "WHERE seq = ? AND ended IS NULL", seq)
			for _, info := range infos {
				info.lose(tx)
				err = end(tx, seq, info.Ending, info.Result)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return orphans, nil
}

// lose ends a run whose processes are gone.
func (i *Info) lose(q session) {
	r := runresult.NotLaunched(i.Targets, runresult.StatusFailed)
	if i.Launched {
		r = runresult.Interrupted(i.Targets, runresult.StatusFailed, nil)
	}
	var sum unfinished.Ledger
	err := q.each(func(rows *sql.Rows) error {
		var entries []unfinished.Entry
		err := rows.Scan(asJSON{&entries})
		for _, e := range entries {
			sum.Add(e)
		}
		return err
	}, "SELECT entries FROM ledger WHERE run = ? ORDER BY seq", i.seq)
	if err == nil && !sum.Empty() { // or else every target stays unfinished
		r.Unfinished = sum.Unfinished()
	}
	if i.Request.Options == nil {
		r.Unfinished = nil
	}
	i.Result, i.Ending = &r, endingOf(r, Notes{})
	i.Ending.Lost = true
}
