package record

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/output/runresult"
	"github.com/muster/muster/internal/output/unfinished"
)

// A run is alive while some process holds a shared lock on its byte of the lock file. The kernel drops the lock
// however the process ends, and no later process can be mistaken for it, as one can by its id. The locks belong to the
// open file and not to the process, so a process sees its own runs as alive too.

func (s *Store) lockPath() string { return s.options.Path + "-live" }

// hold keeps a run alive until the file is closed.
func (s *Store) hold(seq int64) (*os.File, error) {
	f, err := os.OpenFile(s.lockPath(), os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.FcntlFlock(f.Fd(), setLock, &unix.Flock_t{Type: unix.F_RDLCK, Start: seq, Len: 1}); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (s *Store) alive(seq int64) (bool, error) {
	f, err := os.Open(s.lockPath())
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer f.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: seq, Len: 1}
	err = unix.FcntlFlock(f.Fd(), getLock, &lock)
	return lock.Type != unix.F_UNLCK, err
}

// closeOrphans ends the open runs that are not alive, and returns them. Where the store cannot be written they stay
// open in it, and whoever reads one of them must end it for itself.
func (s *Store) closeOrphans() (orphans map[int64]bool, err error) {
	orphans = map[int64]bool{}
	err = each(s.db, func(rows *sql.Rows) error {
		var seq int64
		if err := rows.Scan(&seq); err != nil {
			return err
		}
		alive, err := s.alive(seq)
		if !alive {
			orphans[seq] = true
		}
		return err
	}, "SELECT seq FROM runs WHERE ended IS NULL")
	if err != nil || len(orphans) == 0 {
		return nil, err
	}
	_ = s.write(survivesCrash, func(tx *sql.Tx) error {
		for seq := range orphans {
			// It is read again, since it may have ended or launched just before its lock was tried.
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
func (i *Info) lose(q querier) {
	r := runresult.NotLaunched(i.Targets, runresult.StatusFailed)
	if i.Launched {
		r = runresult.Interrupted(i.Targets, runresult.StatusFailed, nil)
	}
	var sum unfinished.Ledger
	err := each(q, func(rows *sql.Rows) error {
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
