package record

import (
	"cmp"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
	"golang.org/x/sys/unix"
)

// sqlite is the backend of one machine.
type sqlite struct {
	path     string
	timeout  time.Duration
	readOnly bool
	pool     *sql.DB
	db       session
	// writing keeps a transaction together with the durability that was set for it.
	writing sync.Mutex
}

func openSQLite(options Options) (*Store, error) {
	file := &sqlite{timeout: options.Timeout}
	s := &Store{options: options, name: options.Path, backend: file}
	err := os.MkdirAll(filepath.Dir(options.Path), 0o700)
	if err == nil {
		file.path, err = localPath(options.Path)
	}
	if err == nil {
		err = file.connect()
	}
	if err != nil {
		return nil, s.named(err)
	}
	s.db, s.name, s.options.Path = file.db, file.path, file.path
	if err := file.migrate(sqliteMigrations()); err != nil {
		return nil, errors.Join(s.named(err), s.Close())
	}
	return s, nil
}

func (s *sqlite) connect() (err error) {
	path := s.path
	if err := createPrivate(path); err != nil {
		return err
	}
	// Every process must arrive at the same locks, by whichever link it names the store.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if s.path, err = filepath.Abs(path); err != nil {
		return err
	}
	if err := createPrivate(path + "-shm"); err != nil {
		return err
	}
	// The log takes the mode of the store. SQLite does not read + in a query as a space.
	modeOf := strings.ReplaceAll(url.QueryEscape(s.path), "+", "%20")
	uri := url.URL{Scheme: "file", Path: s.path, RawQuery: "_txlock=immediate&modeof=" + modeOf}
	if s.readOnly = unix.Access(path, unix.W_OK) != nil; s.readOnly {
		uri.RawQuery += "&mode=ro&vfs=" + readOnlyFiles()
	}
	s.pool, err = driver.Open(uri.String(), func(conn *sqlite3.Conn) error {
		// A checkpoint at each close would cost every run two more waits for the disk. The log is kept short
		// instead, since the first process to open the store reads all of it.
		_, err := conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
		return cmp.Or(err, conn.BusyTimeout(s.timeout), conn.WALAutoCheckpoint(64),
			conn.Exec("PRAGMA journal_size_limit = 1048576; PRAGMA foreign_keys = on; PRAGMA secure_delete = fast"))
	})
	if err == nil {
		s.pool.SetMaxOpenConns(1)
		s.db = session{to: s.pool}
	}
	return err
}

// createPrivate creates a file unless it is there, since SQLite would create it for all to read.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a plain file")
	}
	return err
}

func (s *sqlite) close() error { return s.pool.Close() }

func (s *sqlite) write(d durability, change func(session) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := s.db.exec("PRAGMA synchronous = " + string(d)); err != nil {
		return err
	}
	tx, err := s.pool.Begin()
	if err != nil {
		return err
	}
	return commit(tx, change(session{to: tx}))
}

func (s *sqlite) overwrite(change func(session) error) error {
	err := s.write(survivesCrash, func(tx session) error {
		if err := tx.exec("PRAGMA secure_delete = on"); err != nil {
			return err
		}
		return change(tx)
	})
	if err == nil {
		err = s.db.exec("PRAGMA wal_checkpoint(truncate)")
	}
	return err
}

// exclude has nothing to do, since SQLite has one writer at a time.
func (*sqlite) exclude(session) error { return nil }

func (*sqlite) addStretch(tx session, run *Run, _ int, texts Texts, cells string) error {
	return tx.exec("INSERT INTO journal (run, texts, cells) VALUES (?, ?, ?)", run.seq, asJSON{texts}, cells)
}

func (*sqlite) newestFirst() string { return "seq DESC" }

func (*sqlite) pastKeep() string { return "seq <= (SELECT max(seq) FROM runs) - ?" }

func (s *sqlite) hold(_ session, run *Run) (func(bool), error) {
	lock, err := lockFileOf(s.path).hold(run.seq)
	if err != nil {
		return nil, err
	}
	return func(bool) { lock.Close() }, nil
}

func (s *sqlite) orphans() (map[int64]bool, error) {
	orphans := map[int64]bool{}
	err := s.db.each(func(rows *sql.Rows) error {
		var seq int64
		if err := rows.Scan(&seq); err != nil {
			return err
		}
		held, err := lockFileOf(s.path).held(seq)
		if !held {
			orphans[seq] = true
		}
		return err
	}, "SELECT seq FROM runs WHERE ended IS NULL")
	return orphans, err
}

// reclaim has nothing to do, since a lock is never mistaken.
func (*sqlite) reclaim(session, int64) error { return nil }
