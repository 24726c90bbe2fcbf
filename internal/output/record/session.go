package record

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// session runs statements on a database, or in a transaction. They are written with ? for each parameter.
type session struct {
	to interface {
		ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
	// adapt, if set, makes a statement and its arguments fit the database.
	adapt func(string, []any) (string, []any)
	// limit, if set, is how long a statement may take.
	limit time.Duration
}

// prepare returns what a statement is run with. Call done after it.
func (s session) prepare(statement string, args []any) (_ context.Context, _ string, _ []any, done func()) {
	ctx, done := context.Background(), func() {}
	if s.limit > 0 {
		ctx, done = context.WithTimeout(ctx, s.limit)
	}
	if s.adapt != nil {
		statement, args = s.adapt(statement, args)
	}
	return ctx, statement, args, done
}

func (s session) exec(statement string, args ...any) error {
	return s.changeOne(nil, statement, args...)
}

// changeOne runs a statement, and returns ifNone where it changed no row.
func (s session) changeOne(ifNone error, statement string, args ...any) error {
	ctx, statement, args, done := s.prepare(statement, args)
	defer done()
	changed, err := s.to.ExecContext(ctx, statement, args...)
	if err != nil || ifNone == nil {
		return err
	}
	if n, err := changed.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return ifNone
}

// rowsAtOnce is how many rows a statement names.
const rowsAtOnce = 250

// insert adds rows, many to a statement. That has their values between its start and its end.
func (s session) insert(start string, rows [][]any, end string) error {
	for some := range slices.Chunk(rows, rowsAtOnce) {
		one := "(" + strings.Repeat(", ?", len(some[0]))[2:] + ")"
		if err := s.exec(start+" VALUES "+strings.Repeat(", "+one, len(some))[2:]+" "+end, slices.Concat(some...)...); err != nil {
			return err
		}
	}
	return nil
}

// each calls visit for every row that a query returns. Visit cannot use the session.
func (s session) each(visit func(*sql.Rows) error, query string, args ...any) error {
	ctx, query, args, done := s.prepare(query, args)
	defer done()
	rows, err := s.to.QueryContext(ctx, query, args...)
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

// row is a query for one row, which is run when it is scanned.
type row func(into ...any) error

// Scan returns [sql.ErrNoRows] where there is no row.
func (r row) Scan(into ...any) error { return r(into...) }

func (s session) row(query string, args ...any) row {
	return func(into ...any) error {
		found := false
		err := s.each(func(rows *sql.Rows) error { found = true; return rows.Scan(into...) }, query, args...)
		if err == nil && !found {
			return sql.ErrNoRows
		}
		return err
	}
}

// commit ends a transaction whose work has returned err.
func commit(tx *sql.Tx, err error) error {
	if err != nil {
		_ = tx.Rollback() // the database has often rolled back by itself
		return err
	}
	return tx.Commit()
}

// asJSON passes a value to a column, or a column to a pointer, as JSON text.
type asJSON struct{ v any }

func (j asJSON) Value() (driver.Value, error) {
	text, err := json.Marshal(j.v)
	return string(text), err
}

func (j asJSON) Scan(column any) error {
	if text, ok := column.(string); ok {
		return json.Unmarshal([]byte(text), j.v)
	}
	return nil // NULL
}
