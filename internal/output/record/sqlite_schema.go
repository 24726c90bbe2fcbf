package record

import (
	"errors"
	"fmt"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// applicationID marks a SQLite file as a store: "mstr".
const applicationID = 0x6d737472

// sqliteMigrations returns the statements that lead from each version of the schema to the next, starting at an empty file.
// A release may append to them and must never change one. The JSON in the columns is part of the schema.
func sqliteMigrations() []string {
	return []string{`
CREATE TABLE runs (
	seq      INTEGER PRIMARY KEY, -- also the byte of the lock file that its processes hold
	id       TEXT NOT NULL UNIQUE,
	started  INTEGER NOT NULL,    -- Unix time in microseconds
	ended    INTEGER,             -- NULL while it is open
	launched INTEGER NOT NULL,    -- remote work may have started
	request  TEXT NOT NULL,       -- JSON: Request
	ending   TEXT,                -- JSON: Ending
	targets  TEXT NOT NULL,       -- JSON: host names
	result   TEXT                 -- JSON: RunResult
) STRICT;
CREATE INDEX open_runs ON runs (seq) WHERE ended IS NULL;

CREATE TABLE journal (
	seq   INTEGER PRIMARY KEY,
	run   INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	texts TEXT NOT NULL,          -- JSON: Texts
	cells TEXT NOT NULL           -- JSON: Cells
) STRICT;
CREATE INDEX journal_of_run ON journal (run);

-- A review outlives its run, so that it cannot be executed again.
CREATE TABLE reviews (id TEXT PRIMARY KEY, run TEXT NOT NULL) STRICT, WITHOUT ROWID;
`, `
ALTER TABLE runs ADD COLUMN files TEXT;                     -- JSON: the stamps of the files that it used
ALTER TABLE runs ADD COLUMN stop INTEGER NOT NULL DEFAULT 0; -- it is to end after its current batch

-- Only an open run has entries. Its result holds their sum.
CREATE TABLE ledger (
	seq     INTEGER PRIMARY KEY,
	run     INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	entries TEXT NOT NULL         -- JSON: unfinished.Entry, as a list
) STRICT;

CREATE TABLE routes (
	run    INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
	number INTEGER NOT NULL,
	route  TEXT NOT NULL,         -- JSON: Route
	PRIMARY KEY (run, number)
) STRICT, WITHOUT ROWID;
`, `
ALTER TABLE runs ADD COLUMN sighted INTEGER NOT NULL DEFAULT 0; -- the hosts have taken it in
CREATE INDEX unsighted_runs ON runs (ended) WHERE NOT sighted;

CREATE TABLE hosts (name TEXT PRIMARY KEY, standing TEXT NOT NULL) STRICT; -- JSON: standing.Dossier
CREATE TABLE history (
	host  TEXT NOT NULL,
	slot  INTEGER NOT NULL, -- a host's slots are used in turn, again and again
	entry TEXT NOT NULL,    -- JSON: standing.Entry
	PRIMARY KEY (host, slot)
) STRICT;
CREATE TABLE news (seq INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, item TEXT NOT NULL) STRICT; -- JSON: standing.News
CREATE TABLE notes (name TEXT PRIMARY KEY, revision INTEGER NOT NULL, note TEXT NOT NULL) STRICT;          -- JSON: its writer's own
`}
}

func (s *sqlite) migrate(steps []string) error {
	var id, version int
	err := s.db.row("PRAGMA application_id").Scan(&id)
	if err == nil {
		err = s.db.row("PRAGMA user_version").Scan(&version)
	}
	if err != nil || id == applicationID && version == len(steps) {
		return err
	}
	// What was written with an earlier schema can be read without the later ones.
	if version, err := sqliteVersion(s.db, len(steps)); err != nil || version > 0 && s.readOnly {
		return err
	}
	if err := s.useWriteAheadLog(); err != nil {
		return err
	}
	return s.write(survivesCrash, func(tx session) error {
		version, err := sqliteVersion(tx, len(steps)) // another process may have come first
		if err != nil {
			return err
		}
		for _, step := range steps[version:] {
			if err := tx.exec(step); err != nil {
				return err
			}
		}
		err = tx.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps)))
		return err
	})
}

// useWriteAheadLog lets readers and the writer work at once. SQLite does not wait for the lock that this change needs.
func (s *sqlite) useWriteAheadLog() error {
	for deadline := time.Now().Add(s.timeout); ; time.Sleep(5 * time.Millisecond) {
		err := s.db.exec("PRAGMA journal_mode = wal")
		if !errors.Is(err, sqlite3.BUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

// sqliteVersion reads the version, and refuses a file that this release must not change.
func sqliteVersion(q session, latest int) (version int, err error) {
	var id, objects int
	err = q.row(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&id, &version, &objects)
	switch {
	case err != nil:
	case id != applicationID && (id != 0 || version != 0 || objects > 0), version < 0:
		err = errors.New("it is another program's database")
	case version > latest:
		err = laterRelease(version, latest)
	}
	return version, err
}

func laterRelease(version, latest int) error {
	return fmt.Errorf("a later release of muster wrote it (schema %d; this release reads up to %d)", version, latest)
}
