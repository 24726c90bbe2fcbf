package record

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// connectTime and statementTime are the least that the server gets, since a network may swallow a question.
	connectTime, statementTime = 5 * time.Second, 30 * time.Second
	// maxConnections is for one process. A run uses one or two.
	maxConnections = 8
)

// postgres is the backend of a team.
type postgres struct {
	pool   *sql.DB
	db     session
	config *pgx.ConnConfig
	grace  time.Duration
	// locks is empty where this machine has no place for them.
	locks lockFile
}

func openPostgres(options Options) (*Store, error) {
	config, err := ParseURL(options.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL of the run record: %w", err)
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, max(connectTime, options.Timeout))
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "muster")
	p := &postgres{pool: stdlib.OpenDB(*config), config: config, grace: cmp.Or(options.grace, defaultGrace)}
	p.pool.SetMaxOpenConns(maxConnections)
	p.db = session{to: p.pool, adapt: forPostgres, limit: max(statementTime, options.Timeout)}
	if options.Path != "" {
		own, _ := ownPath(options.Path)
		p.locks = lockFileOf(own)
	}
	name := "postgres://" + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database
	s := &Store{options: options, name: name, db: p.db, backend: p}
	if err := p.migrate(postgresMigrations()); err != nil {
		return nil, errors.Join(s.named(err), s.Close())
	}
	return s, nil
}

// forPostgres numbers a statement's parameters, and takes out of their text what PostgreSQL cannot hold.
func forPostgres(statement string, args []any) (string, []any) {
	var numbered strings.Builder
	for i, piece := range strings.Split(statement, "?") {
		if i > 0 {
			numbered.WriteString("$" + strconv.Itoa(i))
		}
		numbered.WriteString(piece)
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
		}
	}
	return numbered.String(), args
}

func (p *postgres) close() error { return p.pool.Close() }

// write is as durable as the server's settings make it.
func (p *postgres) write(_ durability, change func(session) error) error {
	// The statements have limits of their own. This one is for the start and the end.
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	limit := time.AfterFunc(p.db.limit, cancel)
	defer limit.Stop()
	tx, err := p.pool.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return err
	}
	limit.Stop()
	in := p.db
	in.to = tx
	// A machine that vanishes must not leave the others waiting for its locks.
	if err = in.exec("SET LOCAL idle_in_transaction_session_timeout = '20s'"); err == nil {
		err = change(in)
	}
	limit.Reset(p.db.limit)
	return commit(tx, err)
}

func (p *postgres) overwrite(change func(session) error) error { return p.write(survivesCrash, change) }

func (*postgres) exclude(tx session) error {
	return tx.exec("SELECT pg_advisory_xact_lock(" + strconv.Itoa(applicationID) + ")")
}

func (*postgres) addStretch(tx session, run *Run, nth int, texts Texts, cells string) error {
	return tx.exec(`INSERT INTO journal (run, seq, texts, cells) SELECT seq, ?, ?, ? FROM runs WHERE seq = ? AND controller = ? FOR SHARE
		ON CONFLICT (run, seq) DO UPDATE SET texts = excluded.texts`, nth, asJSON{texts}, cells, run.seq, run.controller)
}

// newestFirst goes by the time, since runs that were imported are added late.
func (*postgres) newestFirst() string { return "started DESC, seq DESC" }

func (p *postgres) pastKeep() string {
	return "(started, seq) <= (SELECT started, seq FROM runs ORDER BY " + p.newestFirst() + " LIMIT 1 OFFSET ?)"
}
