package exchange

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/base/pgsession"
)

// Worker is an entry in the directory, which says whom to ask. Whether one is alive is for its heartbeats to say.
type Worker struct {
	// ID is new for each process.
	ID, Name, Version string
	Zones             []string
	// Controls is true of one that takes whole runs, and not only the calls of its zones.
	Controls bool
	// Env has a fingerprint of each environment variable that such a run can read.
	Env []string `json:",omitempty"`
}

const listed = `lock IN (SELECT objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid::bigint = $1
	AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))`

// Announce lists a worker for as long as ctx lasts and the process is connected. It calls announced each time that begins.
func (db *DB) Announce(ctx context.Context, w Worker, announced func()) {
	text, _ := json.Marshal(w) // it holds only text
	pgsession.Keep(ctx, db.config, func(conn *pgx.Conn) error {
		lock := 1 + rand.N[int32](math.MaxInt32-1)
		batch := &pgx.Batch{}
		batch.Queue("SELECT pg_advisory_lock($1, $2)", lockClass, lock)
		batch.Queue("DELETE FROM muster_cluster.workers WHERE NOT "+listed, lockClass)
		batch.Queue("INSERT INTO muster_cluster.workers VALUES ($1, $2)", lock, db.key.sealer("").seal(fmt.Sprint("worker ", lock), text))
		err := conn.SendBatch(ctx, batch).Close()
		if err == nil {
			announced()
		}
		return err
	}, func(string) {})
}

// Workers returns the directory, by name.
func (db *DB) Workers(ctx context.Context) ([]Worker, error) {
	found, err := rows[struct {
		Lock int32
		Body []byte
	}](ctx, db, "SELECT lock, body FROM muster_cluster.workers WHERE "+listed, lockClass)
	workers, sealer := make([]Worker, len(found)), db.key.sealer("")
	for i, row := range found {
		text, err := sealer.open(fmt.Sprint("worker ", row.Lock), row.Body)
		if err == nil {
			err = json.Unmarshal(text, &workers[i])
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(workers, func(a, b Worker) int { return strings.Compare(a.Name+" "+a.ID, b.Name+" "+b.ID) })
	return workers, err
}
