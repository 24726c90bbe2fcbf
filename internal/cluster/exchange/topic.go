package exchange

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/base/pgsession"
)

var (
	// ErrEnded says that a topic has ended or does not exist, or that a stream has been shut.
	ErrEnded = errors.New("the run has ended")
	// ErrMissing says that a note has not been written.
	ErrMissing = errors.New("it is not in the cluster's database")
)

// Topic is all that the processes of one run say to each other. It is safe for concurrent use, and must be closed.
type Topic struct {
	db     *DB
	id     string
	sealer sealer
	// open ends when the topic is closed.
	open  context.Context
	close context.CancelFunc

	mu        sync.Mutex
	listening map[string]bool
	// news has a channel for each name that is waited for, which is closed once there may be more of it.
	news map[string]chan struct{}
}

// Topic returns the topic with an id, whether or not it exists.
func (db *DB) Topic(id string) *Topic {
	t := &Topic{db: db, id: id, sealer: db.key.sealer("topic " + id), listening: map[string]bool{}, news: map[string]chan struct{}{}}
	t.open, t.close = context.WithCancel(context.Background())
	return t
}

// Close stops the listening. It leaves the topic as it is.
func (t *Topic) Close() { t.close() }

// Keep makes the topic if it does not exist, and has it removed after a time; never, for zero.
func (t *Topic) Keep(ctx context.Context, time time.Duration) error {
	return t.db.exec(ctx, `INSERT INTO muster_cluster.topics (id, expires) VALUES ($1, now() + nullif($2::float8, 0) * interval '1 second')
		ON CONFLICT (id) DO UPDATE SET expires = excluded.expires WHERE NOT topics.ended`, t.id, time.Seconds())
}

// SetAside keeps the topic past its time, until it is claimed.
func (t *Topic) SetAside(ctx context.Context, whose string) error {
	return t.db.exec(ctx, "UPDATE muster_cluster.topics SET unclaimed = $2 WHERE id = $1", t.id, whose)
}

// Claimed has a topic that was set aside removed after a time.
func (t *Topic) Claimed(ctx context.Context, keep time.Duration) error {
	return t.db.exec(ctx, `UPDATE muster_cluster.topics SET unclaimed = NULL, expires = now() + $2::float8 * interval '1 second'
		WHERE id = $1 AND unclaimed IS NOT NULL`, t.id, keep.Seconds())
}

// End writes a last note, unless the topic has ended already. From then on nothing can be written or taken. All goes
// but what is for the reader of that note, which stays for a time.
func (t *Topic) End(ctx context.Context, name string, note any, keep time.Duration) error {
	body, err := t.sealNote(name, note)
	if err != nil {
		return err
	}
	return t.db.exec(ctx, `WITH ended AS (
			UPDATE muster_cluster.topics SET ended = true, expires = now() + $4::float8 * interval '1 second' WHERE id = $1 AND NOT ended RETURNING id),
		last AS (INSERT INTO muster_cluster.notes SELECT id, $2, $3 FROM ended),
		notes AS (DELETE FROM muster_cluster.notes WHERE topic = $1 AND NOT starts_with(name, $5)),
		chunks AS (DELETE FROM muster_cluster.chunks WHERE topic = $1 AND NOT starts_with(name, $5))
		SELECT pg_notify($6, '')`, t.id, name, body, keep.Seconds(), readerOf(name)+"/", t.channel(""))
}

const isOpen = "EXISTS (SELECT FROM muster_cluster.topics WHERE id = $1 AND NOT ended)"

func (t *Topic) sealNote(name string, note any) ([]byte, error) {
	text, err := json.Marshal(note)
	return t.sealer.seal("note "+name, text), err
}

// openNote refuses what it does not know, which a later release may have meant to be obeyed.
func (t *Topic) openNote(name string, body []byte, into any) error {
	text, err := t.sealer.open("note "+name, body)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// Set writes a note, in place of any that has its name.
func (t *Topic) Set(ctx context.Context, name string, note any) error {
	_, err := t.put(ctx, name, note, "excluded")
	return err
}

// Decide writes a note unless there is one of its name, and reports whether the note that stands says the same.
func (t *Topic) Decide(ctx context.Context, name, note string) (bool, error) {
	standing, err := t.First(ctx, name, note)
	return err == nil && standing == note, err
}

// First writes a note unless there is one of its name, and returns the one that stands.
func (t *Topic) First(ctx context.Context, name, note string) (standing string, err error) {
	body, err := t.put(ctx, name, note, "notes")
	if err == nil {
		err = t.openNote(name, body, &standing)
	}
	return standing, err
}

func (t *Topic) put(ctx context.Context, name string, note any, winner string) (standing []byte, err error) {
	body, err := t.sealNote(name, note)
	if err != nil {
		return nil, err
	}
	// The lock keeps the topic from ending, and dropping the other side's decision, meanwhile.
	err = t.db.row(ctx, []any{&standing, nil}, `INSERT INTO muster_cluster.notes
		SELECT id, $2, $3 FROM muster_cluster.topics WHERE id = $1 AND NOT ended FOR SHARE
		ON CONFLICT (topic, name) DO UPDATE SET body = `+winner+`.body RETURNING body, pg_notify($4, $2)`, t.id, name, body, t.channel(name))
	return standing, endedIfNoRows(err)
}

func endedIfNoRows(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrEnded
	}
	return err
}

// Get reads a note. Without one it returns [ErrMissing], or [ErrEnded] where none can come.
func (t *Topic) Get(ctx context.Context, name string, into any) error {
	var body []byte
	var open bool
	switch err := t.db.row(ctx, []any{&body, &open}, "SELECT (SELECT body FROM muster_cluster.notes WHERE topic = $1 AND name = $2), "+isOpen, t.id, name); {
	case err != nil:
		return err
	case body != nil:
		return t.openNote(name, body, into)
	case open:
		return ErrMissing
	}
	return ErrEnded
}

// Await is [Topic.Get] that waits for the note.
func (t *Topic) Await(ctx context.Context, name string, into any) error {
	return t.await(ctx, name, func() error { return t.Get(ctx, name, into) })
}

// await looks again each time that there may be news of a name, until look returns something else than [ErrMissing].
func (t *Topic) await(ctx context.Context, name string, look func() error) error {
	for {
		news := t.newsOf(name)
		if err := look(); !errors.Is(err, ErrMissing) {
			return err
		}
		if err := t.waitFor(ctx, name, news); err != nil {
			return err
		}
	}
}

// waitFor returns once there may be more of a name than when news was asked for.
func (t *Topic) waitFor(ctx context.Context, name string, news <-chan struct{}) error {
	const anyway = 3 * time.Second // a connection may have died unnoticed
	t.listen(name)
	select {
	case <-news:
	case <-time.After(anyway):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func readerOf(name string) string {
	reader, _, _ := strings.Cut(name, "/")
	return reader
}

// channel is where a name's reader is notified. That of no name is heard by all.
func (t *Topic) channel(name string) string {
	return fmt.Sprintf("muster_%.12x", sha256.Sum256([]byte(t.id+" "+readerOf(name))))
}

func (t *Topic) newsOf(name string) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.news[name] == nil {
		t.news[name] = make(chan struct{})
	}
	return t.news[name]
}

func (t *Topic) listen(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listening[readerOf(name)] {
		return
	}
	t.listening[readerOf(name)] = true
	go pgsession.Keep(t.open, t.db.config, func(conn *pgx.Conn) error {
		defer t.wake("") // for all that was missed before
		_, err := conn.Exec(t.open, "LISTEN "+t.channel("")+"; LISTEN "+t.channel(name))
		return err
	}, t.wake)
}

// wake tells those who wait for a name, or all for none.
func (t *Topic) wake(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for awaited, news := range t.news {
		if name == "" || awaited == name {
			close(news)
			delete(t.news, awaited)
		}
	}
}
