package record

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/base/pgsession"
)

// A run in PostgreSQL is alive while a session of its process holds an advisory lock, which the process takes again
// whenever it has lost its connection. It also holds a lock on its machine, by which readers there go instead.

const (
	// defaultGrace is how long a run has to take its lock again, after the server has started.
	defaultGrace = 30 * time.Second
	// secondLook is how long it has where only its connection has broken.
	secondLook = 2 * time.Second
)

// lockOf is a run's advisory lock, and its byte of the lock file, past those of any SQLite store that shares that.
func lockOf(id string) int64 {
	sum := sha256.Sum256([]byte(id))
	return 1<<60 | int64(binary.BigEndian.Uint64(sum[:])>>4)
}

func (p *postgres) hold(tx session, run *Run) (func(bool), error) {
	if run.controller > 0 {
		return nil, tx.exec("UPDATE runs SET controller = ? WHERE seq = ?", run.controller, run.seq)
	}
	var local *os.File
	var holder string
	if p.locks != "" && os.MkdirAll(filepath.Dir(string(p.locks)), 0o700) == nil {
		if local, _ = p.locks.hold(lockOf(run.ID)); local != nil { // without it, the server's serves this machine too
			holder = p.locks.identity()
		}
	}
	ctx, release := context.WithCancel(context.Background())
	locked, first := context.WithTimeout(ctx, p.db.limit)
	go pgsession.Keep(ctx, p.config, func(conn *pgx.Conn) error {
		defer first()
		// It is shared, since the server may not have noticed the end of an earlier session.
		_, err := conn.Exec(ctx, "SELECT pg_advisory_lock_shared($1)", lockOf(run.ID))
		return err
	}, func(string) {})
	<-locked.Done()
	return func(finished bool) {
		if release(); !finished {
			_ = p.db.exec("UPDATE runs SET holder = NULL WHERE seq = ? AND ended IS NULL", run.seq) // or else readers look twice
		}
		local.Close()
	}, tx.exec("UPDATE runs SET holder = ? WHERE seq = ?", holder, run.seq)
}

// orphans looks twice at a run of another machine, which may be about to take its lock again.
func (p *postgres) orphans() (map[int64]bool, error) {
	orphans, doubtful, err := p.unlocked()
	if err != nil || len(doubtful) == 0 {
		return orphans, err
	}
	time.Sleep(min(secondLook, p.grace))
	orphans, still, err := p.unlocked()
	for seq := range doubtful {
		if still[seq] {
			orphans[seq] = true
		}
	}
	return orphans, err
}

// unlocked returns the open runs that are known to be gone, and those that only lack the server's lock.
func (p *postgres) unlocked() (gone, doubtful map[int64]bool, err error) {
	gone, doubtful = map[int64]bool{}, map[int64]bool{}
	err = p.db.each(func(rows *sql.Rows) error {
		var seq, started int64
		var id string
		var holder *string
		var controller int
		var justStarted bool
		var locks []int64
		err := rows.Scan(&seq, &id, &started, &holder, &controller, &justStarted, asJSON{&locks})
		alive := false
		switch {
		case err != nil:
		case controller > 0:
			alive = time.Since(time.UnixMicro(started)) < longestClusterRun
		case holder == nil:
		case *holder != "" && *holder == p.locks.identity():
			alive, err = p.locks.held(lockOf(id))
		default:
			if alive = true; !justStarted && !slices.Contains(locks, lockOf(id)) {
				doubtful[seq] = true
			}
		}
		if !alive {
			gone[seq] = true
		}
		return err
	}, `SELECT seq, id, started, holder, controller, pg_postmaster_start_time() + make_interval(secs => ?) > now(),
		(SELECT json_agg(classid::bigint << 32 | objid::bigint)::text FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1)
		FROM runs WHERE ended IS NULL`, p.grace.Seconds())
	return gone, doubtful, err
}

// reclaim gives the last word to a run that was only cut off from the server.
func (*postgres) reclaim(tx session, run int64) error {
	return tx.exec("UPDATE runs SET ended = NULL, holder = NULL, sighted = FALSE WHERE seq = ? AND holder IS NOT NULL", run)
}
