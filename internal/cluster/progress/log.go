// Package progress is how far a run has come on each host, kept where it outlasts the run's controller. A controller writes
// a [Log], and an [Account] sums up those of all that the run has had.
package progress

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/muster/muster/internal/cluster/exchange"
	"github.com/muster/muster/internal/output/unfinished"
	"github.com/muster/muster/internal/run/engine"
	"github.com/muster/muster/internal/run/review"
)

// Entry is one thing that a controller has noted.
type Entry struct {
	Review *Review
	// Launch says that hosts may be contacted from now on, and Targets are all that the run has.
	Launch  bool
	Targets []string
	// Play is the key of the play that has begun.
	Play string
	// Started is a host for which something may be done from now on, until it is among Ends.
	Started string
	// Ends are those of the current play.
	Ends   []engine.HostEnd
	Ledger *unfinished.Entry
	// Tie is one that the run has met.
	Tie *review.Tie
	// Closing says that the result is about to be recorded.
	Closing bool
}

// Review is what was found out before the launch.
type Review struct {
	Targets []string
	Ties    []review.Tie
	// Immovable, if set, is why no other controller can go on with the run, whatever its plays are.
	Immovable string
}

func streamOf(attempt int) string { return fmt.Sprint("worker/progress ", attempt) }

// Log is one controller's. It is safe for concurrent use.
type Log struct {
	mu      sync.Mutex
	stream  *exchange.Writer
	entries *gob.Encoder
}

// NewLog starts that of an attempt.
func NewLog(ctx context.Context, run *exchange.Topic, attempt int) *Log {
	stream := run.Writer(ctx, streamOf(attempt))
	stream.Fenced = true
	return &Log{stream: stream, entries: gob.NewEncoder(stream)}
}

// Add does not wait for the database.
func (l *Log) Add(e Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.entries.Encode(e) // the stream keeps its error for Commit
}

// Commit returns once every later [Close] is sure to find what has been added. After an error the controller has been
// given up, and must do no more.
func (l *Log) Commit() error { return l.stream.Flush() }

// Close ends the logs of the first so many attempts, and sums them up.
func Close(ctx context.Context, run *exchange.Topic, attempts int) (*Account, error) {
	a := newAccount()
	for attempt := 1; attempt <= attempts; attempt++ {
		if _, err := run.Shut(ctx, streamOf(attempt)); err != nil {
			return nil, err
		}
		for entries := gob.NewDecoder(run.Reader(ctx, streamOf(attempt), exchange.Share)); ; {
			var e Entry
			if err := entries.Decode(&e); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				break
			} else if err != nil {
				return nil, err
			}
			a.add(e)
		}
		a.handOver()
	}
	return a, nil
}
