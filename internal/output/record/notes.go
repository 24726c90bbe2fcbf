package record

import (
	"database/sql"
	"errors"

	"github.com/muster/muster/internal/output/standing"
)

// ErrRevised says that another process has written a note since it was read.
var ErrRevised = errors.New("another server has written its state meanwhile")

// Note is a value that a server must find again after a restart, such as how far a schedule has come.
type Note[T any] struct {
	// Value is the zero value where the note is new.
	Value T

	store    *Store
	name     string
	revision int64
}

// ReadNote reads the note of a name, which need not exist.
func ReadNote[T any](s *Store, name string) (*Note[T], error) {
	n := &Note[T]{store: s, name: name}
	err := s.db.row("SELECT revision, note FROM notes WHERE name = ?", name).Scan(&n.revision, asJSON{&n.Value})
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, s.named(err)
	}
	return n, nil
}

// Save puts the value on the disk, and with it any news, or else returns [ErrRevised].
func (n *Note[T]) Save(news ...standing.News) error {
	err := n.store.write(survivesPowerLoss, func(tx session) error {
		err := n.store.exclude(tx)
		if err == nil {
			err = tx.changeOne(ErrRevised, `INSERT INTO notes (name, revision, note) VALUES (?, ?, ?)
				ON CONFLICT (name) DO UPDATE SET revision = excluded.revision, note = excluded.note WHERE notes.revision = ?`,
				n.name, n.revision+1, asJSON{n.Value}, n.revision)
		}
		if err != nil {
			return err
		}
		return addNews(tx, news)
	})
	if err == nil {
		n.revision++
	}
	return n.store.named(err)
}
