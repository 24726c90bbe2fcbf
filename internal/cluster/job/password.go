package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/muster/muster/internal/cluster/exchange"
)

// Password names one that the lookup has made for a file of a client's. Until the client has that file, each run is sent
// without it and would make its own, so they agree on the first through the database.
type Password struct {
	Machine, Path string
	// Number counts those of one file, which its owner may remove to have another.
	Number int
}

func (p Password) topic(db *exchange.DB) *exchange.Topic {
	return db.Topic("password " + Fingerprint(p.Machine+":"+p.Path))
}

func (p Password) notes() (content, retired string) {
	return fmt.Sprint("controller/password ", p.Number), fmt.Sprint("controller/retired ", p.Number)
}

// Agree returns the file's content for a run that was sent at some time: its own, unless another run's stands. It moves
// Number on to that one.
func (p *Password) Agree(ctx context.Context, db *exchange.DB, sent time.Time, own string) (string, error) {
	topic := p.topic(db)
	defer topic.Close()
	if err := topic.Keep(ctx, KeptOpen); err != nil {
		return "", err
	}
	for ; ; p.Number++ {
		content, retired := p.notes()
		var at time.Time
		if err := topic.Get(ctx, retired, &at); errors.Is(err, exchange.ErrMissing) || err == nil && at.After(sent) {
			return topic.First(ctx, content, own)
		} else if err != nil {
			return "", err
		}
	}
}

// Retire says that a run which is sent without the file after some time, by the client's clock, is to have another password.
func (p Password) Retire(ctx context.Context, db *exchange.DB, at time.Time) error {
	topic := p.topic(db)
	defer topic.Close()
	_, retired := p.notes()
	_, err := topic.First(ctx, retired, at.Format(time.RFC3339Nano))
	if errors.Is(err, exchange.ErrEnded) {
		return nil // it has expired
	}
	return err
}
