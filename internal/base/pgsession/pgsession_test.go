package pgsession_test

import (
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/base/pgsession"
	"github.com/muster/muster/internal/testbed"
)

func TestASessionIsStartedAgain(t *testing.T) {
	config, err := pgx.ParseConfig(testbed.StartPostgres(t).NewDatabase(t))
	if err != nil {
		t.Fatal(err)
	}
	var heard atomic.Bool
	statements := []string{"SELECT pg_terminate_backend(pg_backend_pid())", "LISTEN news; NOTIFY news, 'back'"}
	go pgsession.Keep(t.Context(), config, func(conn *pgx.Conn) error {
		_, err := conn.Exec(t.Context(), statements[0])
		statements = statements[len(statements)-1:]
		return err
	}, func(payload string) { heard.Store(payload == "back") })
	testbed.Eventually(t, "the second session is notified", heard.Load)
}
