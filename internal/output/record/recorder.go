package record

import (
	"cmp"
	"database/sql"
	"fmt"
	"sync"
	"time"

	"github.com/muster/muster/internal/output/event"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/secret/mask"
)

const (
	// flushEvery is how stale the journal of a live run can be.
	flushEvery = 500 * time.Millisecond
	// A batch is written early once it weighs flushAt, and the engine waits while one weighs holdAt. An event weighs
	// one, or heavy if its values are kept.
	flushAt, holdAt, heavy = 4096, 16384, 64
)

// Recorder is the [event.Sink] that writes a run's journal. It queues events; a goroutine of its own masks and
// writes them in batches. After a write has failed it drops the rest, so a bad store delays a run once at most.
type Recorder struct {
	run     *Run
	secrets *mask.Secrets

	mu      sync.Mutex
	drained sync.Cond
	queue   []timed
	weight  int

	full, closing, done chan struct{}

	// saving keeps the ledger's entries in their order.
	saving    sync.Mutex
	tracker   *unfinished.Tracker
	ledgerErr error

	// The rest is the goroutine's.
	builder builder
	err     error
	// knownFirst counts the secrets that were known when the first batch was written.
	knownFirst int
	wrote      bool
	// heldBack is nil unless the store is shared.
	heldBack *heldBack
}

type timed struct {
	event.Event
	at time.Time
}

// Record starts the run's journal, which only one process may write. Close the recorder before finishing the run.
func (r *Run) Record(secrets *mask.Secrets) *Recorder {
	rec := &Recorder{
		run: r, secrets: secrets, builder: newBuilder(r.started, r.store.options, secrets),
		full: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	if r.store.Shared() {
		rec.heldBack = &heldBack{run: r}
	}
	if r.earlier != nil {
		rec.builder.follow(r.earlier)
		rec.heldBack.before = int(r.earlier.Position)
	}
	rec.builder.expect(r.targets)
	rec.drained.L = &rec.mu
	go rec.work()
	return rec
}

// Emit implements [event.Sink].
func (r *Recorder) Emit(e event.Event) {
	weight := 1
	switch result := e.(type) {
	case *event.PlayStart, *event.Excluded:
	case *event.TaskStart:
		r.saveLedger(true) // the engine waits, so no task can earn a handler that a crash would forget
	case *event.Result:
		if options := &r.run.store.options; options.Output || options.Diffs && result.ShowDiff {
			weight = heavy
		} else if result.Item != nil && result.Connection == "" {
			return
		} else {
			light := *result // so that the queue does not keep a module's output alive
			light.Values, e = lastWords(result), &light
		}
	default:
		return
	}
	now := time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.weight >= holdAt {
		r.drained.Wait()
	}
	r.queue = append(r.queue, timed{e, now})
	if r.weight += weight; r.weight >= flushAt {
		select {
		case r.full <- struct{}{}:
		default:
		}
	}
}

// ReadsValues implements [event.ValueReader].
func (r *Recorder) ReadsValues() bool { return r.run.store.options.Output || r.run.store.options.Diffs }

// Close writes what is left. An error means that the journal is not whole.
func (r *Recorder) Close() error {
	close(r.closing)
	<-r.done
	if r.heldBack != nil {
		r.heldBack.close()
	}
	return r.run.store.named(cmp.Or(r.err, r.ledgerErr))
}

func (r *Recorder) work() {
	defer close(r.done)
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-r.full:
		case <-r.closing:
			last = true
		}
		r.mu.Lock()
		batch := r.queue
		r.queue, r.weight = nil, 0
		r.drained.Broadcast()
		r.mu.Unlock()
		if !last {
			r.saveLedger(false)
		}
		if r.err == nil {
			r.err = r.flush(batch, last)
		}
	}
}

func (r *Recorder) flush(batch []timed, last bool) (err error) {
	defer func() {
		if p := recover(); p != nil { // nothing about the record is worth a run that stops halfway
			err = fmt.Errorf("internal error: %v", p)
		}
	}()
	if r.heldBack != nil {
		return r.flushOutline(batch, last)
	}
	if last && r.wrote && r.secrets.Count() > r.knownFirst {
		if err := r.maskAgain(); err != nil {
			return err
		}
	}
	if len(batch) == 0 {
		return nil
	}
	if !r.wrote {
		r.wrote, r.knownFirst = true, r.secrets.Count()
	}
	part := r.builder.build(batch)
	s := r.run.store
	return s.write(survivesCrash, func(tx session) error { return s.addStretch(tx, r.run, 0, part.Texts, part.Cells.text()) })
}

// flushOutline is [Recorder.flush] for a store that cannot wipe a secret.
func (r *Recorder) flushOutline(batch []timed, last bool) error {
	if len(batch) > 0 {
		if err := r.heldBack.add(r.builder.build(batch), r.builder.strangers, !last); err != nil {
			return err
		}
	}
	if !last {
		return nil
	}
	return r.heldBack.release(r.secrets.Masker(false), r.builder.strangers)
}

// maskAgain hides the secrets that were written before they were known to be secrets, and wipes their traces.
func (r *Recorder) maskAgain() error {
	s, stale := r.run.store, map[int64]*Texts{}
	err := s.db.each(func(rows *sql.Rows) error {
		var seq int64
		var texts Texts
		err := rows.Scan(&seq, asJSON{&texts})
		if texts.mask(r.secrets.Masker(false), r.builder.strangers) {
			stale[seq] = &texts
		}
		return err
	}, "SELECT seq, texts FROM journal WHERE run = ?", r.run.seq)
	if err != nil || len(stale) == 0 {
		return err
	}
	return s.overwrite(func(tx session) (err error) {
		for seq, texts := range stale {
			if err == nil {
				err = tx.exec("UPDATE journal SET texts = ? WHERE seq = ?", asJSON{texts}, seq)
			}
		}
		return err
	})
}

// Keep has the recorder write a ledger's entries too. It comes before the first event, each of which the tracker must get first.
func (r *Recorder) Keep(tracker *unfinished.Tracker) {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.tracker = tracker
}

// saveLedger writes the entries that are new, unless onlyUrgent and they can wait.
func (r *Recorder) saveLedger(onlyUrgent bool) {
	r.saving.Lock()
	defer r.saving.Unlock()
	if r.tracker == nil || r.ledgerErr != nil || onlyUrgent && !r.tracker.Urgent() {
		return
	}
	if entries := r.tracker.Take(); len(entries) > 0 {
		r.ledgerErr = r.run.store.write(survivesCrash, func(tx session) error { return r.run.enter(tx, entries) })
	}
}
