// Package record keeps every run in a SQLite file that concurrent runs share.
//
// A run is one row, written at its start and at its end, and a journal that a [Recorder] appends to in between. Only
// one write waits for the disk: the one which says that remote work may have started. Losing any later one leaves the
// run indeterminate, which is still true.
package record

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
	"golang.org/x/sys/unix"

	"github.com/muster/muster/internal/project/config"
)

// Options say where a store is and what it keeps.
type Options struct {
	Path string
	// Keep is how many runs are kept; zero or less keeps all.
	Keep int
	// Diffs and Output ask for the diffs of files and the values that modules return.
	Diffs, Output bool
	// Timeout is how long to wait for another process's lock. Zero means ten seconds.
	Timeout time.Duration
}

// OptionsFrom reads the settings. The path is empty where neither they nor the environment give a folder.
func OptionsFrom(cfg *config.Config) Options {
	o := Options{
		Path: config.RecordPath.In(cfg), Keep: config.RecordKeep.In(cfg),
		Diffs: config.RecordDiffs.In(cfg), Output: config.RecordOutput.In(cfg),
	}
	if o.Path != "" {
		return o
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		o.Path = filepath.Join(state, "muster", "runs.db")
	} else if home, err := os.UserHomeDir(); err == nil {
		o.Path = filepath.Join(home, ".local", "state", "muster", "runs.db")
	}
	return o
}

// Store is an open file of runs. It is safe for concurrent use.
type Store struct {
	options  Options
	db       *sql.DB
	readOnly bool
	// writing keeps a transaction together with the durability that was set for it.
	writing sync.Mutex
}

// Open opens a store, which it creates or brings up to this release's schema, and closes the runs whose processes
// are gone. It refuses a store of a later release.
func Open(options Options) (*Store, error) {
	if options.Path == "" {
		return nil, errors.New("the run record has no place: set HOME, XDG_STATE_HOME or MUSTER_RECORD_PATH")
	}
	options.Timeout = cmp.Or(options.Timeout, 10*time.Second)
	s := &Store{options: options}
	if err := os.MkdirAll(filepath.Dir(options.Path), 0o700); err != nil {
		return nil, s.withPath(err)
	}
	path, err := localPath(options.Path)
	if err == nil {
		s.options.Path = path
		err = s.connect()
	}
	if err != nil {
		return nil, s.withPath(err)
	}
	err = s.migrate(migrations())
	if err == nil {
		_, err = s.closeOrphans()
	}
	if err != nil {
		return nil, errors.Join(s.withPath(err), s.Close())
	}
	return s, nil
}

func (s *Store) connect() (err error) {
	path := s.options.Path
	if err := createPrivate(path); err != nil {
		return err
	}
	// Every process must arrive at the same locks, by whichever link it names the store.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	if s.options.Path, err = filepath.Abs(path); err != nil {
		return err
	}
	if err := createPrivate(path + "-shm"); err != nil {
		return err
	}
	// The log takes the mode of the store. SQLite does not read + in a query as a space.
	modeOf := strings.ReplaceAll(url.QueryEscape(s.options.Path), "+", "%20")
	uri := url.URL{Scheme: "file", Path: s.options.Path, RawQuery: "_txlock=immediate&modeof=" + modeOf}
	if s.readOnly = unix.Access(path, unix.W_OK) != nil; s.readOnly {
		uri.RawQuery += "&mode=ro&vfs=" + readOnlyFiles()
	}
	s.db, err = driver.Open(uri.String(), func(conn *sqlite3.Conn) error {
		// A checkpoint at each close would cost every run two more waits for the disk. The log is kept short
		// instead, since the first process to open the store reads all of it.
		_, err := conn.Config(sqlite3.DBCONFIG_NO_CKPT_ON_CLOSE, true)
		return cmp.Or(err, conn.BusyTimeout(s.options.Timeout), conn.WALAutoCheckpoint(64),
			conn.Exec("PRAGMA journal_size_limit = 1048576; PRAGMA foreign_keys = on; PRAGMA secure_delete = fast"))
	})
	if err == nil {
		s.db.SetMaxOpenConns(1)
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

// Close closes the store. It leaves alone the runs that were begun through it.
func (s *Store) Close() error { return s.db.Close() }

// durability is a value of SQLite's setting "synchronous".
type durability string

const (
	survivesCrash     durability = "normal"
	survivesPowerLoss durability = "full"
)

// write runs change as one transaction.
func (s *Store) write(d durability, change func(*sql.Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if _, err := s.db.Exec("PRAGMA synchronous = " + string(d)); err != nil {
		return err
	}
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // SQLite has often rolled back by itself
		return err
	}
	return tx.Commit()
}

// overwrite is [Store.write] for a change that takes a secret away, and must leave no trace of it.
func (s *Store) overwrite(change func(*sql.Tx) error) error {
	err := s.write(survivesCrash, func(tx *sql.Tx) error {
		if _, err := tx.Exec("PRAGMA secure_delete = on"); err != nil {
			return err
		}
		return change(tx)
	})
	if err == nil {
		_, err = s.db.Exec("PRAGMA wal_checkpoint(truncate)")
	}
	return err
}

// each calls visit for every row that a query returns.
func each(q querier, visit func(*sql.Rows) error, query string, args ...any) error {
	rows, err := q.Query(query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// querier is a database or a transaction.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

// withPath names the store in an error.
func (s *Store) withPath(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the run record %s: %w", s.options.Path, err)
}
