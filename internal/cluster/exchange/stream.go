package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	maxChunk = 1 << 20
	// maxBacklog is how much a writer holds before it waits for the database.
	maxBacklog = 4 * maxChunk
	// maxChunks is how many a reader fetches at once.
	maxChunks = 1024
)

const isWritable = isOpen + " AND NOT EXISTS (SELECT FROM muster_cluster.streams WHERE topic = $1 AND name = $2 AND shut)"

func chunkPlace(name string, start int64) string { return fmt.Sprint("chunk ", name, " ", start) }

// Writer is the one writer of a stream. What is written while a statement is on its way goes with the next, so a busy
// stream costs few of them.
type Writer struct {
	// Fenced makes sure that whoever shuts the stream can then read all that was flushed without an error.
	Fenced bool

	topic *Topic
	name  string
	ctx   context.Context

	mu      sync.Mutex
	drained sync.Cond
	backlog []byte
	sent    int64
	sending bool
	err     error
}

// Writer starts a stream.
func (t *Topic) Writer(ctx context.Context, name string) *Writer {
	w := &Writer{topic: t, name: name, ctx: ctx}
	w.drained.L = &w.mu
	return w
}

// Write returns the error of an earlier write, which is [ErrEnded] once the stream has been shut.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.backlog) > maxBacklog && w.err == nil {
		w.drained.Wait()
	}
	if w.err != nil {
		return 0, w.err
	}
	if w.backlog = append(w.backlog, p...); !w.sending {
		w.sending = true
		go w.send()
	}
	return len(p), nil
}

func (w *Writer) send() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for t := w.topic; len(w.backlog) > 0 && w.err == nil; {
		chunk := w.backlog[:min(len(w.backlog), maxChunk)]
		w.mu.Unlock()
		open := "SELECT WHERE " + isWritable
		if w.Fenced { // by the lock on its row
			open = `INSERT INTO muster_cluster.streams (topic, name) SELECT $1, $2 WHERE ` + isOpen + `
				ON CONFLICT (topic, name) DO UPDATE SET shut = false WHERE NOT streams.shut RETURNING 1`
		}
		err := t.db.row(w.ctx, []any{nil}, `WITH open AS (`+open+`),
			added AS (INSERT INTO muster_cluster.chunks SELECT $1, $2, $3, $4 FROM open ON CONFLICT DO NOTHING)
			SELECT pg_notify($5, $2) FROM open`, t.id, w.name, w.sent, t.sealer.seal(chunkPlace(w.name, w.sent), chunk), t.channel(w.name))
		w.mu.Lock()
		w.backlog, w.sent, w.err = w.backlog[len(chunk):], w.sent+int64(len(chunk)), endedIfNoRows(err)
		w.drained.Broadcast()
	}
	w.backlog, w.sending = nil, false
	w.drained.Broadcast()
}

// Flush returns once all that was written before is in the database.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for end := w.sent + int64(len(w.backlog)); w.sent < end && w.err == nil; {
		w.drained.Wait()
	}
	return w.err
}

// Close flushes the stream and shuts it.
func (w *Writer) Close() error {
	err := w.Flush()
	if err == nil {
		_, err = w.topic.Shut(w.ctx, w.name)
	}
	return err
}

// Shut ends a stream. It returns how many bytes a [Take] reader may have had: the rest it has not, and never will.
func (t *Topic) Shut(ctx context.Context, name string) (taken int64, err error) {
	err = t.db.row(ctx, []any{&taken, nil}, `INSERT INTO muster_cluster.streams (topic, name, shut) VALUES ($1, $2, true)
		ON CONFLICT (topic, name) DO UPDATE SET shut = true RETURNING taken, pg_notify($3, $2)`, t.id, name, t.channel(name))
	return taken, err
}

// Reading is what a reader does to its stream.
type Reading int

// The ways to read.
const (
	// Share leaves the stream for other readers.
	Share Reading = iota
	// Drain removes what has been read.
	Drain
	// Take removes it too, and has it on the database's disk that bytes were taken before it returns them. It takes
	// nothing from a stream that is shut.
	Take
)

type reader struct {
	topic *Topic
	name  string
	ctx   context.Context
	how   Reading

	unread           []byte
	fetched, removed int64
	// news is set where the last fetch got all that there was, so that another is of no use before it.
	news <-chan struct{}
}

// Reader reads a stream from its start, and waits for more until it is shut.
func (t *Topic) Reader(ctx context.Context, name string, how Reading) io.Reader {
	return &reader{topic: t, name: name, ctx: ctx, how: how}
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.news != nil {
			_ = r.topic.waitFor(r.ctx, r.name, r.news) // the fetch has the same error
		}
		if err := r.topic.await(r.ctx, r.name, r.fetch); errors.Is(err, ErrEnded) {
			return 0, io.EOF
		} else if err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *reader) fetch() error {
	t, news := r.topic, r.topic.newsOf(r.name)
	found, err := rows[struct {
		Writable bool
		Body     []byte
	}](r.ctx, t.db, `SELECT writable, body FROM (SELECT `+isWritable+` AS writable) state LEFT JOIN
		(SELECT start, body FROM muster_cluster.chunks WHERE topic = $1 AND name = $2 AND start >= $3 AND start < $3 + $4 ORDER BY start LIMIT $5) next
		ON true ORDER BY start`, t.id, r.name, r.fetched, maxBacklog, maxChunks)
	switch {
	case err != nil:
		return err
	case !found[0].Writable && (found[0].Body == nil || r.how == Take):
		return ErrEnded
	case found[0].Body == nil:
		return ErrMissing
	}
	var all []byte
	for _, row := range found {
		chunk, err := t.sealer.open(chunkPlace(r.name, r.fetched+int64(len(all))), row.Body)
		if err != nil {
			return err
		}
		all = append(all, chunk...)
	}
	if err := r.advance(r.fetched + int64(len(all))); err != nil {
		return err
	}
	if r.unread, r.fetched, r.news = all, r.fetched+int64(len(all)), nil; found[0].Writable && len(found) < maxChunks && len(all) < maxBacklog {
		r.news = news
	}
	return nil
}

// advance does to the stream what reading up to a place does.
func (r *reader) advance(to int64) error {
	const remove = "DELETE FROM muster_cluster.chunks WHERE topic = $1 AND name = $2 AND start < $3 AND start >= $4"
	t, from := r.topic, r.removed
	switch {
	case r.how == Take:
		r.removed = to
		return endedIfNoRows(t.db.row(r.ctx, []any{nil}, `WITH removed AS (`+remove+`) INSERT INTO muster_cluster.streams (topic, name, taken) VALUES ($1, $2, $3)
			ON CONFLICT (topic, name) DO UPDATE SET taken = greatest(streams.taken, excluded.taken) WHERE NOT streams.shut RETURNING taken`, t.id, r.name, to, from))
	case r.how == Drain && to-from > maxChunk:
		r.removed = to
		return t.db.exec(r.ctx, remove, t.id, r.name, to, from)
	}
	return nil
}
