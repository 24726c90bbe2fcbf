package record

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// postgresMigrations is [sqliteMigrations] for PostgreSQL, where the same columns mean the same. JSON is kept as text,
// since jsonb cannot hold every string and does not keep the order of keys.
func postgresMigrations() []string {
	return []string{`
CREATE TABLE runs (
	seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	id          text COLLATE "C" NOT NULL UNIQUE,
	started     bigint NOT NULL,
	ended       bigint,
	launched    boolean NOT NULL,
	request     text NOT NULL,
	ending      text,
	targets     text NOT NULL,
	result      text,
	files       text,
	stop        boolean NOT NULL DEFAULT false,
	holder      text,                      -- the identity of the lock file that its process holds; NULL once it has let go
	controller  integer NOT NULL DEFAULT 0 -- the number of its latest, if it is a cluster's
);
CREATE INDEX open_runs ON runs (seq) WHERE ended IS NULL;
CREATE INDEX runs_by_start ON runs (started, seq);

CREATE TABLE journal (
	run   bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
	seq   bigint NOT NULL,
	texts text NOT NULL,
	cells text NOT NULL,
	PRIMARY KEY (run, seq)
);

CREATE TABLE reviews (id text PRIMARY KEY, run text NOT NULL);

CREATE TABLE ledger (
	run     bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
	seq     bigint GENERATED ALWAYS AS IDENTITY,
	entries text NOT NULL,
	PRIMARY KEY (run, seq)
);

CREATE TABLE routes (
	run    bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
	number integer NOT NULL,
	route  text NOT NULL,
	PRIMARY KEY (run, number)
);
`, `
ALTER TABLE runs ADD COLUMN sighted boolean NOT NULL DEFAULT false;
CREATE INDEX unsighted_runs ON runs (ended) WHERE NOT sighted;

CREATE TABLE hosts (name text PRIMARY KEY, standing text NOT NULL);
CREATE TABLE history (host text NOT NULL, slot integer NOT NULL, entry text NOT NULL, PRIMARY KEY (host, slot));
CREATE TABLE news (seq bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at bigint NOT NULL, item text NOT NULL);
CREATE TABLE notes (name text PRIMARY KEY, revision bigint NOT NULL, note text NOT NULL);
`}
}

// The codes of PostgreSQL's errors that are told apart.
const undefinedTable, duplicateTable = "42P01", "42P07"

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == code
}

func (p *postgres) migrate(steps []string) error {
	if version, err := postgresVersion(p.db, len(steps)); version == len(steps) || err != nil && !hasCode(err, undefinedTable) {
		return err
	}
	err := p.write(survivesCrash, func(tx session) error {
		err := p.exclude(tx)
		if err == nil {
			err = tx.exec("CREATE TABLE IF NOT EXISTS muster_schema AS SELECT 0 AS version")
		}
		if err != nil {
			return err
		}
		version, err := postgresVersion(tx, len(steps)) // another process may have come first
		if err != nil {
			return err
		}
		for _, step := range steps[version:] {
			if err := tx.exec(step); err != nil {
				return err
			}
		}
		return tx.exec("UPDATE muster_schema SET version = ?", len(steps))
	})
	if hasCode(err, duplicateTable) {
		return errors.Join(errors.New("it is another program's database; give muster one of its own, or a schema with search_path in the URL"), err)
	}
	return err
}

func postgresVersion(q session, latest int) (version int, err error) {
	if err = q.row("SELECT version FROM muster_schema").Scan(&version); version > latest {
		err = laterRelease(version, latest)
	}
	return version, err
}
