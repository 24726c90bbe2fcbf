// Package pgsession keeps a session with PostgreSQL, for what lasts only as long as one does: advisory locks and LISTEN.
package pgsession

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/base/interrupt"
)

// keepalives have the server end the session of a machine that has been silent for half a minute.
const keepalives = `SELECT set_config('tcp_keepalives_idle', '15', false), set_config('tcp_keepalives_interval', '5', false),
	set_config('tcp_keepalives_count', '3', false)`

// Keep has a connection of its own until ctx ends. Each time that it has connected, it calls start.
func Keep(ctx context.Context, config *pgx.ConnConfig, start func(*pgx.Conn) error, notified func(payload string)) {
	for ctx.Err() == nil {
		if conn, err := pgx.ConnectConfig(ctx, config); err == nil {
			if _, err = conn.Exec(ctx, keepalives); err == nil {
				err = start(conn)
			}
			for err == nil {
				err = listen(ctx, conn, notified)
			}
			_ = conn.Close(context.WithoutCancel(ctx))
		}
		_ = interrupt.Sleep(ctx, 100*time.Millisecond)
	}
}

// listen waits for a notification, or else makes sure that the server is still there.
func listen(ctx context.Context, conn *pgx.Conn, notified func(payload string)) error {
	const quiet = 10 * time.Second
	waiting, cancel := context.WithTimeout(ctx, quiet)
	defer cancel()
	n, err := conn.WaitForNotification(waiting)
	if err == nil {
		notified(n.Payload)
	} else if waiting.Err() != nil {
		asking, cancel := context.WithTimeout(ctx, quiet)
		defer cancel()
		err = conn.Ping(asking)
	}
	return err
}
