package exchange

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/muster/muster/internal/lang/jinja"
	"github.com/muster/muster/internal/testbed"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	*testing.T
	server *testbed.Postgres
	url    string
	db     *DB
}

func (f *fixture) open(key Key) *DB {
	db := jinja.Must(New(jinja.Must(pgx.ParseConfig(f.url)), key))
	f.Cleanup(db.Close)
	return db
}

func (f *fixture) topic(id string) *Topic {
	topic := f.db.Topic(id)
	f.Cleanup(topic.Close)
	must(f.T, topic.Keep(f.Context(), time.Hour))
	return topic
}

func TestExchange(t *testing.T) {
	server := testbed.StartPostgres(t)
	for name, test := range map[string]func(*fixture){
		"schema": schema, "restarts": restarts, "taken": taken, "tampering": tampering, "decisions": decisions, "end": end, "directory": directory,
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{T: t, server: server, url: server.NewDatabase(t)}
			f.db = f.open(Key{1})
			var preparing sync.WaitGroup
			for range 3 {
				preparing.Go(func() {
					if err := f.db.Prepare(t.Context()); err != nil {
						t.Error(err)
					}
				})
			}
			preparing.Wait()
			test(f)
		})
	}
}

func schema(f *fixture) {
	if err := f.open(Key{2}).Prepare(f.Context()); !strings.Contains(fmt.Sprint(err), "another key") {
		f.Errorf("with another key: %v", err)
	}
	f.server.SQL(f, f.url, "UPDATE muster_cluster.version SET version = 99")
	if err := f.db.Prepare(f.Context()); !strings.Contains(fmt.Sprint(err), "version 99") {
		f.Errorf("with later tables: %v", err)
	}
}

// restarts has each byte arrive once and in order, however it is read, while the server crashes.
func restarts(f *fixture) {
	topic, random, sent := f.topic("run"), rand.NewChaCha8([32]byte{}), make([]byte, 7<<20)
	jinja.Must(random.Read(sent))
	var both sync.WaitGroup
	for _, how := range []Reading{Share, Drain, Take} {
		name := fmt.Sprint("reader/", how)
		both.Go(func() {
			w, sizes := topic.Writer(f.Context(), name), rand.New(rand.NewPCG(1, uint64(how)))
			for rest := sent; len(rest) > 0; time.Sleep(time.Millisecond) {
				rest = rest[jinja.Must(w.Write(rest[:min(len(rest), sizes.IntN(1<<sizes.IntN(19))+1)])):]
			}
			if err := w.Flush(); err != nil {
				f.Error(err)
			}
		})
		both.Go(func() {
			got := make([]byte, len(sent))
			if _, err := io.ReadFull(topic.Reader(f.Context(), name, how), got); err != nil || !bytes.Equal(got, sent) {
				f.Errorf("%s is not as it was written: %v", name, err)
			}
		})
	}
	for range 2 {
		time.Sleep(50 * time.Millisecond)
		f.server.Restart(f)
	}
	both.Wait()
}

func taken(f *fixture) {
	ctx, topic := f.Context(), f.topic("run")
	w, r := topic.Writer(ctx, "relay/requests"), topic.Reader(ctx, "relay/requests", Take)
	jinja.Must(io.WriteString(w, "first"))
	jinja.Must(io.ReadFull(r, make([]byte, 5)))
	must(f.T, (&reader{topic: topic, name: "relay/requests", ctx: ctx, how: Take}).advance(2)) // a statement that was given up, and arrives late
	jinja.Must(io.WriteString(w, "second"))
	must(f.T, w.Flush())
	if n, rest := jinja.Must(topic.Shut(ctx, "relay/requests")), jinja.Must(io.ReadAll(r)); n != 5 || len(rest) > 0 {
		f.Errorf("%d bytes were taken, and then %q", n, rest)
	}
	jinja.Must(io.WriteString(w, "third"))
	if err := w.Flush(); !errors.Is(err, ErrEnded) {
		f.Errorf("writing to a shut stream: %v", err)
	}
}

// tampering has the database move what it cannot read.
func tampering(f *fixture) {
	ctx, topic := f.Context(), f.topic("run")
	w := topic.Writer(ctx, "a/stream")
	jinja.Must(io.WriteString(w, "reboot"))
	must(f.T, w.Close(), topic.Set(ctx, "a/note", "yes"))
	f.server.SQL(f, f.url, `INSERT INTO muster_cluster.chunks SELECT topic, name, 6, body FROM muster_cluster.chunks;
		INSERT INTO muster_cluster.notes SELECT 'other', name, body FROM muster_cluster.notes`)
	if _, err := io.ReadAll(topic.Reader(ctx, "a/stream", Share)); !errors.Is(err, errForged) {
		f.Errorf("a repeated chunk: %v", err)
	}
	if err := f.topic("other").Get(ctx, "a/note", new(string)); !errors.Is(err, errForged) {
		f.Errorf("a moved note: %v", err)
	}
}

func decisions(f *fixture) {
	topic := f.topic("run")
	for n := range 20 {
		won := make(chan bool)
		for _, side := range []string{"launched", "revoked"} {
			go func() { won <- jinja.Must(topic.Decide(f.Context(), fmt.Sprint("a/", n), side)) }()
		}
		if first, second := <-won, <-won; first == second {
			f.Fatalf("both sides have won: %t", first)
		}
	}
}

func end(f *fixture) {
	ctx, topic, awaited := f.Context(), f.topic("run"), make(chan error)
	go func() { awaited <- topic.Await(ctx, "worker/never", nil) }()
	must(f.T, topic.Set(ctx, "worker/job", "secret"), topic.End(ctx, "client/end", "first", time.Hour), topic.End(ctx, "client/end", "second", time.Hour))
	var last string
	must(f.T, topic.Get(ctx, "client/end", &last))
	for _, err := range []error{<-awaited, topic.Get(ctx, "worker/job", nil), topic.Set(ctx, "client/late", 1)} {
		if !errors.Is(err, ErrEnded) || last != "first" {
			f.Errorf("after the end, %q: %v", last, err)
		}
	}
	forever := f.topic("schedule")
	must(f.T, forever.Keep(ctx, 0), forever.Set(ctx, "worker/job", 1))
	f.server.SQL(f, f.url, "UPDATE muster_cluster.topics SET expires = expires - interval '2 hours'")
	must(f.T, f.db.Prune(ctx))
	if left := f.server.SQL(f, f.url, "SELECT topic FROM muster_cluster.notes"); left != "schedule" {
		f.Errorf("left: %q", left)
	}
}

func directory(f *fixture) {
	ctx, leave := context.WithCancel(f.Context())
	defer leave()
	go f.db.Announce(ctx, Worker{ID: "1", Zones: []string{"a"}}, func() {})
	has := func(n int) func() bool { return func() bool { return len(jinja.Must(f.db.Workers(f.Context()))) == n } }
	testbed.Eventually(f, "it is listed", has(1))
	f.server.Restart(f)
	testbed.Eventually(f, "it is listed again", has(1))
	leave()
	testbed.Eventually(f, "it is gone", has(0))
}

func TestKeyFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	must(t, WriteKey(path))
	key, text := jinja.Must(ReadKey(path)), string(jinja.Must(os.ReadFile(path)))
	if WriteKey(path) == nil {
		t.Error("a key was replaced")
	}
	for content, valid := range map[string]bool{"\ufeff" + strings.TrimSpace(text) + "\r\n": true, text[:40]: false, "a password": false} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
		if got, err := ReadKey(path); (err == nil && got == key) != valid {
			t.Errorf("%q: %v", content, err)
		}
	}
	must(t, os.WriteFile(path, []byte(text), 0o600), os.Chmod(path, 0o644))
	if _, err := ReadKey(path); !strings.Contains(fmt.Sprint(err), "every account") {
		t.Errorf("an open file: %v", err)
	}
}
