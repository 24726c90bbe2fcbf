// Package exchange is how the processes of a cluster pass bytes to one another: through PostgreSQL, which all of them can
// reach, and encrypted, so that the database can neither read nor write them.
//
// All that belongs to one run is a [Topic], with notes and streams. A name in it is READER/WHAT, and only the processes
// that wait for that reader's names are woken. Every statement may be repeated, so each call outlasts a restart of the server.
package exchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/muster/muster/internal/base/interrupt"
)

const (
	// attemptTime bounds a statement, since a network may swallow it.
	attemptTime = time.Minute
	// lockClass sets this package's advisory locks apart.
	lockClass = 0x6d757363
)

// DB is a cluster's database. It is safe for concurrent use.
type DB struct {
	config *pgx.ConnConfig
	pool   *pgxpool.Pool
	key    Key
}

// New returns a database to which it has not connected yet.
func New(config *pgx.ConnConfig, key Key) (*DB, error) {
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["application_name"] = "muster-cluster"
	// What a relay has taken must not come back after a crash. A server that waits for more than this still does.
	settle := func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'; "+
			"SET default_transaction_isolation = 'read committed'")
		return err
	}
	pooled, err := pgxpool.ParseConfig("")
	if err != nil {
		return nil, err
	}
	pooled.ConnConfig, pooled.AfterConnect, pooled.MaxConns, pooled.MaxConnIdleTime = config, settle, 4, time.Minute
	pool, err := pgxpool.NewWithConfig(context.Background(), pooled)
	return &DB{config, pool, key}, err
}

// Close ends the connections, once the calls that use them have returned.
func (db *DB) Close() { db.pool.Close() }

// migrations bring the schema from each version to the next.
func migrations() []string {
	return []string{`
		CREATE TABLE muster_cluster.topics (id text PRIMARY KEY, ended boolean NOT NULL DEFAULT false, expires timestamptz, unclaimed text);
		CREATE INDEX ON muster_cluster.topics (unclaimed) WHERE unclaimed IS NOT NULL;
		CREATE INDEX ON muster_cluster.topics (expires);
		CREATE TABLE muster_cluster.notes (topic text, name text, body bytea NOT NULL, PRIMARY KEY (topic, name));
		CREATE TABLE muster_cluster.streams (
			topic text, name text, taken bigint NOT NULL DEFAULT 0, shut boolean NOT NULL DEFAULT false, PRIMARY KEY (topic, name));
		CREATE TABLE muster_cluster.chunks (topic text, name text, start bigint, body bytea NOT NULL, PRIMARY KEY (topic, name, start));
		ALTER TABLE muster_cluster.chunks ALTER body SET STORAGE EXTERNAL;
		CREATE TABLE muster_cluster.workers (lock integer PRIMARY KEY, body bytea NOT NULL)`,
	}
}

// Prepare makes the tables, or brings them up to this release. It refuses those of a later release or of another key.
// Unlike the other methods, it does not wait for a server that is down.
func (db *DB) Prepare(ctx context.Context) error {
	if current, err := db.check(ctx, db.pool); err == nil && current == len(migrations()) {
		return nil
	} else if refused, _ := errors.AsType[*pgconn.PgError](err); err != nil && (refused == nil || refused.Code != undefinedTable) {
		return err
	}
	return pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, fmt.Sprintf(`SELECT pg_advisory_xact_lock(%d, 0);
			DO $$ BEGIN IF to_regnamespace('muster_cluster') IS NULL THEN CREATE SCHEMA muster_cluster; END IF; END $$;
			CREATE TABLE IF NOT EXISTS muster_cluster.version (version integer NOT NULL, proof bytea NOT NULL);
			INSERT INTO muster_cluster.version SELECT 0, '\x%x' WHERE NOT EXISTS (SELECT FROM muster_cluster.version)`,
			lockClass, db.key.sealer("").seal("proof", nil)))
		if err != nil {
			return err
		}
		current, err := db.check(ctx, tx)
		if err != nil {
			return err
		}
		for _, step := range migrations()[current:] {
			if _, err := tx.Exec(ctx, step+"; UPDATE muster_cluster.version SET version = version + 1"); err != nil {
				return err
			}
		}
		return nil
	})
}

const undefinedTable = "42P01"

type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func (db *DB) check(ctx context.Context, q querier) (version int, err error) {
	var proof []byte
	if err := q.QueryRow(ctx, "SELECT version, proof FROM muster_cluster.version").Scan(&version, &proof); err != nil {
		return 0, err
	}
	if version > len(migrations()) {
		return 0, fmt.Errorf("its tables are of version %d, and this muster knows %d: upgrade it", version, len(migrations()))
	}
	if _, err := db.key.sealer("").open("proof", proof); err != nil {
		return 0, errors.New("its cluster has another key than this one")
	}
	return version, nil
}

// retry does something until it works, the server refuses it, or ctx ends.
func retry(ctx context.Context, do func(context.Context) error) error {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		attempt, cancel := context.WithTimeout(ctx, attemptTime)
		err := do(attempt)
		if cancel(); !passing(err) {
			return err
		}
		if interrupt.Sleep(ctx, pause) != nil {
			return ctx.Err()
		}
	}
}

// passing reports whether an error is one of a server that is down, busy or out of reach.
func passing(err error) bool {
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		const readOnly = "25006" // during a failover
		return slices.Contains([]string{"08", "40", "53", "57"}, refused.Code[:2]) || refused.Code == readOnly
	}
	return err != nil && !errors.Is(err, pgx.ErrNoRows)
}

func (db *DB) exec(ctx context.Context, sql string, args ...any) error {
	return retry(ctx, func(ctx context.Context) error {
		_, err := db.pool.Exec(ctx, sql, args...)
		return err
	})
}

// row returns [pgx.ErrNoRows] for none.
func (db *DB) row(ctx context.Context, into []any, sql string, args ...any) error {
	return retry(ctx, func(ctx context.Context) error { return db.pool.QueryRow(ctx, sql, args...).Scan(into...) })
}

func rows[Row any](ctx context.Context, db *DB, sql string, args ...any) (all []Row, err error) {
	err = retry(ctx, func(ctx context.Context) (err error) {
		found, _ := db.pool.Query(ctx, sql, args...) // its error comes with the rows
		all, err = pgx.CollectRows(found, pgx.RowToStructByPos[Row])
		return err
	})
	return all, err
}

// Unclaimed returns the topics that have ended and are set aside for someone, the oldest first.
func (db *DB) Unclaimed(ctx context.Context, whose string) (ids []string, err error) {
	err = db.row(ctx, []any{&ids}, "SELECT array_agg(id ORDER BY expires) FROM muster_cluster.topics WHERE unclaimed = $1 AND ended", whose)
	return ids, err
}

// Prune removes the topics whose time is up.
func (db *DB) Prune(ctx context.Context) error {
	return db.exec(ctx, `WITH old AS (DELETE FROM muster_cluster.topics WHERE expires < now() AND unclaimed IS NULL RETURNING id),
		notes AS (DELETE FROM muster_cluster.notes WHERE topic IN (SELECT id FROM old)),
		streams AS (DELETE FROM muster_cluster.streams WHERE topic IN (SELECT id FROM old))
		DELETE FROM muster_cluster.chunks WHERE topic IN (SELECT id FROM old)`)
}
