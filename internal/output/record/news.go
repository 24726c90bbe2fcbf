package record

import (
	"database/sql"
	"errors"
	"time"

	"github.com/muster/muster/internal/output/standing"
)

// NewsLife is how long news is kept for a webhook to take it.
const NewsLife = 3 * 24 * time.Hour

// addNews is for a transaction that is alone, so that news is numbered in the order in which it can be seen.
func addNews(tx session, news []standing.News) error {
	if len(news) == 0 {
		return nil
	}
	var rows [][]any
	for _, item := range news {
		rows = append(rows, []any{item.At.UnixMicro(), asJSON{item}})
	}
	if err := tx.insert("INSERT INTO news (at, item)", rows, ""); err != nil {
		return err
	}
	return tx.exec("DELETE FROM news WHERE at < ?", staleNews())
}

func staleNews() int64 { return time.Now().Add(-NewsLife).UnixMicro() }

// NextNews returns the first news after a position, and its own position. Without any, it returns nil.
func (s *Store) NextNews(after int64) (item *standing.News, position int64, err error) {
	err = s.db.row("SELECT seq, item FROM news WHERE seq > ? AND at >= ? ORDER BY seq LIMIT 1", after, staleNews()).Scan(&position, asJSON{&item})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, after, nil
	}
	return item, position, s.named(err)
}

// NewsAfter counts the news after a position, and returns the position of the last.
func (s *Store) NewsAfter(after int64) (count int, last int64, err error) {
	err = s.db.row("SELECT count(*), coalesce(max(seq), 0) FROM news WHERE seq > ? AND at >= ?", after, staleNews()).Scan(&count, &last)
	return count, max(after, last), s.named(err)
}
