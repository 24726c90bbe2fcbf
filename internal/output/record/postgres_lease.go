package record

import (
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"os"
	"path/filepath"
	"time"
)

// A run in PostgreSQL is alive by a lease, on the server's clock, which its process renews. A session's lock would not do:
// it is lost with a connection that merely broke, and kept long after a machine has lost its power. The process also holds
// a lock on its machine, so that readers there need not wait for the lease.

// defaultLease is how long other machines take a silent run to be alive.
const defaultLease = 30 * time.Second

// lockByte is a run's byte of the lock file, past those of any SQLite store that shares it.
func lockByte(id string) int64 {
	sum := sha256.Sum256([]byte(id))
	return 1<<60 | int64(binary.BigEndian.Uint64(sum[:])>>4)
}

func (p *postgres) hold(tx session, run *Run) (func(bool), error) {
	var lock *os.File
	var holder string
	if p.locks != "" && os.MkdirAll(filepath.Dir(string(p.locks)), 0o700) == nil {
		if lock, _ = p.locks.hold(lockByte(run.ID)); lock != nil { // without it, the lease serves this machine too
			holder = p.locks.identity()
		}
	}
	renew := func(q session) error {
		return q.exec("UPDATE runs SET alive_until = clock_timestamp() + make_interval(secs => ?), holder = ? WHERE seq = ? AND ended IS NULL",
			p.lease.Seconds(), holder, run.seq)
	}
	if err := renew(tx); err != nil {
		lock.Close()
		return nil, err
	}
	released, quiet := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(quiet)
		hasty := p.db
		hasty.limit = max(p.lease/3, time.Second) // a connection that hangs is given up while there is time for another
		for {
			select {
			case <-time.After(p.lease / 6):
				_ = renew(hasty) // the next one may succeed
			case <-released:
				return
			}
		}
	}()
	return func(finished bool) {
		if close(released); !finished {
			<-quiet
			_ = p.db.exec("UPDATE runs SET alive_until = '-infinity' WHERE seq = ? AND ended IS NULL", run.seq) // or else it runs out
		}
		lock.Close()
	}, nil
}

// orphans gives every run a whole lease from the server's start, since none could renew its own before that.
func (p *postgres) orphans() (map[int64]bool, error) {
	orphans := map[int64]bool{}
	err := p.db.each(func(rows *sql.Rows) error {
		var seq int64
		var id, holder string
		var alive bool
		err := rows.Scan(&seq, &id, &holder, &alive)
		if err == nil && holder != "" && holder == p.locks.identity() {
			alive, err = p.locks.held(lockByte(id))
		}
		if !alive {
			orphans[seq] = true
		}
		return err
	}, `SELECT seq, id, holder, isfinite(alive_until) AND greatest(alive_until, pg_postmaster_start_time() + make_interval(secs => ?)) > now()
		FROM runs WHERE ended IS NULL`, p.lease.Seconds())
	return orphans, err
}

// reclaim gives the last word to a run that was only cut off from the server for longer than its lease.
func (*postgres) reclaim(tx session, run int64) error {
	return tx.exec("UPDATE runs SET ended = NULL, alive_until = NULL, sighted = FALSE WHERE seq = ? AND alive_until IS NOT NULL", run)
}
