// Package record keeps every run in a store that concurrent runs share: a SQLite file, or a team's PostgreSQL database.
//
// A run is one row, written at its start and at its end, and a journal that a [Recorder] appends to in between. Only
// one write must wait for the disk: the one which says that remote work may have started. Losing any later one leaves
// the run indeterminate, which is still true.
//
// Both databases take the same statements. What they do differently is behind the interface backend.
package record

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster/muster/internal/project/config"
)

// Options say where a store is and what it keeps.
type Options struct {
	// URL, if set, names a PostgreSQL database. It may hold a password.
	URL string
	// Path is the SQLite file. With a URL it is still where this machine keeps what is its own, such as locks.
	Path string
	// Keep is how many runs are kept; zero or less keeps all.
	Keep int
	// Diffs and Output ask for the diffs of files and the values that modules return.
	Diffs, Output bool
	// Root is taken off the names of files, for a run on a copy of them.
	Root string
	// Timeout is how long to wait for another process's lock. Zero means ten seconds.
	Timeout time.Duration

	// grace takes the place of [defaultGrace] in tests.
	grace time.Duration
}

// OptionsFrom reads the settings. The path is empty where neither they nor the environment give a folder.
func OptionsFrom(cfg *config.Config) Options {
	o := Options{
		URL: config.RecordURL.In(cfg), Path: config.RecordPath.In(cfg), Keep: config.RecordKeep.In(cfg),
		Diffs: config.RecordDiffs.In(cfg), Output: config.RecordOutput.In(cfg),
	}
	if o.URL != "" && !config.RecordKeep.IsSet(cfg) {
		o.Keep = 0 // one member's default must not cut the team's history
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

// Store is an open record of runs. It is safe for concurrent use.
type Store struct {
	options Options
	// name is what messages call it.
	name string
	// db runs statements outside of a transaction.
	db session
	backend
}

// backend is all that SQLite and PostgreSQL do differently.
type backend interface {
	// write runs change as one transaction.
	write(d durability, change func(session) error) error
	// overwrite is write for a change that takes a secret away, and must leave no trace of it. A store that is
	// [Store.Shared] cannot do that, and is never given what might have to be taken away.
	overwrite(change func(session) error) error
	// exclude keeps every other transaction that calls it waiting, until this one has ended.
	exclude(tx session) error
	// addStretch gives a run's journal its nth stretch.
	addStretch(tx session, run *Run, nth int, texts Texts, cells string) error
	// newestFirst is the terms by which runs are sorted so.
	newestFirst() string
	// pastKeep is the condition for a run to be older than the newest so many, which is its one parameter.
	pastKeep() string

	// hold keeps a run alive, from the transaction that adds it until release. Finished says that it needs no more care.
	hold(tx session, run *Run) (release func(finished bool), err error)
	// orphans returns the open runs that are not alive.
	orphans() (map[int64]bool, error)
	// reclaim opens a run again if it was taken for lost by mistake, since its own process is about to finish it.
	reclaim(tx session, run int64) error

	close() error
}

// durability is what a write must survive, as a value of SQLite's setting "synchronous".
type durability string

const (
	survivesCrash     durability = "normal"
	survivesPowerLoss durability = "full"
)

// Open opens a store, which it creates or brings up to this release's schema, and closes the runs whose processes
// are gone. It refuses a store of a later release.
func Open(options Options) (s *Store, err error) {
	options.Timeout = cmp.Or(options.Timeout, 10*time.Second)
	switch {
	case strings.Contains(options.Path, "postgres:/"), strings.Contains(options.Path, "postgresql:/"):
		return nil, errors.New("record_path holds a URL, which belongs in record_url or MUSTER_RECORD_URL")
	case options.URL != "":
		s, err = openPostgres(options)
	case options.Path == "":
		return nil, errors.New("the run record has no place: set HOME, XDG_STATE_HOME or MUSTER_RECORD_PATH")
	default:
		s, err = openSQLite(options)
	}
	if err != nil {
		return nil, err
	}
	if _, err := s.closeOrphans(); err != nil {
		return nil, errors.Join(s.named(err), s.Close())
	}
	return s, nil
}

// Shared reports whether the store is a team's, with the runs of many machines.
func (s *Store) Shared() bool { return s.options.URL != "" }

// String names the store, without any password.
func (s *Store) String() string { return s.name }

// Close closes the store. It leaves alone the runs that were begun through it.
func (s *Store) Close() error { return s.close() }

// alone runs change as a transaction that no other of its kind overlaps.
func (s *Store) alone(change func(session) error) error {
	return s.write(survivesCrash, func(tx session) error {
		if err := s.exclude(tx); err != nil {
			return err
		}
		return change(tx)
	})
}

// named names the store in an error.
func (s *Store) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the run record %s: %w", s.name, err)
}
